"""/run, the one command that calls a model."""

from collections.abc import Awaitable, Callable

import anyio

from leopold_driver.leo.assistant import overviews
from leopold_driver.leo.assistant.host import in_thread
from leopold_driver.leo.chat.commands.rights import OWNERS_ALONE, is_owners, is_owners_in_private
from leopold_driver.leo.chat.conversation import Conversation
from leopold_driver.leo.chat.hub import Hub
from leopold_driver.leo.chat.ledger import Entry
from leopold_driver.leo.config import Task
from leopold_driver.leo.delivery import address_of
from leopold_driver.leo.tasks.run import TaskResult, run_configured
from leopold_driver.text import fenced


async def prepare_run(
    hub: Hub, entry: Entry, name: str, conversation: Conversation
) -> Callable[[], Awaitable[None]] | None:
    """The work of /run, which /stop can end from this moment. None if it has been answered instead."""
    config = hub.config
    if not is_owners(hub, entry):
        await hub.answer([entry], OWNERS_ALONE)
        return None
    # A phone capitalises whatever it can.
    alike = (task for task in config.tasks.values() if task.name.casefold() == name.casefold())
    task = config.tasks.get(name) or next(alike, None)
    scope = anyio.CancelScope()
    if task:
        conversation.runs[scope] = task.name

    async def run() -> None:
        outcome = ""
        try:
            with scope:
                outcome = await _run(hub, entry, name, task)
        finally:
            conversation.runs.pop(scope, None)
        await hub.answer([entry], outcome)

    return run


async def _run(hub: Hub, entry: Entry, name: str, task: Task | None) -> str:
    config = hub.config
    if not await is_owners_in_private(hub, entry):
        return OWNERS_ALONE
    if name in config.broken:
        return f"That task cannot run.\n\n{fenced(config.broken[name])}"
    if task is None:
        listing = await in_thread(overviews.tasks, config, entry.address.chat_id, is_private=True)
        unknown = "There is no task of that name. " if name else ""
        return f"{unknown}Say which task, as in /run TASK.\n\n{listing}"
    if entry.tries:
        cut_off = f"I was restarted while `{task.name}` was running, which cut it off."
        return f"{cut_off} Part of it may be done. `/run {task.name}` starts it again."
    await hub.say(entry.address, f"Running `{task.name}`.", key=f"chat:{entry.number}:running")
    return _outcome(hub, entry, task, await run_configured(config, task))


def _outcome(hub: Hub, entry: Entry, task: Task, result: TaskResult) -> str:
    """Nothing, if the report itself has come here."""
    if not (result.ok and result.text):
        ending = {"held": "is held", "blind": "is blind"}.get(result.outcome, "failed")
        return f"`{task.name}` {'ran' if result.ok else ending}.\n\n{fenced(result.detail)}"
    here = address_of(hub.bot, task) == entry.address
    return "" if here else f"`{task.name}` ran, and its report goes to its usual place."
