"""Voice notes, video notes and audio files in a chat: what was said, and showing what was heard."""

import re
from dataclasses import replace
from pathlib import PurePath

from leopold_driver.leo.assistant.host import log
from leopold_driver.leo.chat.hub import Hub
from leopold_driver.leo.chat.incoming import attachments
from leopold_driver.leo.chat.ledger import Entry
from leopold_driver.leo.config.redaction import redact
from leopold_driver.leo.voice import transcribing
from leopold_driver.leo.voice.errors import VoiceError
from leopold_driver.telegram import Message, TelegramError
from leopold_driver.text import fenced

_FAILED = "I could not listen to that."
_NO_SPEECH = "I heard no words in that."
_MARKUP = re.compile(r"[\\`*_~<\[&]")


def is_own_speech(message: Message) -> bool:
    """An audio file may be anyone's voice."""
    return bool(message.recording) and message.kind != "audio" and message.forwarded_from is None


async def as_typed(hub: Hub, entry: Entry, message: Message) -> Message | None:
    """The entry's message, or the one that it replies to, with what is said in it after any caption.

    The chat is shown the words, or else why there are none, once however often the entry is tried."""
    unheard = f"chat:{entry.number}:unheard:{message.id}"
    try:
        words = await _transcribe(hub, entry, message)
    except (VoiceError, TelegramError, OSError) as error:
        log.warning("A recording was not transcribed: %s", hub.explain(error))
        await hub.say(entry.address, await _excuse(hub, entry, error), key=unheard)
        return None
    if not words:
        await hub.say(entry.address, _NO_SPEECH, key=unheard)
        return None
    # By the note and not the entry, so that a reply to it does not show it again.
    key = f"chat:heard:{entry.address.chat_id}:{message.id}:{message.time}"
    await hub.say(entry.address, _shown(hub, words), key=key)
    return replace(message, text=f"{message.text}\n\n{words}".lstrip(), is_transcript=True)


async def _transcribe(hub: Hub, entry: Entry, message: Message) -> str:
    recording = message.recording
    assert recording
    transcribing.check(hub.config, recording.seconds)
    audio = await attachments.download(hub, entry, recording.file)
    suffix = PurePath(attachments.safe_name(recording.file.name)).suffix
    return await transcribing.transcribe(hub.config, audio, suffix, recording.seconds)


async def _excuse(hub: Hub, entry: Entry, error: Exception) -> str:
    text, detail = _FAILED, hub.explain(error)
    if isinstance(error, VoiceError):
        text, detail = f"{_FAILED} {error.cause}", error.detail
    if detail and (await hub.audience(entry.address)).is_private:
        return f"{text}\n\n{fenced(detail)}"
    return text


def _shown(hub: Hub, words: str) -> str:
    # A secret would no longer be recognised once it is escaped.
    literal = _MARKUP.sub(lambda found: f"&#{ord(found[0])};", redact(hub.config, words))
    return f"_I heard:_ “{literal}”"
