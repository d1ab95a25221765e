"""Telegram's Bot API. Importing this is quick: the libraries load when a client opens or a text is sent."""

from leopold_driver.telegram.client import BotClient
from leopold_driver.telegram.contents import Attachment, Contact, Link, Place
from leopold_driver.telegram.errors import (
    BadFormatting,
    BadToken,
    Conflict,
    Forbidden,
    Migrated,
    MissingTopic,
    Refused,
    RetryLater,
    TelegramError,
    Unreachable,
)
from leopold_driver.telegram.outbox import Delivery, Outbox, Queued
from leopold_driver.telegram.updates import Elsewhere, Message, Migration, Press, Update, User, parse_update
from leopold_driver.telegram.values import Address, Button, Chunk, Entity, Identity

__all__ = [
    "Address",
    "Attachment",
    "BadFormatting",
    "BadToken",
    "BotClient",
    "Button",
    "Chunk",
    "Conflict",
    "Contact",
    "Delivery",
    "Elsewhere",
    "Entity",
    "Forbidden",
    "Identity",
    "Link",
    "Message",
    "Migrated",
    "Migration",
    "MissingTopic",
    "Outbox",
    "Place",
    "Press",
    "Queued",
    "Refused",
    "RetryLater",
    "TelegramError",
    "Unreachable",
    "Update",
    "User",
    "parse_update",
]
