"""Folders as the disk shows them. Nearly all of a warm snapshot's time goes here."""

import marshal
import os
import stat
from collections.abc import Collection
from contextlib import suppress

from leopold_driver.driver.workspace.snapshots.entries import MODE, Fingerprint, fingerprint

Listing = dict[str, Fingerprint]


class Contents:
    """A folder's regular files and symlinks, and its folders. They are shared, so never changed."""

    def __init__(self, entries: Listing, packed: bytes) -> None:
        self.packed = packed
        self.files: Listing = {}
        self.folders: Listing = {}
        for name, seen in entries.items():
            if stat.S_ISREG(seen[MODE]) or stat.S_ISLNK(seen[MODE]):
                self.files[name] = seen
            elif stat.S_ISDIR(seen[MODE]):
                self.folders[name] = seen
        self._answer: tuple[object, set[str]] = (None, set())

    def files_outside(self, names: Collection[str]) -> set[str]:
        """The same `names` are asked about take after take, so the last answer is kept."""
        if self._answer[0] is not names:
            self._answer = names, {name for name in self.files if name not in names}
        return self._answer[1]


class Lister:
    """For a folder in which nothing has changed it gives the same object, which is quick to recognise."""

    def __init__(self) -> None:
        self._last: dict[str, Contents] = {}

    def list(self, folder: str) -> Contents:
        entries = _entries(folder)
        # Bytes compare far quicker than tuples that are scattered over memory. Version 2 has no references.
        packed = marshal.dumps(entries, 2)
        if folder not in self._last or self._last[folder].packed != packed:
            self._last[folder] = Contents(entries, packed)
        return self._last[folder]


def has_more_than(folder: str, most: int) -> bool:
    """Whether it has so many entries, without reading a longer list to its end."""
    with suppress(OSError), os.scandir(folder) as entries:
        return any(count > most for count, _ in enumerate(entries, 1))
    return False


def status_of(path: str) -> Fingerprint:
    """Empty for a path that cannot be reached."""
    with suppress(OSError):
        return fingerprint(os.lstat(path))
    return ()


def _entries(folder: str) -> Listing:
    entries: Listing = {}
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        for name in os.listdir(descriptor):
            try:
                entries[name] = fingerprint(os.lstat(name, dir_fd=descriptor))
            except FileNotFoundError:
                continue
    finally:
        os.close(descriptor)
    return entries
