"""The journal: one JSON object a line, only ever appended to. Its first line gives the format's version."""

import json
from collections.abc import Iterator
from pathlib import Path

import msgspec

from leopold_driver.driver.journal.records import Record, record_from
from leopold_driver.driver.journal.upgrade import Version1
from leopold_driver.errors import LeopoldError
from leopold_driver.files import naming, replace_file, sync

VERSION = 2
_HEADER = json.dumps({"version": VERSION}).encode() + b"\n"


def read_journal(path: Path) -> Iterator[Record]:
    older = Version1()
    for number, line in enumerate(_whole_lines(path), start=1):
        try:
            fields = json.loads(line)
            if fields.get("version", VERSION) > VERSION:
                raise LeopoldError(f"{path}: a newer Leopold wrote this run's state; upgrade to open it")
            # Each line tells its own version, since the first may have been damaged and deleted.
            if "data" in fields:
                yield from older.upgrade(fields)
            elif "version" not in fields:
                yield record_from(fields)
        except (ValueError, TypeError, KeyError, AttributeError, msgspec.MsgspecError):
            raise LeopoldError(
                f"{path}:{number}: this line of the journal is damaged. Delete that line to go on from the"
                " rest, or move the file away to start afresh; the plan and the workspace stay as they are"
            ) from None
    yield from older.last_records()


class Journal:
    """The writing end, for whoever holds the brief's claim. An older journal is rewritten in this version."""

    def __init__(self, path: Path) -> None:
        self._path = path
        lines = _whole_lines(path)
        if lines[:1] != [_HEADER.rstrip()]:
            replace_file(path, _HEADER + b"".join(map(_encode, read_journal(path))), mode=0o600)
            lines = _whole_lines(path)
        self._size = sum(len(line) + 1 for line in lines)

    def append(self, record: Record) -> None:
        line = _encode(record)
        with naming(self._path), self._path.open("r+b") as file:
            # Drops the torn end that a crash or a full disk left.
            file.truncate(self._size)
            file.seek(self._size)
            file.write(line)
            file.flush()
            sync(file.fileno())
        self._size += len(line)


def _encode(record: Record) -> bytes:
    """Python's own JSON is used, since msgspec's refuses a file name that is not UTF-8."""
    return json.dumps(msgspec.to_builtins(record)).encode() + b"\n"


def _whole_lines(path: Path) -> list[bytes]:
    """A crash can tear only the last record, which then never took effect."""
    if not path.exists():
        return []
    *lines, unended = path.read_bytes().split(b"\n")
    if len(lines) > 1 and not unended:
        # After a power cut the end of a line may be on the disk, and its start not.
        try:
            json.loads(lines[-1])
        except ValueError:
            lines.pop()
    return lines
