"""What counts as a command."""

import re
from dataclasses import dataclass

from leopold_driver.telegram import Message

_COMMAND = re.compile(r"/([A-Za-z0-9_]+)(?:@(\w+))?(?:\s+(.*))?", re.DOTALL)


@dataclass(frozen=True)
class Command:
    name: str
    argument: str = ""
    bot: str = ""
    """The bot that it names, as a command in a group does."""


def is_own_words(message: Message) -> bool:
    return message.kind == "text" and message.forwarded_from is None


def command_in(message: Message) -> Command | None:
    found = _COMMAND.fullmatch(message.text.strip()) if is_own_words(message) else None
    return Command(found[1].lower(), found[3] or "", found[2] or "") if found else None
