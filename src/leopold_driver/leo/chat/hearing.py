"""Who is heard, where, and what counts as a command."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass

from leopold_driver.leo.config import Config, Telegram
from leopold_driver.telegram import Message, Press

_COMMAND = re.compile(r"/([A-Za-z0-9_]+)(?:@(\w+))?(?:\s+(.*))?", re.DOTALL)


@dataclass(frozen=True)
class Command:
    name: str
    argument: str = ""
    bot: str = ""
    """The bot that it names, as a command in a group does."""


def owners(bot: Telegram) -> set[str]:
    return {bot.chat_id, *bot.allow_from}


def groups(config: Config, current: Callable[[str], str]) -> set[str]:
    """Those that leo.yaml names. Anyone can add the bot to another, and would read the answers there."""
    assert config.telegram
    named = {config.telegram.chat_id, config.telegram.group_id, *(t.chat_id for t in config.tasks.values())}
    return {form for chat in named if chat and chat.startswith("-") for form in (chat, current(chat))}


def is_heard(event: Message | Press, senders: Collection[str], chats: Collection[str]) -> bool:
    if event.sender is None or event.sender.id not in senders:
        return False
    return event.address.chat_id == event.sender.id or event.address.chat_id in chats


def is_own_words(message: Message) -> bool:
    return message.kind == "text" and message.forwarded_from is None


def command_in(message: Message) -> Command | None:
    found = _COMMAND.fullmatch(message.text.strip()) if is_own_words(message) else None
    return Command(found[1].lower(), found[3] or "", found[2] or "") if found else None
