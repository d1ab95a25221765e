"""The journal: one JSON object a line, only ever appended to. Its first line gives the format's version."""

import json
import os
from dataclasses import asdict
from pathlib import Path

from leopold_driver.driver.events import Event
from leopold_driver.errors import LeopoldError
from leopold_driver.files import replace_file

VERSION = 1


def _whole_lines(path: Path) -> list[bytes]:
    """A crash can tear only the last record, which then never took effect."""
    *lines, unended = path.read_bytes().split(b"\n") if path.exists() else [b""]
    if len(lines) > 1 and not unended:
        # After a power cut the end of a line may be on the disk, and its start not.
        try:
            json.loads(lines[-1])
        except ValueError:
            lines.pop()
    return lines


def read_journal(path: Path) -> list[Event]:
    events = []
    for number, line in enumerate(_whole_lines(path), start=1):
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
        self._size = sum(len(line) + 1 for line in _whole_lines(path))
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
