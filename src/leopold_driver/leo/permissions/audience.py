"""Who the owner is, and who can read what is said in a chat."""

from contextlib import nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path

import anyio

from leopold_driver.errors import LeopoldError
from leopold_driver.leo import delivery
from leopold_driver.leo.config.values import Config, Task
from leopold_driver.telegram import BotClient, Outbox

_PATIENCE = 10.0
_OWNER_AND_BOT = 2


@dataclass(frozen=True)
class Audience:
    chat_id: str
    is_private: bool
    """Whether the owner is the only person who can read there."""

    readers: str
    """Who can, in words that end "It can be read by ..."."""


OWNER_ALONE = Audience("", True, "the owner alone")


def owner_of(config: Config) -> str | None:
    """The owner's user id: `chat_id` if that is a person's, or else the only one in `allow_from`."""
    bot = config.telegram
    # A `chat_id` that is empty for want of a variable may be anyone's.
    if bot is None or (bot.problem and not bot.chat_id):
        return None
    if bot.chat_id.isdigit():
        return bot.chat_id
    if len(set(bot.allow_from)) == 1:
        return bot.allow_from[0]
    return None


def is_owner(config: Config, user_id: str | None) -> bool:
    return user_id is not None and user_id == owner_of(config)


async def audience_of(config: Config, chat_id: str, client: BotClient | None = None) -> Audience:
    """Telegram is asked about a group each time, since people join. No answer means not private."""
    if is_owner(config, chat_id):
        return Audience(chat_id, True, OWNER_ALONE.readers)
    if chat_id.isdigit():
        return Audience(chat_id, False, f"Telegram user {chat_id}, who is not the owner")
    # A group gets a new id when it becomes a supergroup, and leo.yaml may still have the old one.
    with suppress(LeopoldError, OSError):
        chat_id = await anyio.to_thread.run_sync(Outbox(config.database).current_chat, chat_id)
    if await _holds_only_the_owner(config, chat_id, client):
        return Audience(chat_id, True, OWNER_ALONE.readers)
    return Audience(chat_id, False, "everyone in this Telegram group or channel, not the owner alone")


async def audience_for_task(config: Config, task: Task) -> Audience:
    """Who can read its report. With no chat to go to, that is only in the owner's log."""
    if config.telegram is None:
        return OWNER_ALONE
    chat_id = delivery.address_of(config.telegram, task).chat_id
    if not chat_id:
        return OWNER_ALONE
    return await audience_of(config, chat_id)


def notes_of(config: Config, audience: Audience) -> Path:
    """What a chat that is not private has in place of the owner's memory."""
    return config.state / "notes" / audience.chat_id


def inbox_of(config: Config, audience: Audience) -> Path:
    """Where the files that are sent in a chat must be saved for its agent to read them."""
    if audience.is_private:
        return config.workspace / "inbox"
    return config.state / "inbox" / audience.chat_id


async def _holds_only_the_owner(config: Config, chat_id: str, client: BotClient | None) -> bool:
    owner = owner_of(config)
    # Anyone can read a chat that has an @name, without joining it.
    if owner is None or not chat_id.startswith("-"):
        return False
    try:
        delivery.require_bot(config)
        with anyio.fail_after(_PATIENCE):
            async with nullcontext(client) if client else delivery.client_for(config) as bot:
                members = await bot.member_count(chat_id)
                return members == _OWNER_AND_BOT and await bot.is_member(chat_id, owner)
    except (LeopoldError, OSError):
        return False
