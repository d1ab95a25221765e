"""The commands that leave the conversation as it is. Only /run calls a model."""

import time
from collections.abc import Awaitable, Callable

import anyio

from leopold_driver.leo import drives, schedule
from leopold_driver.leo.chat import reminders
from leopold_driver.leo.chat.conversation import Conversation
from leopold_driver.leo.chat.hearing import Command
from leopold_driver.leo.chat.hub import TASKS_WAIT, Hub, in_thread
from leopold_driver.leo.chat.ledger import Entry
from leopold_driver.leo.chat.undelivered import turned_away
from leopold_driver.leo.config import Config, Task
from leopold_driver.leo.delivery import address_of
from leopold_driver.leo.drives.wording import literal
from leopold_driver.leo.permissions.audience import audience_of, is_owner
from leopold_driver.leo.spending import Allowance, raising, usage
from leopold_driver.leo.tasks import health
from leopold_driver.leo.tasks.run import TaskResult, run_configured
from leopold_driver.telegram import Press
from leopold_driver.text import cost_in_words, counted, duration, fenced

MENU = {
    "stop": "Interrupt what I am doing",
    "new": "Start a new conversation",
    "status": "What I am doing, and what it has cost",
    "tasks": "The scheduled tasks and reminders",
    "run": "Run a task now: /run TASK",
    "usage": "What tasks and chat have cost",
    "budget": "See or change the budget: /budget 20",
    "drives": "Leopold's runs",
    "tell": "Guide a drive: /tell TEXT",
    "help": "What I can do",
}
# Telegram sends /start when someone first opens the bot.
KNOWN = {*MENU, "start"}
_HELP = (
    "Write to me, or send a photo or a document. Each chat and topic is a conversation of its own. "
    'I can set reminders too: try "remind me Friday at 9".\n\n'
) + "\n".join(f"- /{name}: {purpose}" for name, purpose in MENU.items())
_OWNERS_ALONE = "That is for my owner, in a chat that nobody else can read."
_HOW_TO_BUDGET = (
    "`/budget 20` sets it to $20 a day, and `/budget month 200` to $200 a month. "
    "`none` in place of the amount lifts that cap."
)


async def carry_out(hub: Hub, entry: Entry, command: Command, conversation: Conversation) -> None:
    if command.name in ("help", "start"):
        await hub.answer([entry], _HELP)
        return
    is_private = await _is_private(hub, entry)
    match command.name:
        case "status" if is_private:
            await hub.answer([entry], await _status(hub, conversation))
        case "status":
            await hub.answer([entry], "\n".join([f"**{conversation.state}**", *_queued(conversation)]))
        case "tasks":
            listing = await in_thread(_tasks, hub.config, entry.address.chat_id, is_private=is_private)
            await hub.answer([entry], f"{listing}\n\n{TASKS_WAIT}" if hub.config_fault else listing)
        case "usage" | "budget" | "drives" | "tell" if not is_private:
            await hub.answer([entry], _OWNERS_ALONE)
        case "usage":
            await hub.answer([entry], await in_thread(_usage, hub.config))
        case "budget":
            await hub.answer([entry], await _budget(hub, command.argument))
        case "drives":
            text, buttons = await in_thread(drives.overview, hub.config)
            await hub.answer([entry], text, buttons=buttons)
        case "tell":
            await hub.answer([entry], await in_thread(drives.tell, hub.config, command.argument))
        case _:
            await hub.answer([entry], "I have no such command. /help lists them.")


async def press(hub: Hub, entry: Entry, press: Press) -> bool:
    """Whether the button was a budget's. If so the entry is answered; the caller acknowledges the press."""
    if not press.data.startswith(raising.BUTTON_PREFIX):
        return False
    cap = raising.cap_in(press.data.removeprefix(raising.BUTTON_PREFIX))
    if cap is None or not _is_owners(hub, entry):
        await hub.answer([entry], "Only my owner can raise the budget.")
        return True
    said = await in_thread(raising.raise_to, await in_thread(hub.load), cap)
    await hub.reload()
    await hub.answer([entry], said)
    return True


def _is_owners(hub: Hub, entry: Entry) -> bool:
    sender = entry.event.sender
    return sender is not None and is_owner(hub.config, sender.id)


async def _is_private(hub: Hub, entry: Entry) -> bool:
    """Whether the owner wrote it, where nobody else can read the answer."""
    if not _is_owners(hub, entry):
        return False
    audience = await audience_of(hub.config, entry.address.chat_id, hub.client)
    return audience.is_private


async def _budget(hub: Hub, words: str) -> str:
    cap = raising.cap_in(words)
    if cap is None:
        standing = await in_thread(Allowance(hub.config).in_words)
        unread = "That is not an amount above 0, so nothing has changed. " if words else ""
        return f"{unread}{standing}\n\n{_HOW_TO_BUDGET}"
    said = await in_thread(raising.set_to, hub.config, cap)
    await hub.reload()
    refusal = await in_thread(Allowance(hub.config).refusal)
    return f"{said}\n\n{refusal}"


def _usage(config: Config) -> str:
    spent = usage.usage_of(config, time.time())
    tables = (fenced("\n".join(table)) for table in usage.tables(spent))
    return "\n\n".join([*usage.summary(spent), *tables])


async def _status(hub: Hub, conversation: Conversation) -> str:
    config, allowance = hub.config, Allowance(hub.config)
    memory = await in_thread(hub.ledger.memory, conversation.address)
    unsent = [queued for queued in await in_thread(hub.outbox.undelivered) if queued.state == "waiting"]
    away = await in_thread(turned_away, config)
    cost = cost_in_words(memory.cost_usd, is_estimate=await in_thread(lambda: allowance.is_estimate))
    refusal = await in_thread(allowance.refusal)
    lines = [
        f"**{conversation.state}**",
        f"- This conversation has cost {cost}, on `{config.defaults.model}`.",
        refusal and f"- {refusal}",
        *(f"- Running `{name}`, which /stop ends." for name in conversation.runs.values()),
        *_queued(conversation),
        unsent and f"- Not yet delivered: {counted(len(unsent), 'message')}.",
        away.forbidden and f"- Of those, for a chat where I may not write: {len(away.forbidden)}.",
        away.refused and f"- Refused by Telegram in the last week: {counted(len(away.refused), 'message')}.",
        hub.config_fault and f"- {TASKS_WAIT}",
        f"- Enabled: {counted(sum(task.enabled for task in config.tasks.values()), 'task')}.",
        *await in_thread(_troubles, config),
        *_broken(config),
        f"- Up for {duration(time.time() - hub.started)}.",
    ]
    return "\n".join(map(str, filter(None, lines)))


def _queued(conversation: Conversation) -> list[str]:
    if not conversation.waiting:
        return []
    return [f"- Queued here: {counted(conversation.waiting, 'message')}."]


def _troubles(config: Config) -> list[str]:
    troubles = {
        task.name: health.trouble(config, task.name) for task in config.tasks.values() if task.enabled
    }
    return [f"- `{name}` is {literal(trouble)}" for name, trouble in troubles.items() if trouble]


def _broken(config: Config) -> list[str]:
    return [f"- `{name}` cannot run; `leo doctor` says why" for name in config.broken]


def _tasks(config: Config, chat_id: str, *, is_private: bool) -> str:
    now, lines = time.time(), []
    for task in reminders.visible_tasks(config, chat_id, is_private=is_private):
        line = f"- `{task.name}`: {schedule.in_words(task)}; {schedule.outlook(config, task, now)}"
        if trouble := reminders.trouble_in_words(config, task.name, is_private=is_private):
            line += f". **⚠ It is** {literal(trouble)}"
        lines.append(line)
    if not is_private:
        return "\n".join(lines) or "This chat has no reminders."
    return "\n".join([*lines, *_broken(config)]) or "There are no tasks."


async def prepare_run(
    hub: Hub, entry: Entry, name: str, conversation: Conversation
) -> Callable[[], Awaitable[None]] | None:
    """The work of /run, which /stop can end from this moment. None if it has been answered instead."""
    config = hub.config
    if not _is_owners(hub, entry):
        await hub.answer([entry], _OWNERS_ALONE)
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
    if not await _is_private(hub, entry):
        return _OWNERS_ALONE
    if name in config.broken:
        return f"That task cannot run.\n\n{fenced(config.broken[name])}"
    if task is None:
        listing = await in_thread(_tasks, config, entry.address.chat_id, is_private=True)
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
