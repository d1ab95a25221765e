"""What a message holds beside its text. A part in a form that is not known is left out, never an error."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Attachment:
    file_id: str
    name: str
    """As the sender gave it, so not safe to use as a path."""
    size: int | None


@dataclass(frozen=True)
class Recording:
    """A voice note, a video note or an audio file."""

    file: Attachment
    seconds: int
    """As the sender gave it, and 0 if they did not."""


@dataclass(frozen=True)
class Link:
    """Words that hide a URL."""

    words: str
    url: str


@dataclass(frozen=True)
class Place:
    """A location. Only a venue has a title and an address."""

    latitude: float
    longitude: float
    title: str = ""
    address: str = ""


@dataclass(frozen=True)
class Contact:
    name: str
    phone: str
    vcard: str = ""


def attachment_in(message: dict[str, Any]) -> Attachment | None:
    match message:
        case {"animation": _}:
            return None
        case {"photo": [_, *_] as sizes}:
            file = max(sizes, key=lambda size: size["width"] * size["height"])
            return Attachment(file["file_id"], "photo.jpg", file.get("file_size"))
        case {"document": {"file_id": file_id} as file}:
            return Attachment(file_id, file.get("file_name", "document"), file.get("file_size"))
    return None


def recording_in(message: dict[str, Any]) -> Recording | None:
    for kind, name in (("voice", "voice.ogg"), ("video_note", "video.mp4"), ("audio", "audio.mp3")):
        file = message.get(kind, {})
        if "file_id" in file:
            attachment = Attachment(file["file_id"], file.get("file_name", name), file.get("file_size"))
            return Recording(attachment, file.get("duration", 0))
    return None


def links_in(message: dict[str, Any], text: str) -> tuple[Link, ...]:
    # Telegram counts in UTF-16 code units.
    encoded = text.encode("utf-16-le", "surrogatepass")
    links = []
    for entity in message.get("entities") or message.get("caption_entities") or ():
        match entity:
            case {"type": "text_link", "offset": int(start), "length": int(length), "url": str(url)}:
                words = encoded[2 * start : 2 * (start + length)].decode("utf-16-le", "replace")
                links.append(Link(words, url))
    return tuple(links)


def quote_in(message: dict[str, Any]) -> str:
    match message:
        case {"quote": {"text": str(text)}}:
            return text
    return ""


def place_in(message: dict[str, Any]) -> Place | None:
    match message:
        case {"venue": {"location": {"latitude": latitude, "longitude": longitude}} as venue}:
            return Place(latitude, longitude, venue.get("title", ""), venue.get("address", ""))
        case {"location": {"latitude": latitude, "longitude": longitude}}:
            return Place(latitude, longitude)
    return None


def contact_in(message: dict[str, Any]) -> Contact | None:
    match message:
        case {"contact": {"phone_number": phone} as contact}:
            return Contact(full_name(contact), phone, contact.get("vcard", ""))
    return None


def full_name(person: dict[str, Any]) -> str:
    return " ".join(filter(None, (person.get("first_name"), person.get("last_name"))))
