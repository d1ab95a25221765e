"""The chat's tools for reminders, which are tasks in leo.yaml."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import anyio

from leopold_driver.errors import UsageError
from leopold_driver.leo.config import Config, Task, edit
from leopold_driver.leo.delivery import address_of
from leopold_driver.leo.permissions.audience import Audience
from leopold_driver.leo.reminders import new_reminder, reminder_rules
from leopold_driver.leo.reminders.change_tools import AskOwner, change_tools
from leopold_driver.leo.reminders.new_reminder import PREFIX, NewReminder
from leopold_driver.leo.reminders.visibility import reminders_in, visible_tasks
from leopold_driver.leo.schedule import claims
from leopold_driver.leo.schedule.due import in_words, local_time, next_run
from leopold_driver.leo.schedule.prospects import outlook
from leopold_driver.leo.tasks import health, runs
from leopold_driver.session.options import OwnTool
from leopold_driver.session.tool_input import ToolInput
from leopold_driver.telegram import Address
from leopold_driver.text import one_line

T = TypeVar("T")

_KEEP_FAILED_SECONDS = 7 * 86400
_ADD = (
    "Set a reminder or other task for later, once (`at`) or repeating (`schedule`). It goes to this chat,"
    " unless the result says otherwise, and outlives this conversation."
    " Give `message` whenever you can write the words now, as for 'remind"
    " me to take my pills': that is free, and arrives even when no model can be reached. Give `prompt` only"
    " when something must be looked up or done at that time: each run is then a paid model call, with nobody"
    " there to approve tools, so name in `tools` what it will need. Tell the person the day and time that"
    " this tool confirms."
)

# Conversations run side by side, and each checks the limits before it writes.
_editing = threading.RLock()


def reminder_tools(
    load: Callable[[], Config], address: Address, audience: Audience, ask_owner: AskOwner
) -> list[OwnTool]:
    tools = _Tools(load, address, audience, ask_owner)
    listing = "List the reminders and scheduled tasks that this chat may see, each with its next run."
    return [
        OwnTool("add_reminder", _ADD, NewReminder, tools.add),
        OwnTool("list_reminders", listing, ToolInput, tools.show),
        *change_tools(load, address, audience, ask_owner),
    ]


def clear_spent(config: Config) -> None:
    """Remove the one-off reminders that have run. One that failed, or has ended, stays a week."""
    now = time.time()
    with _editing:
        for task in reminders_in(config):
            if task.schedule and task.until and now - task.until > _KEEP_FAILED_SECONDS:
                edit.remove_task(config.path, task.name)
            if task.at is None or task.at > now:
                continue
            with claims.TABLES.transaction(config.database) as db:
                under_way = any(claim.task == task.name for claim in claims.unsettled(db))
                spent = claims.claimed(db, task.name, task.at) and not under_way
            last = runs.recent(config, task.name, 1)
            worked = bool(last) and last[0].outcome in (runs.Ending.REPORTED, runs.Ending.SILENT)
            if spent and (worked or not last or now - last[0].started > _KEEP_FAILED_SECONDS):
                edit.remove_task(config.path, task.name)


@dataclass(frozen=True)
class _Tools:
    load: Callable[[], Config]
    address: Address
    audience: Audience
    ask_owner: AskOwner

    async def add(self, new: NewReminder) -> str:
        question = await self._locked(partial(self._question, new))
        if question and not await self.ask_owner(question):
            raise UsageError(
                "The owner did not allow those tools, so nothing was set. Say so. Do not set it without them"
                " unless it can do its work that way."
            )
        return await self._locked(partial(self._add, new, is_allowed=bool(question)))

    async def show(self, _: ToolInput) -> str:
        return await self._locked(self._list)

    async def _locked(self, job: Callable[[Config], T]) -> T:
        def work() -> T:
            with _editing:
                clear_spent(self.load())
                return job(self.load())

        return await anyio.to_thread.run_sync(work)

    def _question(self, new: NewReminder, config: Config) -> str:
        """Empty if there is nothing to ask. The owner is not asked about what would be refused anyway."""
        task = new_reminder.as_task(config, self.address, self.audience, new)
        if new_reminder.twin_of(task, reminders_in(config)):
            return ""
        new_reminder.check_limits(task, reminders_in(config))
        return reminder_rules.question(task, self.audience)

    def _add(self, new: NewReminder, config: Config, *, is_allowed: bool) -> str:
        task = new_reminder.as_task(config, self.address, self.audience, new)
        # A turn that a crash cut short is run again, and must not set its reminder twice.
        if twin := new_reminder.twin_of(task, reminders_in(config)):
            return f"It was set already, as {twin.name}. {_timing(config, twin)}"
        new_reminder.check_limits(task, reminders_in(config))
        if task.has_own_tools and not is_allowed:
            raise UsageError("leo.yaml changed just now, so nothing was set. Try again.")
        edit.add_task(config.path, task.name, new_reminder.fields_of(task, new))
        return f"Set, as {task.name}. {_timing(config, task)}"

    def _visible(self, config: Config) -> list[Task]:
        return visible_tasks(config, self.address.chat_id, is_private=self.audience.is_private)

    def _list(self, config: Config) -> str:
        lines = [self._line(config, task) for task in self._visible(config)]
        if not self.audience.is_private:
            return "\n".join(lines) or "This chat has no reminders."
        lines += [f"- {name}: cannot run. {problem}" for name, problem in config.broken.items()]
        return "\n".join(lines) or "There are no reminders or tasks."

    def _line(self, config: Config, task: Task) -> str:
        line = f"- {task.name}: {in_words(task)}; {outlook(config, task, time.time())}."
        if trouble := trouble_in_words(config, task.name, is_private=self.audience.is_private):
            line += f" It is {trouble.rstrip('.')}."
        if not task.name.startswith(PREFIX):
            return f"{line} The owner's own task."
        here = Address(self.address.chat_id, self.address.topic)
        there = address_of(config.telegram, task) if config.telegram else here
        place = "this" if there == here else "another"
        return f"{line} For {place} chat: {one_line(task.message or task.prompt or '', 200)}"


def trouble_in_words(config: Config, task_name: str, *, is_private: bool) -> str:
    """The cause may quote the owner's files and servers, so others are told only "failing" or "blind"."""
    trouble = health.trouble(config, task_name)
    if is_private:
        return trouble
    return trouble.partition(" ")[0]


def _timing(config: Config, task: Task) -> str:
    first = next_run(task, time.time())
    if first is None or (task.schedule is None and task.timezone == config.timezone):
        return f"{in_words(task)}."
    return f"{in_words(task)}. The next run is on {local_time(first, config.timezone)} ({config.timezone})."
