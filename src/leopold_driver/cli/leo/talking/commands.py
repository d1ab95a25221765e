"""The slash commands of `leo talk`."""

import re

from leopold_driver.cli.leo.talking.conversation import Conversation
from leopold_driver.leo.assistant import overviews
from leopold_driver.leo.assistant.host import in_thread
from leopold_driver.leo.assistant.model_choice import change_model, model_of
from leopold_driver.leo.preferences.model import USUAL, model_named

_COMMAND = re.compile(r"/(\w+)(?:\s+(.*))?", re.DOTALL)
_MENU = {
    "new": "Start a new conversation",
    "model": "See or change the model: /model opus",
    "tasks": "The scheduled tasks and reminders",
    "usage": "What tasks and chat have cost",
    "help": "Show this",
}
_KEYS = "Enter sends, and Alt-Enter breaks the line. Ctrl-C stops an answer, and Ctrl-D leaves."


def command_in(line: str) -> tuple[str, str] | None:
    """Its name and the words after it. "/tmp is full" is a message."""
    found = _COMMAND.fullmatch(line)
    if found is None or (found[2] and found[1].lower() not in _MENU):
        return None
    return found[1].lower(), found[2] or ""


async def carry_out(conversation: Conversation, name: str, words: str) -> str:
    """What to show."""
    host, address = conversation.host, conversation.place.address
    match name:
        case "new":
            await conversation.start_afresh()
            return "This is a new conversation."
        case "model" if words:
            return await change_model(host, address, await in_thread(model_named, host.config, words))
        case "model":
            model = await model_of(host, address)
            return f"This conversation is on `{model}`. Write `/model NAME`: {', '.join(USUAL)} or default."
        case "tasks":
            return await in_thread(overviews.tasks, host.config, address.chat_id, is_private=True)
        case "usage":
            return await in_thread(overviews.spent, host.config)
        case "help":
            return "\n".join([*(f"- /{name}: {purpose}" for name, purpose in _MENU.items()), "", _KEYS])
        case _:
            return "I have no such command here. /help lists them, and Ctrl-D leaves."
