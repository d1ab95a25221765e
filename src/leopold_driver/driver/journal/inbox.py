"""The owner's messages. A stop, or an answer that must wait for a drive, is a small JSON file."""

import json
import secrets
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal

import msgspec

from leopold_driver.driver.journal.folder import StateFolder
from leopold_driver.files import replace_file

VERSION = 1


@dataclass(frozen=True)
class Message:
    kind: Literal["stop", "stop_after_item", "answer", "tell", "revise", "accept"]
    key: str = ""
    text: str = ""
    sent: float = field(default_factory=time.time)
    id: str = field(default_factory=lambda: f"{time.time_ns()}-{secrets.token_hex(4)}")
    version: int = VERSION


def post(folder: StateFolder, message: Message) -> Path:
    """The file, which is gone once the message has been acted on."""
    path = folder.inbox / f"{message.id}.json"
    replace_file(path, json.dumps(asdict(message)).encode(), mode=0o600)
    return path


def unread(folder: StateFolder) -> list[tuple[Path, Message]]:
    """A file that is no message of ours is passed over."""
    found = []
    for path in sorted(folder.inbox.glob("[0-9]*.json")):
        with suppress(FileNotFoundError, ValueError, msgspec.DecodeError):
            found.append((path, msgspec.convert(json.loads(path.read_bytes()), Message)))
    return [(path, message) for path, message in found if message.version <= VERSION]
