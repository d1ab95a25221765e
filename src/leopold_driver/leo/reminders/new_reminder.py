"""From what the agent asks for to a task. It has no field for a command, which would run unjudged."""

import re
import time
from dataclasses import replace
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from pydantic import Field

from leopold_driver.errors import UsageError
from leopold_driver.leo.config import Config, Task, times
from leopold_driver.leo.config.redaction import redact
from leopold_driver.leo.config.values import MADE_IN_CHAT
from leopold_driver.leo.permissions.audience import Audience
from leopold_driver.leo.reminders import reminder_rules
from leopold_driver.leo.schedule.due import has_ended, local_time, next_run, runs_a_day
from leopold_driver.leo.tasks.silence import is_empty_checklist
from leopold_driver.session.tool_input import ToolInput
from leopold_driver.telegram import Address

PREFIX = MADE_IN_CHAT
MOST_REMINDERS = 50
MOST_RUNS_A_DAY = 48
MOST_RUNS_A_DAY_IN_ALL = 100


class NewReminder(ToolInput):
    title: str = Field(min_length=1, max_length=80, description="A few words, from which it is named.")
    message: str | None = Field(
        None, max_length=2000, description="The very words to send then, as in 'Time to call the dentist.'"
    )
    prompt: str | None = Field(
        None,
        max_length=2000,
        description="In place of `message`: what you are to do then, as in 'Say if the disk is over 90%"
        " full'. That run will not see this conversation, so include all that it needs.",
    )
    tools: list[str] = Field(
        [],
        max_length=8,
        description="With `prompt`: a rule for each command that it will run and each place outside the"
        " workspace that it will use, as narrow as will do: Bash(df:*), Read(~/notes/**), Edit(~/notes/**)."
        " The owner is asked now, with a button. A run is denied whatever it was not given.",
    )
    at: str | None = Field(None, description="For one time only: the local time, as 2030-01-31 09:00.")
    schedule: str | None = Field(None, description="To repeat: five cron fields, as 0 9 * * MON-FRI.")
    timezone: str | None = Field(None, description="An IANA name, only if it is not the owner's usual zone.")
    silent: bool = Field(False, description="True for a `prompt` that should say nothing unless it has news.")


def as_task(config: Config, address: Address, audience: Audience, new: NewReminder) -> Task:
    _check_fields(new)
    zone = times.parse_zone(new.timezone) if new.timezone else config.timezone
    granted = reminder_rules.narrow(config, audience, new.tools)
    task = Task(
        name=_free_name(config, redact(config, new.title), address, audience),
        schedule=times.parse_schedule(new.schedule) if new.schedule else None,
        at=times.in_zone(times.parse_moment(new.at), zone) if new.at else None,
        timezone=zone,
        workspace=Path(),
        prompt_file=None,
        prompt=redact(config, new.prompt or "").strip() or None,
        message=redact(config, new.message or "").strip() or None,
        settings=replace(config.defaults, allowed_tools=granted or config.defaults.allowed_tools),
        has_own_tools=bool(granted),
        silent=new.silent,
        chat_id=address.chat_id or None,
        topic_id=address.topic,
    )
    now = time.time()
    if next_run(task, now) is None:
        raise UsageError(f"That time is not in the future: it is now {local_time(now, zone)} in {zone}.")
    return task


def fields_of(task: Task, new: NewReminder) -> dict[str, Any]:
    """Its keys in leo.yaml."""
    return {
        "schedule": task.schedule,
        "at": task.at and datetime.fromtimestamp(task.at, ZoneInfo(task.timezone)).isoformat(" "),
        "timezone": task.timezone if new.timezone else None,
        "prompt": task.prompt,
        "message": task.message,
        "allowed_tools": list(task.settings.allowed_tools) if task.has_own_tools else None,
        "chat_id": task.chat_id,
        "topic_id": task.topic_id,
        "silent": task.silent or None,
        "notify_on_fail": True,
        "enabled": True,
    }


def twin_of(task: Task, others: list[Task]) -> Task | None:
    return next((other for other in others if other.enabled and _gist(other) == _gist(task)), None)


def check_limits(task: Task, others: list[Task]) -> None:
    if len(others) >= MOST_REMINDERS:
        raise UsageError(f"There are {len(others)} reminders, which is the most. Cancel one first.")
    check_pace(task, others)


def check_pace(task: Task, others: list[Task]) -> None:
    now = time.time()
    own = runs_a_day(task)
    in_all = own + sum(runs_a_day(other) for other in others if other.enabled and not has_ended(other, now))
    if own > MOST_RUNS_A_DAY or (own and in_all > MOST_RUNS_A_DAY_IN_ALL):
        runs = "paid runs" if task.calls_model else "messages"
        raise UsageError(
            f"That is {own} {runs} in a day, and {in_all} with the other reminders. The most is"
            f" {MOST_RUNS_A_DAY} for one and {MOST_RUNS_A_DAY_IN_ALL} in all. Choose a slower schedule, or"
            " the owner can add it in a terminal with `leo task add`."
        )


def _check_fields(new: NewReminder) -> None:
    has_message = bool(new.message and new.message.strip())
    if bool(new.at) == bool(new.schedule):
        raise UsageError("Give exactly one of `at` and `schedule`.")
    if has_message == bool(new.prompt):
        raise UsageError("Give exactly one of `message` and `prompt`.")
    if has_message and (new.tools or new.silent):
        raise UsageError("A `message` is always sent as it is. Leave out `tools` and `silent`.")
    if new.prompt and is_empty_checklist(new.prompt):
        raise UsageError("The prompt has nothing to do in it. Say it in a sentence.")


def _free_name(config: Config, title: str, address: Address, audience: Audience) -> str:
    stem = PREFIX + ("-".join(re.findall(r"[^\W_]+", title.casefold()))[:32].strip("-") or "note")
    if not audience.is_private:
        # Or a "-2" would give away that the owner has a reminder of that title.
        stem += f"-{address.chat_id[-4:].lstrip('-')}"
    taken = {name.casefold() for name in (*config.tasks, *config.broken)}
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    return next(name for name in names if name not in taken)


def _gist(task: Task) -> tuple[object, ...]:
    when = task.schedule, task.at, task.until, task.timezone
    what = task.prompt, task.message, task.silent, task.has_own_tools, set(task.settings.allowed_tools)
    return when, what, task.chat_id, task.topic_id
