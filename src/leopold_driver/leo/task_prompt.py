"""What a task says to the agent."""

from datetime import datetime
from zoneinfo import ZoneInfo

from leopold_driver.leo.agent import channels_of
from leopold_driver.leo.config.values import Config, Task
from leopold_driver.leo.persona import read_text
from leopold_driver.leo.redaction import redact
from leopold_driver.leo.silence import is_empty_checklist
from leopold_driver.prompts import render

_LATE_SECONDS = 300


def instructions_of(task: Task) -> str:
    return read_text(task.prompt_file) if task.prompt_file else task.prompt or ""


def has_nothing_to_do(task: Task, instructions: str) -> bool:
    """A file may be a checklist that is yet to be filled in. A prompt in leo.yaml is meant as it stands."""
    return is_empty_checklist(instructions) if task.prompt_file else not instructions.strip()


def prompt_for(config: Config, task: Task, instructions: str, due: float | None = None) -> str:
    now = datetime.now(ZoneInfo(task.timezone))
    prompt = render(
        "leo_task",
        name=task.name,
        silent=task.silent,
        turns=task.settings.max_turns,
        now=now,
        overdue=datetime.fromtimestamp(due, now.tzinfo)
        if due and now.timestamp() - due > _LATE_SECONDS
        else None,
        zone=task.timezone,
        telegram=config.telegram is not None,
        channels=channels_of(config, (*task.channels, *task.dev_channels)),
        prompt=instructions,
    )
    return redact(config, prompt)
