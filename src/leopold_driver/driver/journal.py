"""The journal: one JSON object a line, only ever appended to. Its first line gives the format's version."""

import json
import os
from dataclasses import asdict
from pathlib import Path

from leopold_driver.driver.events import Event
from leopold_driver.errors import LeopoldError
from leopold_driver.files import replace_file

VERSION = 1


def read_journal(path: Path) -> list[Event]:
    """Every whole record. What follows the last line end was cut short by a crash, and never took effect."""
    if not path.exists():
        return []
    events = []
    for number, line in enumerate(path.read_bytes().split(b"\n")[:-1], start=1):
        try:
            record = json.loads(line)
            if number > 1:
                events.append(Event(**record))
            elif record["version"] > VERSION:
                raise LeopoldError(f"{path}: a newer Leopold wrote this run's state; upgrade to open it")
        except (ValueError, TypeError, KeyError):
            raise LeopoldError(
                f"{path}:{number}: this line of the journal is damaged. Delete that line to go on from the"
                " rest, or move the file away to start afresh; the plan and the workspace stay as they are"
            ) from None
    return events


class Journal:
    """The writing end, for whoever holds the brief's claim."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._size = path.read_bytes().rfind(b"\n") + 1 if path.exists() else 0
        if not self._size:
            header = json.dumps({"version": VERSION}).encode() + b"\n"
            replace_file(path, header, mode=0o600)
            self._size = len(header)

    def append(self, event: Event) -> None:
        line = json.dumps(asdict(event)).encode() + b"\n"
        with self._path.open("r+b") as file:
            # Drops the torn end that a crash or a full disk left.
            file.truncate(self._size)
            file.seek(self._size)
            file.write(line)
            file.flush()
            os.fsync(file.fileno())
        self._size += len(line)
