"""A drive's events, as another process reads them from the journal and the activity file."""

import heapq
import json
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from operator import attrgetter
from pathlib import Path
from typing import BinaryIO

from msgspec import MsgspecError

from leopold_driver.driver.journal.activity_file import activity_in, read_activity
from leopold_driver.driver.journal.file import read_journal
from leopold_driver.driver.journal.folder import StateFolder
from leopold_driver.driver.journal.records import DriveEnded, DriveStarted, Event, Record, record_from


def in_order(records: Iterable[Event], activity: Iterable[Event]) -> list[Event]:
    return list(heapq.merge(records, activity, key=attrgetter("time")))


def since_last(kind: type[Record], records: Sequence[Record]) -> Sequence[Record]:
    """From the last record of this kind on; none if there is no such record."""
    starts = [index for index, record in enumerate(records) if isinstance(record, kind)]
    return records[max(starts, default=len(records)) :]


def of_running_drive(records: Sequence[Record], folder: StateFolder) -> list[Event]:
    """The last drive's events, unless it has ended."""
    own = since_last(DriveStarted, records)
    if not own or any(isinstance(record, DriveEnded) for record in own):
        return []
    return in_order(own, (event for event in read_activity(folder) if event.time >= own[0].time))


class Feed:
    """The journal's `records` and the running drive's `past` as they are now, and then what is new."""

    def __init__(self, folder: StateFolder) -> None:
        self._journal = _Tail(folder.journal)
        self._activity = _Tail(folder.activity)
        self.records = list(read_journal(folder.journal))
        self.past = of_running_drive(self.records, folder)
        # What was written while the past was being read is in the tails too.
        self._known = {event.time for event in (*self.records, *self.past)}

    def news(self) -> list[Event]:
        events = in_order(_records_in(self._journal.lines()), activity_in(self._activity.lines()))
        return [event for event in events if event.time not in self._known]

    def close(self) -> None:
        self._journal.close()
        self._activity.close()


def _records_in(lines: Iterable[bytes]) -> Iterator[Record]:
    for line in lines:
        # The line that gives the version is no record.
        with suppress(ValueError, MsgspecError):
            yield record_from(json.loads(line))


class _Tail:
    """The whole lines that are added to a file, which may be made or replaced meanwhile."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._file: BinaryIO | None = None
        self._offset = 0
        self.lines()

    def lines(self) -> list[bytes]:
        is_replaced = self._is_replaced()
        lines = self._read()
        if is_replaced:
            self.close()
            with suppress(FileNotFoundError):
                self._file = self._path.open("rb", buffering=0)
            lines += self._read()
        return lines

    def close(self) -> None:
        if self._file:
            self._file.close()
        self._file = None
        self._offset = 0

    def _is_replaced(self) -> bool:
        if self._file is None:
            return True
        try:
            return not os.path.samestat(self._path.stat(), os.fstat(self._file.fileno()))
        except FileNotFoundError:
            return True

    def _read(self) -> list[bytes]:
        if self._file is None:
            return []
        # An unended line is read again, since the next writer may drop it.
        self._file.seek(self._offset)
        whole, end, _ = self._file.read().rpartition(b"\n")
        self._offset += len(whole) + len(end)
        return whole.splitlines()
