"""What Telegram tells the bot, as values."""

import json
from dataclasses import dataclass
from typing import Any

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
class Attachment:
    file_id: str
    name: str
    """As the sender gave it, so not safe to use as a path."""
    size: int | None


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
    """None for an update that asks nothing of the bot, such as an edit."""
    match json.loads(raw):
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
    kind = _kind(message)
    replied = message.get("reply_to_message")
    origin = message.get("forward_origin")
    return Message(
        id=message["message_id"],
        address=_address(message),
        private=message["chat"].get("type") == "private",
        sender=_user(message["from"]) if "from" in message and "sender_chat" not in message else None,
        time=message.get("date", 0),
        kind=kind,
        text=message.get("text") or message.get("caption") or "",
        attachment=_attachment(message, kind),
        # Every message in a topic comes as a reply to the topic's creation.
        reply_to=_message(replied) if replied and "forum_topic_created" not in replied else None,
        forwarded_from=_author(origin) if origin else None,
        album=message.get("media_group_id"),
    )


def _kind(message: dict[str, Any]) -> str:
    rest = "service" if any(field.startswith(_SERVICE_PREFIXES) for field in message) else "unknown"
    return next((kind for kind in _KINDS if kind in message), rest)


def _address(message: dict[str, Any]) -> Address:
    # A chain of replies outside any topic has a thread id too, which cannot be sent to.
    thread = message.get("message_thread_id") if message.get("is_topic_message") else None
    return Address(str(message["chat"]["id"]), thread)


def _user(user: dict[str, Any]) -> User:
    name = " ".join(filter(None, (user.get("first_name"), user.get("last_name"))))
    return User(str(user["id"]), name, user.get("username", ""))


def _author(origin: dict[str, Any]) -> str:
    match origin:
        case {"sender_user": user}:
            name = _user(user).name
        case {"chat": chat} | {"sender_chat": chat}:
            name = chat.get("title", "")
        case _:
            name = origin.get("sender_user_name", "")
    return name or "someone"


def _attachment(message: dict[str, Any], kind: str) -> Attachment | None:
    if kind == "photo":
        file = max(message["photo"], key=lambda size: size["width"] * size["height"])
        return Attachment(file["file_id"], "photo.jpg", file.get("file_size"))
    if kind == "document":
        file = message["document"]
        return Attachment(file["file_id"], file.get("file_name", "document"), file.get("file_size"))
    return None
