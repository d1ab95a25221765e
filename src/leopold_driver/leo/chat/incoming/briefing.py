"""What the agent is told at each turn."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import pairwise
from pathlib import Path
from zoneinfo import ZoneInfo

from leopold_driver.errors import explain
from leopold_driver.leo.assistant.news import News
from leopold_driver.leo.chat.groups import overheard
from leopold_driver.leo.chat.hub import Hub
from leopold_driver.leo.chat.incoming import attachments, voice_notes
from leopold_driver.leo.chat.incoming.backlog import may_be_cut
from leopold_driver.leo.chat.ledger import Entry
from leopold_driver.leo.config.redaction import redact
from leopold_driver.leo.permissions.audience import Audience, is_owner
from leopold_driver.leo.schedule import local_time
from leopold_driver.prompts import render
from leopold_driver.telegram import Attachment, Message, TelegramError
from leopold_driver.telegram.values import MAX_TEXT, units
from leopold_driver.text import encodable, fenced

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

    overheard: tuple[tuple[Message, Path | None], ...] = ()


def is_readable(message: Message) -> bool:
    return bool(message.text or message.attachment or message.recording or message.place or message.contact)


async def gather(hub: Hub, entries: Sequence[Entry], audience: Audience) -> list[Heard]:
    """The messages with their files and transcripts. One that is left with nothing to read is left out."""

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
        file = await fetch(entry, message.attachment)
        if message.recording:
            parts = await _transcribed(hub, entry)
        elif file or message.text or not message.attachment:
            parts = [Heard(message, file)]
        else:
            parts = []
        replied = message.reply_to or message.reply_elsewhere
        if parts and replied:
            first = await _with_replied_speech(hub, entry, parts[0].message)
            parts[0] = replace(parts[0], message=first, replied_file=await fetch(entry, replied.attachment))
        if parts:
            parts[0] = replace(parts[0], overheard=await overheard.with_files(hub, entry, audience))
        heard += parts
    return _with_pastes_joined(heard)


async def _transcribed(hub: Hub, entry: Entry) -> list[Heard]:
    message = entry.message
    spoken = await voice_notes.as_typed(hub, entry, message)
    if spoken is None:
        return [Heard(message)] if message.text else []
    if message.forwarded_from or voice_notes.is_own_speech(message):
        return [Heard(spoken)]
    # The caption of an audio file is its sender's, but the voice may be anyone's.
    words = spoken.text.removeprefix(message.text.lstrip()).strip()
    theirs = replace(spoken, text=words, forwarded_from="an audio file", links=())
    if not message.text:
        return [Heard(theirs)]
    caption = replace(message, kind="text", recording=None)
    return [Heard(caption), Heard(replace(theirs, reply_to=None, reply_elsewhere=None, quote=""))]


async def _with_replied_speech(hub: Hub, entry: Entry, message: Message) -> Message:
    replied = message.reply_to
    if not (replied and replied.recording):
        return message
    return replace(message, reply_to=await voice_notes.as_typed(hub, entry, replied) or replied)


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
    return encodable(redact(config, prompt))
