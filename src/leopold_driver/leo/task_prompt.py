"""What a task says to the agent."""

from datetime import datetime
from zoneinfo import ZoneInfo

from leopold_driver.leo.agent import channels_of
from leopold_driver.leo.config.values import Config, Task
from leopold_driver.leo.persona import read_text
from leopold_driver.leo.redaction import redact
from leopold_driver.prompts import render


def instructions_of(task: Task) -> str:
    return read_text(task.prompt_file) if task.prompt_file else task.prompt or ""


def prompt_for(config: Config, task: Task, instructions: str) -> str:
    prompt = render(
        "leo_task",
        name=task.name,
        silent=task.silent,
        now=datetime.now(ZoneInfo(task.timezone)),
        zone=task.timezone,
        telegram=config.telegram is not None,
        channels=channels_of(config, (*task.channels, *task.dev_channels)),
        prompt=instructions,
    )
    return redact(config, prompt)
