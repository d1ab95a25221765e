"""How the owner reaches a running driver: one small JSON file for each message."""

import json
import secrets
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal

from leopold_driver.driver.journal.folder import StateFolder
from leopold_driver.files import replace_file

VERSION = 1


@dataclass(frozen=True)
class Message:
    kind: Literal["stop", "stop_after_item", "answer"]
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
    found = [(path, json.loads(path.read_bytes())) for path in sorted(folder.inbox.glob("[0-9]*.json"))]
    return [(path, Message(**fields)) for path, fields in found if fields["version"] <= VERSION]
