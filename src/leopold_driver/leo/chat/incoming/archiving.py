"""Telegram's messages, as the archive keeps them."""

from collections.abc import Sequence

from leopold_driver.leo.archive import Said, Speaker
from leopold_driver.leo.assistant.store import Memory
from leopold_driver.leo.config import Config
from leopold_driver.leo.permissions.audience import is_owner
from leopold_driver.telegram import Message


def text_of(message: Message) -> str:
    """A voice note's transcript is its text by now."""
    lines = [message.text]
    if message.attachment:
        lines.append(f"[{message.kind}: {message.attachment.name}]")
    if place := message.place:
        where = (place.title, place.address, f"{place.latitude}, {place.longitude}")
        lines.append(f"[location: {', '.join(filter(None, where))}]")
    if message.contact:
        lines.append(f"[contact: {message.contact.name}, {message.contact.phone}]")
    return "\n".join(filter(None, lines))


def said_in(config: Config, message: Message, memory: Memory) -> Said:
    """Forwarded words are not the sender's own."""
    sender, address = message.sender, message.address
    speaker: Speaker = "other"
    name = sender.name if sender else ""
    if message.forwarded_from:
        name = f"{message.forwarded_from}, forwarded"
    elif sender and is_owner(config, sender.id):
        speaker = "owner"
    # One that had to wait comes after the answer, or the /new, that it waited for.
    moment = max(message.time, memory.active, memory.since)
    return Said(
        moment, address.chat_id, address.topic or 0, speaker, name, text_of(message), memory.is_private
    )


def by_key(config: Config, messages: Sequence[Message], memory: Memory) -> dict[str, Said]:
    return {_key(message): said_in(config, message, memory) for message in messages}


def _key(message: Message) -> str:
    """An audio file is both its sender's caption and someone else's words. Another bot's ids may recur."""
    return (
        f"message:{message.address.chat_id}:{message.id}:{message.time:.0f}:{bool(message.forwarded_from):d}"
    )
