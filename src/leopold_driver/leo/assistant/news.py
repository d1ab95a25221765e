"""The reports and notices that a conversation has not been told of yet."""

import time
from dataclasses import dataclass

from leopold_driver.leo.assistant.host import SOURCE
from leopold_driver.leo.assistant.store import Memory
from leopold_driver.leo.config import Config
from leopold_driver.leo.permissions.audience import Audience
from leopold_driver.telegram import Address, Outbox, Queued

_MOST = 10
_FIRST_SECONDS = 24 * 3600


@dataclass(frozen=True)
class News:
    latest: list[Queued]
    left_out: int
    last_id: int
    """What `Memory.news` becomes once they are told."""


def unseen(config: Config, address: Address, audience: Audience, memory: Memory) -> News:
    """What went to one chat is not told in another, but for the owner's own and a terminal. It blocks."""
    outbox = Outbox(config.database)
    owners_chats = ("", config.telegram and config.telegram.owners_chat)
    hears_all = audience.is_private and address.chat_id in owners_chats
    last_id = outbox.last_id()
    latest, count = outbox.latest(
        _MOST,
        ids=range(memory.news + 1, last_id + 1),
        since=0 if memory.active else time.time() - _FIRST_SECONDS,
        chat_id=None if hears_all else address.chat_id,
        not_from=SOURCE,
    )
    return News(latest, count - len(latest), last_id)
