"""Whose messages Leo answers, and in which chats."""

from collections.abc import Callable, Collection, Iterable

from leopold_driver.leo.config import Config, Telegram
from leopold_driver.telegram import Message, Press


def owners(bot: Telegram) -> set[str]:
    """All who are heard. `audience.is_owner` says which of them has the owner's rights."""
    return {bot.chat_id, *bot.allow_from}


def own_groups(bot: Telegram, current: Callable[[str], str]) -> set[str]:
    """Where all that someone says is meant for Leo, as long as nobody else is in the group."""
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
