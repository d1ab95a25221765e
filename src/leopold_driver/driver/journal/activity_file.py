"""The latest tool calls and other activity. No state rests on them, so they are not synced."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress

import msgspec

from leopold_driver.driver.journal.activity import Activity
from leopold_driver.driver.journal.folder import StateFolder
from leopold_driver.driver.journal.records import Event

_MOST_BYTES = 4_000_000
_DECODER: msgspec.json.Decoder[Activity] = msgspec.json.Decoder(Activity)


class ActivityFile:
    """The writing end, for whoever holds the brief's claim. A full file takes the older one's place."""

    def __init__(self, folder: StateFolder, most_bytes: int = _MOST_BYTES) -> None:
        self._folder = folder
        self._most_bytes = most_bytes

    def hear(self, event: Event) -> None:
        if not isinstance(event, Activity):
            return
        descriptor = os.open(self._folder.activity, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        with open(descriptor, "ab") as file:
            file.write(msgspec.json.encode(event) + b"\n")
            size = file.tell()
        if size >= self._most_bytes:
            self._folder.activity.replace(self._folder.older_activity)


def read_activity(folder: StateFolder) -> list[Activity]:
    lines: list[bytes] = []
    for path in (folder.older_activity, folder.activity):
        with suppress(FileNotFoundError):
            lines += path.read_bytes().splitlines()
    return list(activity_in(lines))


def activity_in(lines: Iterable[bytes]) -> Iterator[Activity]:
    for line in lines:
        try:
            yield _DECODER.decode(line)
        except (ValueError, msgspec.DecodeError):
            # A crash or a full disk tore it.
            continue
