"""What a task says to the agent."""

from datetime import datetime
from functools import partial
from zoneinfo import ZoneInfo

from leopold_driver.leo.agent import channels_of
from leopold_driver.leo.config.redaction import redact
from leopold_driver.leo.config.values import Config, Task
from leopold_driver.leo.memory.material import text_for
from leopold_driver.leo.memory.persona import read_text
from leopold_driver.leo.permissions.audience import Audience
from leopold_driver.leo.schedule.due import local_time
from leopold_driver.leo.tasks import follow_ups
from leopold_driver.leo.tasks.recall import recall_for
from leopold_driver.leo.tasks.silence import is_empty_checklist
from leopold_driver.prompts import render

_LATE_SECONDS = 300
_MOST_FOLLOW_UPS = 10


def instructions_of(config: Config, task: Task) -> str:
    if task.prompt_file:
        return text_for(config, task, task.prompt_file)
    return task.prompt or ""


def has_nothing_to_do(task: Task) -> bool:
    """A file may be a checklist that is yet to be filled in. A prompt in leo.yaml is meant as it stands."""
    if task.prompt_file:
        return is_empty_checklist(read_text(task.prompt_file))
    return not (task.prompt or "").strip()


def prompt_for(
    config: Config,
    task: Task,
    instructions: str,
    audience: Audience,
    due: float | None = None,
    *,
    news: str = "",
    again: bool = False,
) -> str:
    """`news` is what its precheck printed. `again` is for a run that follows one which was held part-way."""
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
        audience=audience,
        news=news,
        again=again,
        past=_past(config, task, instructions, audience),
        prompt=instructions,
    )
    return redact(config, prompt)


def _past(config: Config, task: Task, instructions: str, audience: Audience) -> str:
    return render(
        "leo_task_recall",
        recall=recall_for(config, task, audience, instructions),
        follow_ups=follow_ups.recent(config, task, audience)[:_MOST_FOLLOW_UPS],
        when=partial(local_time, timezone=task.timezone),
    )
