"""The list of commands, and those that leave the conversation as it is and call no model."""

from functools import partial

from leopold_driver.errors import LeopoldError
from leopold_driver.leo import drives
from leopold_driver.leo.assistant import overviews, setbacks
from leopold_driver.leo.assistant.host import in_thread
from leopold_driver.leo.chat.commands import model_command, status
from leopold_driver.leo.chat.commands.parsing import Command
from leopold_driver.leo.chat.commands.rights import OWNERS_ALONE, is_owners, is_owners_in_private
from leopold_driver.leo.chat.conversation import Conversation
from leopold_driver.leo.chat.hub import TASKS_WAIT, Hub
from leopold_driver.leo.chat.ledger import Entry
from leopold_driver.leo.spending import Allowance, raising
from leopold_driver.telegram import Press

MENU = {
    "stop": "Interrupt what I am doing",
    "new": "Start a new conversation",
    "status": "What I am doing, and what it has cost",
    "model": "See or change the model: /model opus",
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
_OWNERS_MODEL = "Only my owner can see or change the model."
_HOW_TO_BUDGET = (
    "`/budget 20` sets it to $20 a day, and `/budget month 200` to $200 a month. "
    "`none` in place of the amount lifts that cap."
)


async def carry_out(hub: Hub, entry: Entry, command: Command, conversation: Conversation) -> None:
    if command.name in ("help", "start"):
        await hub.answer([entry], _HELP)
        return
    is_private = await is_owners_in_private(hub, entry)
    match command.name:
        case "status" if is_private:
            await hub.answer([entry], await status.in_full(hub, conversation))
        case "status":
            await hub.answer([entry], status.in_brief(conversation))
        case "tasks":
            listing = await in_thread(
                overviews.tasks, hub.config, entry.address.chat_id, is_private=is_private
            )
            await hub.answer([entry], f"{listing}\n\n{TASKS_WAIT}" if hub.config_fault else listing)
        case "model" if is_owners(hub, entry):
            await model_command.carry_out(hub, entry, command.argument, is_private=is_private)
        case "model":
            await hub.answer([entry], _OWNERS_MODEL)
        case "usage" | "budget" | "drives" | "tell" if not is_private:
            await hub.answer([entry], OWNERS_ALONE)
        case "usage":
            await hub.answer([entry], await in_thread(overviews.spent, hub.config))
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
    """Whether the button was a command's. If so the entry is answered; the caller acknowledges the press."""
    if press.data.startswith(model_command.BUTTON_PREFIX):
        hub.start("Changing the model", partial(_press_model, hub, entry, press))
        return True
    if not press.data.startswith(raising.BUTTON_PREFIX):
        return False
    cap = raising.cap_in(press.data.removeprefix(raising.BUTTON_PREFIX))
    if cap is None or not is_owners(hub, entry):
        await hub.answer([entry], "Only my owner can raise the budget.")
        return True
    said = await in_thread(raising.raise_to, await in_thread(hub.load), cap)
    await hub.reload()
    await hub.answer([entry], said)
    return True


async def _press_model(hub: Hub, entry: Entry, press: Press) -> None:
    """Aside, since Telegram may have to be asked who can read."""
    try:
        if await is_owners_in_private(hub, entry):
            said = await model_command.press(hub, entry.address, press.data)
        else:
            said = OWNERS_ALONE
    except (LeopoldError, ValueError) as error:
        said = setbacks.fault(hub.explain(error))
    await hub.answer([entry], said)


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
