"""The reminders that a task sets. Each is a plain message, so it has no rights and can set no other.

leo.yaml loses a reminder once it is sent or cancelled. The table here keeps it a little longer, or else the
next run would set it again.
"""

import re
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal

from pydantic import Field

from leopold_driver.database import Tables
from leopold_driver.errors import LeopoldError, UsageError
from leopold_driver.leo import delivery
from leopold_driver.leo.config import Config, Task, edit, load_config
from leopold_driver.leo.config.redaction import redact
from leopold_driver.leo.permissions.audience import Audience
from leopold_driver.leo.reminders import clear_spent, new_reminder
from leopold_driver.leo.reminders.new_reminder import NewReminder
from leopold_driver.leo.reminders.visibility import reminders_in
from leopold_driver.leo.schedule.due import next_run
from leopold_driver.session.tool_input import ToolInput
from leopold_driver.telegram import Address

MOST = 5
_KEPT_SECONDS = 8 * 3600

_TABLES = Tables(
    "follow_ups",
    [
        [
            """CREATE TABLE follow_ups (
                task TEXT NOT NULL, chat_id TEXT NOT NULL, is_private INTEGER NOT NULL,
                name TEXT NOT NULL, title TEXT NOT NULL, at REAL NOT NULL
            )"""
        ]
    ],
)


class NewFollowUp(ToolInput):
    title: str = Field(min_length=1, max_length=60, description="A few words that name the matter.")
    message: str = Field(min_length=1, max_length=2000, description="The very words to send then.")
    at: str = Field(description="The local time, as 2030-01-31 09:00.")


@dataclass(frozen=True)
class FollowUp:
    title: str
    at: float
    state: Literal["waiting", "sent", "cancelled"]


@dataclass(frozen=True)
class Planned:
    """A follow-up that is set if its run works."""

    title: str
    reminder: Task
    asked: NewReminder

    @property
    def at(self) -> float:
        assert self.reminder.at is not None
        return self.reminder.at


def recent(config: Config, task: Task, audience: Audience) -> list[FollowUp]:
    """Those that are still to come or were due lately, as far as its readers may know of them."""
    if not config.database.exists():
        return []
    now = time.time()
    with _TABLES.transaction(config.database) as db:
        rows = db.execute(
            "SELECT * FROM follow_ups WHERE task = ? AND at > ? AND (? OR chat_id = ? AND NOT is_private)"
            " ORDER BY at",
            (task.name, now - _KEPT_SECONDS, audience.is_private, audience.chat_id),
        ).fetchall()
    return [_as_it_stands(row["title"], row["at"], config.tasks.get(row["name"]), now) for row in rows]


def _as_it_stands(title: str, at: float, reminder: Task | None, now: float) -> FollowUp:
    if reminder and reminder.enabled and reminder.at and reminder.at > now:
        return FollowUp(title, reminder.at, "waiting")
    if at > now:
        return FollowUp(title, at, "cancelled")
    return FollowUp(title, at, "sent")


def plan(
    config: Config, task: Task, audience: Audience, new: NewFollowUp, planned: Sequence[Planned]
) -> Planned:
    """Check it against those of earlier runs, and those that this one has `planned`. Nothing is written."""
    current = load_config(config.path)
    config = replace(config, tasks=current.tasks, broken=current.broken)
    earlier = recent(config, task, audience)
    earlier += [FollowUp(each.title, each.at, "waiting") for each in planned]
    config = replace(config, tasks={**config.tasks, **{p.reminder.name: p.reminder for p in planned}})
    address = delivery.address_of(config.telegram, task) if config.telegram else Address("")
    given = {"title": f"follow-up {new.title}", "timezone": task.timezone}
    asked = NewReminder.model_validate(new.model_dump() | given)
    reminder = new_reminder.as_task(config, address, audience, asked)
    fresh = Planned(redact(config, new.title), replace(reminder, chat_id=address.chat_id or None), asked)
    reminders = [other for other in reminders_in(config) if next_run(other, time.time())]
    _check_repeats(fresh, earlier, [other for other in reminders if other.chat_id == fresh.reminder.chat_id])
    if sum(each.state != "cancelled" for each in earlier) >= MOST:
        raise UsageError(
            f"This task has {MOST} follow-ups, which is the most. Say it in your report instead."
        )
    new_reminder.check_limits(reminder, reminders)
    return fresh


def _check_repeats(fresh: Planned, earlier: Sequence[FollowUp], reminders: Sequence[Task]) -> None:
    """A model words the same thing anew each time, so its title, its time or its message is enough."""
    for each in earlier:
        if _gist(each.title) == _gist(fresh.title) or each.at == fresh.at:
            raise UsageError(
                f'There is a follow-up for that matter or that time already: "{each.title}" ({each.state}).'
                " No second one was set."
            )
    if any(_gist(other.message or "") == _gist(fresh.reminder.message or "") for other in reminders):
        raise UsageError("This chat has a reminder in those words already. No second one was set.")


def _gist(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.casefold()) or text.split()


def write(config: Config, task: Task, audience: Audience, planned: Planned) -> None:
    name = planned.reminder.name
    # Only the chat clears them otherwise, and it may not be in use, or may be doing so just now.
    with suppress(LeopoldError):
        clear_spent(load_config(config.path, config.workspace))
    edit.add_task(config.path, name, new_reminder.fields_of(planned.reminder, planned.asked))
    with _TABLES.transaction(config.database) as db:
        db.execute("DELETE FROM follow_ups WHERE at <= ?", (time.time() - _KEPT_SECONDS,))
        db.execute(
            "INSERT INTO follow_ups VALUES (?, ?, ?, ?, ?, ?)",
            (task.name, audience.chat_id, audience.is_private, name, planned.title, planned.at),
        )
