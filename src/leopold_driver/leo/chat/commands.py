"""The commands that leave the conversation as it is. Only /run calls a model."""

import time
from collections.abc import Awaitable, Callable

import anyio

from leopold_driver.leo import drives, schedule
from leopold_driver.leo.chat.conversation import Conversation
from leopold_driver.leo.chat.hearing import Command
from leopold_driver.leo.chat.hub import TASKS_WAIT, Hub, in_thread
from leopold_driver.leo.chat.ledger import Entry
from leopold_driver.leo.chat.undelivered import turned_away
from leopold_driver.leo.config import Config, Task
from leopold_driver.leo.delivery import address_of
from leopold_driver.leo.login import is_on_subscription
from leopold_driver.leo.run import TaskResult, run_configured
from leopold_driver.text import cost_in_words, counted, duration, fenced

MENU = {
    "stop": "Interrupt what I am doing",
    "new": "Start a new conversation",
    "status": "What I am doing, and what it has cost",
    "tasks": "The scheduled tasks and reminders",
    "run": "Run a task now: /run TASK",
    "drives": "Leopold's runs",
    "help": "What I can do",
}
# Telegram sends /start when someone first opens the bot.
KNOWN = {*MENU, "start"}
_HELP = (
    "Write to me, or send a photo or a document. Each chat and topic is a conversation of its own. "
    'I can set reminders too: try "remind me Friday at 9".\n\n'
) + "\n".join(f"- /{name}: {purpose}" for name, purpose in MENU.items())


async def carry_out(hub: Hub, entry: Entry, command: Command, conversation: Conversation) -> None:
    match command.name:
        case "help" | "start":
            await hub.answer([entry], _HELP)
        case "status":
            await hub.answer([entry], await _status(hub, conversation))
        case "tasks":
            listing = await in_thread(_tasks, hub.config)
            await hub.answer([entry], f"{listing}\n\n{TASKS_WAIT}" if hub.config_fault else listing)
        case "drives":
            text, buttons = await in_thread(drives.overview, hub.config)
            await hub.answer([entry], text, buttons=buttons)
        case _:
            await hub.answer([entry], "I have no such command. /help lists them.")


async def _status(hub: Hub, conversation: Conversation) -> str:
    config = hub.config
    memory = await in_thread(hub.ledger.memory, conversation.address)
    unsent = [queued for queued in await in_thread(hub.outbox.undelivered) if queued.state == "waiting"]
    away = await in_thread(turned_away, config)
    cost = cost_in_words(memory.cost_usd, is_estimate=await in_thread(is_on_subscription, config))
    lines = [
        f"**{conversation.state}**",
        f"- This conversation has cost {cost}, on `{config.defaults.model}`.",
        *(f"- Running `{name}`, which /stop ends." for name in conversation.runs.values()),
        conversation.waiting and f"- Queued here: {counted(conversation.waiting, 'message')}.",
        unsent and f"- Not yet delivered: {counted(len(unsent), 'message')}.",
        away.forbidden and f"- Of those, for a chat where I may not write: {len(away.forbidden)}.",
        away.refused and f"- Refused by Telegram in the last week: {counted(len(away.refused), 'message')}.",
        hub.config_fault and f"- {TASKS_WAIT}",
        f"- Enabled: {counted(sum(task.enabled for task in config.tasks.values()), 'task')}.",
        f"- Up for {duration(time.time() - hub.started)}.",
    ]
    return "\n".join(map(str, filter(None, lines)))


def _tasks(config: Config) -> str:
    now = time.time()
    lines = [
        f"- `{task.name}`: {schedule.in_words(task)}; {schedule.outlook(config, task, now)}"
        for task in config.tasks.values()
    ]
    lines += (f"- `{name}` cannot run; `leo doctor` says why" for name in config.broken)
    return "\n".join(lines) or "There are no tasks."


async def prepare_run(
    hub: Hub, entry: Entry, name: str, conversation: Conversation
) -> Callable[[], Awaitable[None]] | None:
    """The work of /run, which /stop can end from this moment. None if it has been answered instead."""
    config = hub.config
    if name in config.broken:
        await hub.answer([entry], f"That task cannot run.\n\n{fenced(config.broken[name])}")
        return None
    # A phone capitalises whatever it can.
    alike = (task for task in config.tasks.values() if task.name.casefold() == name.casefold())
    task = config.tasks.get(name) or next(alike, None)
    if task is None:
        listing = await in_thread(_tasks, config)
        unknown = "There is no task of that name. " if name else ""
        await hub.answer([entry], f"{unknown}Say which task, as in /run TASK.\n\n{listing}")
        return None
    if entry.tries:
        cut_off = f"I was restarted while `{task.name}` was running, which cut it off."
        await hub.answer([entry], f"{cut_off} Part of it may be done. `/run {task.name}` starts it again.")
        return None
    await hub.say(entry.address, f"Running `{task.name}`.", key=f"chat:{entry.number}:running")
    scope = anyio.CancelScope()
    conversation.runs[scope] = task.name

    async def run() -> None:
        outcome = ""
        try:
            with scope:
                outcome = _outcome(hub, entry, task, await run_configured(config, task))
        finally:
            conversation.runs.pop(scope, None)
        await hub.answer([entry], outcome)

    return run


def _outcome(hub: Hub, entry: Entry, task: Task, result: TaskResult) -> str:
    """Nothing, if the report itself has come here."""
    if not (result.ok and result.text):
        return f"`{task.name}` {'ran' if result.ok else 'failed'}.\n\n{fenced(result.detail)}"
    here = address_of(hub.bot, task) == entry.address
    return "" if here else f"`{task.name}` ran, and its report goes to its usual place."
