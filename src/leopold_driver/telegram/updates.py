"""What Telegram tells the bot, as values."""

import json
from dataclasses import dataclass
from typing import Any

from leopold_driver.telegram.contents import (
    Attachment,
    Contact,
    Link,
    Place,
    Recording,
    attachment_in,
    contact_in,
    full_name,
    links_in,
    place_in,
    quote_in,
    recording_in,
)
from leopold_driver.telegram.values import Address

# An animation also has a `document`, and a venue a `location`, so the order matters.
_KINDS = (
    *("animation", "photo", "document", "voice", "audio", "video", "video_note", "sticker", "venue"),
    *("location", "contact", "poll", "dice", "story", "game", "checklist", "paid_media", "text"),
)
_SERVICE_PREFIXES = (
    *("new_chat_", "left_chat_", "delete_chat_", "forum_topic_", "general_forum_topic_", "video_chat_"),
    *("pinned_message", "group_chat_created", "supergroup_chat_created", "message_auto_delete_"),
    *("write_access_allowed", "chat_background_set", "boost_added", "chat_owner_"),
)


@dataclass(frozen=True)
class Update:
    id: int
    raw: str
    """The update's JSON, to store and later give to `parse_update`."""


@dataclass(frozen=True)
class User:
    id: str
    name: str
    username: str = ""


@dataclass(frozen=True)
class Elsewhere:
    """A replied-to message of another chat or topic. Of its text, only the reply's `quote` comes."""

    author: str
    kind: str
    attachment: Attachment | None = None
    place: Place | None = None
    contact: Contact | None = None


@dataclass(frozen=True)
class Message:
    id: int
    address: Address
    private: bool
    sender: User | None
    """None when it was sent in the name of a group or a channel."""
    time: float
    kind: str
    """`text`, `photo`, `document`, another of Telegram's names such as `voice`, `service` or `unknown`."""
    text: str = ""
    """The text or the caption."""
    attachment: Attachment | None = None
    reply_to: "Message | None" = None
    forwarded_from: str | None = None
    album: str | None = None
    links: tuple[Link, ...] = ()
    quote: str = ""
    """The passage of `reply_to` or `reply_elsewhere` that the sender quoted."""
    reply_elsewhere: Elsewhere | None = None
    place: Place | None = None
    contact: Contact | None = None
    recording: Recording | None = None
    is_transcript: bool = False
    """Whether the words of `recording` have been added to `text`. Telegram itself gives none."""


@dataclass(frozen=True)
class Press:
    id: str
    sender: User
    data: str
    address: Address
    message_id: int


@dataclass(frozen=True)
class Migration:
    old_chat_id: str
    new_chat_id: str


def parse_update(raw: str) -> Message | Press | Migration | None:
    """None for an update that asks nothing of the bot, such as an edit. ValueError for a malformed one."""
    try:
        return _event(json.loads(raw))
    except (AttributeError, LookupError, TypeError) as error:
        raise ValueError(repr(error)) from error


def _event(update: object) -> Message | Press | Migration | None:
    match update:
        case {"message": {"migrate_to_chat_id": new, "chat": {"id": old}}}:
            return Migration(str(old), str(new))
        case {"message": {"migrate_from_chat_id": old, "chat": {"id": new}}}:
            return Migration(str(old), str(new))
        case {"message": message}:
            return _message(message)
        case {"callback_query": {"id": press, "from": sender, "data": data, "message": message}}:
            return Press(str(press), _user(sender), data, _address(message), message["message_id"])
    return None


def _message(message: dict[str, Any]) -> Message:
    text = message.get("text") or message.get("caption") or ""
    replied = message.get("reply_to_message")
    origin = message.get("forward_origin")
    return Message(
        id=message["message_id"],
        address=_address(message),
        private=message["chat"].get("type") == "private",
        sender=_user(message["from"]) if "from" in message and "sender_chat" not in message else None,
        time=message.get("date", 0),
        kind=_kind(message),
        text=text,
        attachment=attachment_in(message),
        # Every message in a topic comes as a reply to the topic's creation.
        reply_to=_message(replied) if replied and "forum_topic_created" not in replied else None,
        forwarded_from=_author(origin) if origin else None,
        album=message.get("media_group_id"),
        links=links_in(message, text),
        quote=quote_in(message),
        reply_elsewhere=_elsewhere(message),
        place=place_in(message),
        contact=contact_in(message),
        recording=recording_in(message),
    )


def _elsewhere(message: dict[str, Any]) -> Elsewhere | None:
    match message:
        case {"external_reply": {"origin": dict(origin)} as other}:
            # Telegram names what the message holds, unless that is text.
            kind = _kind(other | {"text": ""})
            return Elsewhere(_author(origin), kind, attachment_in(other), place_in(other), contact_in(other))
    return None


def _kind(message: dict[str, Any]) -> str:
    rest = "service" if any(field.startswith(_SERVICE_PREFIXES) for field in message) else "unknown"
    return next((kind for kind in _KINDS if kind in message), rest)


def _address(message: dict[str, Any]) -> Address:
    # A chain of replies outside any topic has a thread id too, which cannot be sent to.
    thread = message.get("message_thread_id") if message.get("is_topic_message") else None
    return Address(str(message["chat"]["id"]), thread)


def _user(user: dict[str, Any]) -> User:
    return User(str(user["id"]), full_name(user), user.get("username", ""))


def _author(origin: dict[str, Any]) -> str:
    match origin:
        case {"sender_user": user}:
            name = full_name(user)
        case {"chat": chat} | {"sender_chat": chat}:
            name = chat.get("title", "")
        case _:
            name = origin.get("sender_user_name", "")
    return name or "someone"
