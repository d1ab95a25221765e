"""What the agent is told at each turn."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import pairwise
from pathlib import Path
from zoneinfo import ZoneInfo

from leopold_driver.errors import explain
from leopold_driver.leo.chat import attachments
from leopold_driver.leo.chat.backlog import may_be_cut
from leopold_driver.leo.chat.hub import Hub
from leopold_driver.leo.chat.ledger import Entry
from leopold_driver.leo.chat.news import News
from leopold_driver.leo.config.redaction import redact
from leopold_driver.leo.permissions.audience import Audience, is_owner
from leopold_driver.leo.schedule import local_time
from leopold_driver.prompts import render
from leopold_driver.telegram import Attachment, Message, TelegramError
from leopold_driver.telegram.values import MAX_TEXT, units
from leopold_driver.text import fenced

# An agent that starts a job whenever one ends would otherwise go on for ever.
MOST_FOLLOW_UPS = 3
_LATE_SECONDS = 300
_PASTE_SECONDS = 3


@dataclass(frozen=True)
class Heard:
    message: Message
    file: Path | None = None
    replied_file: Path | None = None
    """That of the message which it replies to."""


def is_readable(message: Message) -> bool:
    return bool(message.text or message.attachment or message.place or message.contact)


async def gather(hub: Hub, entries: Sequence[Entry], audience: Audience) -> list[Heard]:
    """The messages with their files. One whose file cannot be had is left out, unless it has words too."""

    async def fetch(entry: Entry, attachment: Attachment | None) -> Path | None:
        if attachment is None:
            return None
        try:
            return await attachments.fetch(hub, entry, attachment, audience)
        except (TelegramError, OSError) as error:
            notice = f"I could not get that file.\n\n{fenced(explain(error))}"
            await hub.say(entry.address, notice, key=f"chat:{entry.number}:unfetched")
            return None

    heard = []
    for entry in entries:
        message = entry.message
        replied = message.reply_to or message.reply_elsewhere
        file = await fetch(entry, message.attachment)
        if file or message.text or not message.attachment:
            heard.append(Heard(message, file, await fetch(entry, replied.attachment if replied else None)))
    return _with_pastes_joined(heard)


def _with_pastes_joined(heard: Sequence[Heard]) -> list[Heard]:
    joined = list(heard[:1])
    for before, each in pairwise(heard):
        if not _goes_on(before.message, each.message):
            joined.append(each)
            continue
        # An app cuts at white space, which is then dropped, unless it finds none.
        gap = "" if units(before.message.text) == MAX_TEXT else "\n"
        start, rest = joined[-1].message, each.message
        whole = replace(start, text=start.text + gap + rest.text, links=start.links + rest.links)
        joined[-1] = replace(joined[-1], message=whole)
    return joined


def _goes_on(before: Message, after: Message) -> bool:
    if not (may_be_cut(before) and after.kind == "text" and after.time - before.time <= _PASTE_SECONDS):
        return False
    if after.reply_to not in (None, before.reply_to) or after.reply_elsewhere:
        return False
    return (before.sender, before.forwarded_from) == (after.sender, after.forwarded_from)


def prompt_for(
    hub: Hub, heard: Sequence[Heard], audience: Audience, news: News, *, revised: str, again: bool
) -> str:
    """With no messages, it is about finished background work. `revised` is a newer system prompt."""
    config, now = hub.config, time.time()
    prompt = render(
        "leo_chat",
        now=datetime.fromtimestamp(now, ZoneInfo(config.timezone)),
        zone=config.timezone,
        local=lambda moment: local_time(moment, config.timezone),
        is_owner=lambda user: is_owner(config, user.id),
        bot_id=hub.me.id if hub.me else None,
        late=now - _LATE_SECONDS,
        audience=audience,
        news=news,
        heard=heard,
        revised=revised,
        again=again,
    )
    return redact(config, prompt).encode(errors="replace").decode()
