"""Who is heard, where, and what counts as a command."""

import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass

from leopold_driver.leo.config import Config, Telegram
from leopold_driver.telegram import Identity, Message, Press

_COMMAND = re.compile(r"/([A-Za-z0-9_]+)(?:@(\w+))?(?:\s+(.*))?", re.DOTALL)


@dataclass(frozen=True)
class Command:
    name: str
    argument: str = ""
    bot: str = ""
    """The bot that it names, as a command in a group does."""


def owners(bot: Telegram) -> set[str]:
    """All who are heard. `audience.is_owner` says which of them has the owner's rights."""
    return {bot.chat_id, *bot.allow_from}


def own_groups(bot: Telegram, current: Callable[[str], str]) -> set[str]:
    """Where all that an owner says is meant for Leo."""
    return _groups((bot.chat_id, bot.group_id), current)


def task_groups(config: Config, current: Callable[[str], str]) -> set[str]:
    """Where a task reports, and the owner mostly talks to other people."""
    return _groups((task.chat_id for task in config.tasks.values()), current)


def _groups(named: Iterable[str | None], current: Callable[[str], str]) -> set[str]:
    return {form for chat in named if chat and chat.startswith("-") for form in (chat, current(chat))}


def is_heard(event: Message | Press, senders: Collection[str], chats: Collection[str]) -> bool:
    """Anyone can add the bot to a group that leo.yaml does not name, and would read the answers there."""
    if event.sender is None or event.sender.id not in senders:
        return False
    return event.address.chat_id == event.sender.id or event.address.chat_id in chats


def is_addressed(event: Message | Press, me: Identity, commands: Collection[str]) -> bool:
    """Whether it is a press, one of the bot's commands, a mention of the bot or a reply to it."""
    if isinstance(event, Press):
        return True
    if event.forwarded_from:
        return False
    if (command := command_in(event)) and (command.bot or command.name in commands):
        return command.bot.lower() in ("", me.username.lower())
    if event.reply_to and event.reply_to.sender and event.reply_to.sender.id == me.id:
        return True
    return bool(re.search(rf"(?<!\w)@{re.escape(me.username)}(?!\w)", event.text, re.IGNORECASE))


def is_own_words(message: Message) -> bool:
    return message.kind == "text" and message.forwarded_from is None


def command_in(message: Message) -> Command | None:
    found = _COMMAND.fullmatch(message.text.strip()) if is_own_words(message) else None
    return Command(found[1].lower(), found[3] or "", found[2] or "") if found else None
