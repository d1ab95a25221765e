"""The chat's tools for reminders, which are tasks in leo.yaml. The owner's own tasks are only listed."""

import re
import threading
import time
from collections.abc import Callable
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import anyio
from cronsim import CronSim
from pydantic import BaseModel, ConfigDict, Field

from leopold_driver.errors import UsageError
from leopold_driver.leo import runs
from leopold_driver.leo.config import Config, Task, edit, times
from leopold_driver.leo.redaction import redact
from leopold_driver.leo.schedule import claims, in_words, local_time, next_run, outlook
from leopold_driver.leo.silence import is_empty_checklist
from leopold_driver.session.options import OwnTool
from leopold_driver.telegram import Address
from leopold_driver.text import one_line

# The name alone says whose a task is, so the owner takes a reminder over by renaming it.
PREFIX = "chat-reminder-"
MOST_REMINDERS = 50
MOST_RUNS_A_DAY = 48
MOST_RUNS_A_DAY_IN_ALL = 100
_KEEP_FAILED_SECONDS = 7 * 86400

# Conversations run side by side, and each checks the limits before it writes.
_editing = threading.RLock()


class _Closed(BaseModel):
    model_config = ConfigDict(extra="forbid")


class NewReminder(_Closed):
    title: str = Field(min_length=1, max_length=80, description="A few words, from which it is named.")
    prompt: str = Field(
        max_length=2000,
        description="What you are to do then, as in 'Remind me to call the dentist'. That run will not see"
        " this conversation, so include all that it needs.",
    )
    at: str | None = Field(None, description="For one time only: the local time, as 2030-01-31 09:00.")
    schedule: str | None = Field(None, description="To repeat: five cron fields, as 0 9 * * MON-FRI.")
    timezone: str | None = Field(None, description="An IANA name, only if it is not the owner's usual zone.")
    silent: bool = Field(False, description="True for a check that should say nothing unless it has news.")


class ReminderName(_Closed):
    name: str = Field(description="As list_reminders gives it.")


def reminder_tools(load: Callable[[], Config], address: Address) -> list[OwnTool]:
    def tool(
        name: str, description: str, given: type[BaseModel], job: Callable[[Config, Any], str]
    ) -> OwnTool:
        def work(fields: BaseModel) -> str:
            with _editing:
                clear_spent(load())
                return job(load(), fields)

        return OwnTool(name, description, given, lambda fields: anyio.to_thread.run_sync(work, fields))

    return [
        tool(
            "add_reminder",
            "Set a reminder or other task for later, once (`at`) or repeating (`schedule`). Its result goes"
            " to this chat, and it outlives this conversation. Each run is a paid model call with nobody"
            " there to approve tools. Tell the owner the day and time that this tool confirms.",
            NewReminder,
            lambda config, new: _add(config, address, new),
        ),
        tool(
            "list_reminders",
            "List the reminders and the owner's own scheduled tasks, each with its next run.",
            _Closed,
            lambda config, _: _list(config, address),
        ),
        tool(
            "cancel_reminder",
            "Remove a reminder for good. To change one, add the new one and cancel the old.",
            ReminderName,
            lambda config, which: _cancel(config, which.name),
        ),
    ]


def clear_spent(config: Config) -> None:
    """Remove the one-off reminders that have run. One that failed stays a week, to be run again."""
    now = time.time()
    with _editing:
        for task in _reminders(config):
            if task.at is None or task.at > now:
                continue
            with claims.TABLES.transaction(config.database) as db:
                under_way = any(claim.task == task.name for claim in claims.unsettled(db))
                spent = claims.claimed(db, task.name, task.at) and not under_way
            last = runs.recent(config, task.name, 1)
            worked = bool(last) and last[0].outcome in (runs.Ending.REPORTED, runs.Ending.SILENT)
            if spent and (worked or not last or now - last[0].started > _KEEP_FAILED_SECONDS):
                edit.remove_task(config.path, task.name)


def _add(config: Config, address: Address, new: NewReminder) -> str:
    now, others = time.time(), _reminders(config)
    task = _as_task(config, address, new)
    if (first := next_run(task, now)) is None:
        raise UsageError(
            f"That time is not in the future: it is now {local_time(now, task.timezone)} in {task.timezone}."
        )
    # A turn that a crash cut short is run again, and must not set its reminder twice.
    if twin := next((other for other in others if other.enabled and _gist(other) == _gist(task)), None):
        return f"It was set already, as {twin.name}. {_timing(config, twin, first)}"
    _check_limits(task, others)
    moment = task.at and datetime.fromtimestamp(task.at, ZoneInfo(task.timezone)).isoformat(" ")
    fields = {
        "schedule": task.schedule,
        "at": moment,
        "timezone": task.timezone if new.timezone else None,
        "prompt": task.prompt,
        "chat_id": task.chat_id,
        "topic_id": task.topic_id,
        "silent": task.silent or None,
        "notify_on_fail": True,
        "enabled": True,
    }
    edit.add_task(config.path, task.name, fields)
    return f"Set, as {task.name}. {_timing(config, task, first)}"


def _as_task(config: Config, address: Address, new: NewReminder) -> Task:
    if bool(new.at) == bool(new.schedule):
        raise UsageError("Give exactly one of `at` and `schedule`.")
    if is_empty_checklist(new.prompt):
        raise UsageError("The prompt has nothing to do in it. Say it in a sentence.")
    zone = times.parse_zone(new.timezone) if new.timezone else config.timezone
    return Task(
        name=_free_name(config, redact(config, new.title)),
        schedule=times.parse_schedule(new.schedule) if new.schedule else None,
        at=times.in_zone(times.parse_moment(new.at), zone) if new.at else None,
        timezone=zone,
        workspace=Path(),
        prompt_file=None,
        prompt=redact(config, new.prompt).strip(),
        silent=new.silent,
        chat_id=address.chat_id,
        topic_id=address.topic,
    )


def _free_name(config: Config, title: str) -> str:
    stem = PREFIX + ("-".join(re.findall(r"[^\W_]+", title.casefold()))[:32].strip("-") or "note")
    taken = {name.casefold() for name in (*config.tasks, *config.broken)}
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    return next(name for name in names if name not in taken)


def _gist(task: Task) -> tuple[object, ...]:
    return task.schedule, task.at, task.timezone, task.prompt, task.silent, task.chat_id, task.topic_id


def _check_limits(task: Task, others: list[Task]) -> None:
    if len(others) >= MOST_REMINDERS:
        raise UsageError(f"There are {len(others)} reminders, which is the most. Cancel one first.")
    own = _runs_a_day(task)
    in_all = own + sum(_runs_a_day(other) for other in others if other.enabled)
    if own > MOST_RUNS_A_DAY or (own and in_all > MOST_RUNS_A_DAY_IN_ALL):
        raise UsageError(
            f"That is {own} paid runs in a day, and {in_all} with the other reminders. The most is"
            f" {MOST_RUNS_A_DAY} for one and {MOST_RUNS_A_DAY_IN_ALL} in all. Choose a slower schedule, or"
            " the owner can add it in a terminal with `leo task add`."
        )


def _runs_a_day(task: Task) -> int:
    """On a day when it runs at all."""
    if task.schedule is None:
        return 0
    cron = CronSim(task.schedule, datetime.min)
    return len(cron.seconds) * len(cron.minutes) * len(cron.hours)


def _timing(config: Config, task: Task, first: float) -> str:
    local = f"{local_time(first, config.timezone)} ({config.timezone})"
    if task.schedule is None and task.timezone == config.timezone:
        return f"{in_words(task)}."
    return f"{in_words(task)}. The next run is on {local}."


def _list(config: Config, address: Address) -> str:
    now, lines = time.time(), []
    for task in config.tasks.values():
        if not task.name.startswith(PREFIX):
            about = "The owner's own task."
        else:
            here = Address(task.chat_id or "", task.topic_id) == Address(address.chat_id, address.topic)
            about = f"For {'this' if here else 'another'} chat: {one_line(task.prompt or '', 200)}"
        lines.append(f"- {task.name}: {in_words(task)}; {outlook(config, task, now)}. {about}")
    lines += [f"- {name}: cannot run. {problem}" for name, problem in config.broken.items()]
    return "\n".join(lines) or "There are no reminders or tasks."


def _cancel(config: Config, name: str) -> str:
    if not name.startswith(PREFIX) and name in (*config.tasks, *config.broken):
        raise UsageError(
            f"{name} is one of the owner's own tasks, which the chat does not change. They can turn it off in"
            " a terminal with `leo task disable`."
        )
    if not name.startswith(PREFIX):
        raise UsageError("There is no reminder of that name. list_reminders gives their names.")
    edit.remove_task(config.path, name)
    return f"Cancelled {name}."


def _reminders(config: Config) -> list[Task]:
    return [task for task in config.tasks.values() if task.name.startswith(PREFIX)]
