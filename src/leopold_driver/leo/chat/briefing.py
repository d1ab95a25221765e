"""What the agent is told at each turn."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from leopold_driver.errors import explain
from leopold_driver.leo.chat import attachments
from leopold_driver.leo.chat.hub import SOURCE, Hub, in_thread
from leopold_driver.leo.chat.ledger import Entry, Memory
from leopold_driver.leo.redaction import redact
from leopold_driver.leo.schedule import local_time
from leopold_driver.prompts import render
from leopold_driver.telegram import Address, Message, Queued, TelegramError
from leopold_driver.text import fenced

# An agent that starts a job whenever one ends would otherwise go on for ever.
MOST_FOLLOW_UPS = 3
_MOST_NEWS = 10
_FIRST_NEWS_SECONDS = 24 * 3600
_LATE_SECONDS = 300


@dataclass(frozen=True)
class Heard:
    message: Message
    file: Path | None = None


async def gather(hub: Hub, entries: Sequence[Entry]) -> list[Heard]:
    """The messages with their files. One whose file cannot be had is left out, unless it has words too."""
    heard = []
    for entry in entries:
        file = None
        if entry.message.attachment:
            try:
                file = await attachments.fetch(hub, entry)
            except (TelegramError, OSError) as error:
                notice = f"I could not get that file.\n\n{fenced(explain(error))}"
                await hub.say(entry.address, notice, key=f"chat:{entry.number}:unfetched")
        if file or entry.message.text:
            heard.append(Heard(entry.message, file))
    return heard


async def prompt_for(
    hub: Hub, address: Address, heard: Sequence[Heard], memory: Memory, *, again: bool
) -> tuple[str, int]:
    """With no messages, it is about finished background work. Also gives the new value of `memory.news`."""
    config, now = hub.config, time.time()
    queued = await in_thread(hub.outbox.since, memory.news)
    oldest = 0 if memory.active else now - _FIRST_NEWS_SECONDS
    news = [each for each in queued if each.time >= oldest and _is_news(hub, address, each)]
    prompt = render(
        "leo_chat",
        now=datetime.fromtimestamp(now, ZoneInfo(config.timezone)),
        zone=config.timezone,
        local=lambda moment: local_time(moment, config.timezone),
        late=now - _LATE_SECONDS,
        news=news[-_MOST_NEWS:],
        left_out=len(news[:-_MOST_NEWS]),
        heard=heard,
        named=bool(hub.bot.allow_from),
        again=again,
    )
    return redact(config, prompt).encode(errors="replace").decode(), queued[-1].id if queued else memory.news


def _is_news(hub: Hub, address: Address, queued: Queued) -> bool:
    """What went to one chat is not told in another, where other people may read; the owner's own aside."""
    if queued.source == SOURCE or queued.state == "refused":
        return False
    return address.chat_id in (hub.bot.chat_id, hub.outbox.current_chat(queued.address.chat_id))
