"""What a snapshot says about a path, and what the disk says."""

import errno
import hashlib
import os
import stat
from collections.abc import Callable, Collection, Container, Iterable, Iterator, Mapping
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple

from leopold_driver.errors import LeopoldError

MAX_FILE_BYTES = 100_000_000
DRAFT_SUFFIX = ".leopold-draft"
LINK = stat.S_IFLNK
_LONGEST_READ = 65_536
_DATABASE_ENDINGS = ("-wal", "-shm", "-journal")


class SnapshotError(LeopoldError):
    """A snapshot could not be taken, found or restored."""


class Entry(NamedTuple):
    """A file or a symlink. `mode` is `LINK`, or a file's permission bits."""

    mode: int
    blob: str
    ignored: bool = False


Entries = Mapping[str, Entry]
Fingerprint = tuple[int, ...]

# Changes whenever the file does: a program can put mtime back, but not ctime.
fingerprint: Callable[[os.stat_result], Fingerprint] = attrgetter(
    "st_ctime_ns", "st_mtime_ns", "st_size", "st_ino", "st_mode"
)
CTIME, SIZE, MODE = 0, 2, 4


class Tree(Entries):
    """Entries, by folder and name. Trees share the folders that they agree on, so none is ever changed.

    Comparing or deriving one costs a step for each folder, not for each file.
    """

    def __init__(self, folders: Mapping[str, Mapping[str, Entry]]) -> None:
        self.folders = {folder: names for folder, names in folders.items() if names}

    @staticmethod
    def of(entries: Entries) -> "Tree":
        if isinstance(entries, Tree):
            return entries
        return EMPTY.changed(entries)

    def __getitem__(self, path: str) -> Entry:
        folder, _, name = path.rpartition("/")
        return self.folders[folder][name]

    def __contains__(self, path: object) -> bool:
        folder, _, name = str(path).rpartition("/")
        return name in self.folders.get(folder, ())

    def __iter__(self) -> Iterator[str]:
        return (join(folder, name) for folder, names in self.folders.items() for name in names)

    def __len__(self) -> int:
        return sum(map(len, self.folders.values()))

    @cached_property
    def all_folders(self) -> set[str]:
        """Every folder with an entry somewhere below it, without the workspace itself."""
        return folders_of(f"{folder}/" for folder in self.folders)

    @cached_property
    def ignored_names(self) -> Mapping[str, set[str]]:
        return {
            folder: {name for name, entry in names.items() if entry.ignored}
            for folder, names in self.folders.items()
            if any(map(attrgetter("ignored"), names.values()))
        }

    def under(self, places: Collection[str]) -> dict[str, Entry]:
        """The entries at or below these paths."""
        found = {path: self[path] for path in places if path in self}
        if self.all_folders.isdisjoint(places):
            return found
        for folder, names in self.folders.items():
            if within(folder, places):
                found.update((join(folder, name), entry) for name, entry in names.items())
        return found

    def changed(self, edits: Mapping[str, Entry | None]) -> "Tree":
        """A tree with these entries in place of its own. None removes one."""
        edited: dict[str, dict[str, Entry]] = {}
        for path, entry in edits.items():
            folder, _, name = path.rpartition("/")
            if folder not in edited:
                edited[folder] = dict(self.folders.get(folder, {}))
            if entry:
                edited[folder][name] = entry
            else:
                edited[folder].pop(name, None)
        return Tree({**self.folders, **edited})

    def differences(self, other: "Tree") -> Iterator[tuple[str, Entry | None, Entry | None]]:
        """Each path whose entries are unequal, if only in `ignored`, with this tree's and the other's."""
        for folder in sorted(self.folders.keys() | other.folders.keys()):
            old, new = self.folders.get(folder, {}), other.folders.get(folder, {})
            if old is new or old == new:
                continue
            for name in sorted(old.keys() | new.keys()):
                if old.get(name) != new.get(name):
                    yield join(folder, name), old.get(name), new.get(name)


EMPTY = Tree({})


def same(a: Entry | None, b: Entry | None) -> bool:
    """Whether they are the same on disk, where being ignored makes no difference."""
    if a is None or b is None:
        return a is b
    return a.blob == b.blob and a.mode == b.mode


def unwritable(path: object, error: OSError) -> SnapshotError:
    """An error from writing to an open file names no path, and a full disk is no use without one."""
    remedy = "; free some space there" if error.errno in (errno.ENOSPC, errno.EDQUOT) else ""
    return SnapshotError(f"could not write {path}: {error.strerror}{remedy}")


def blob_id(content: bytes) -> str:
    digest = hashlib.sha1(b"blob %d\0" % len(content), usedforsecurity=False)
    digest.update(content)
    return digest.hexdigest()


def read_entry(path: str, status: os.stat_result, folder: int | None = None) -> tuple[Entry, bytes]:
    """The entry for what `status` describes, and its bytes. Raises `OSError` if no snapshot can hold it."""
    if stat.S_ISLNK(status.st_mode):
        content = os.fsencode(os.readlink(path, dir_fd=folder))
        return Entry(LINK, blob_id(content)), content
    if not stat.S_ISREG(status.st_mode):
        raise OSError(errno.EINVAL, "not a regular file", path)
    if status.st_size > MAX_FILE_BYTES:
        raise OSError(errno.EFBIG, "too large for a snapshot", path)
    # The flags matter if a link or a FIFO has taken the file's place since `status`.
    descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
    try:
        pieces = [os.read(descriptor, status.st_size + 1)]
        while pieces[-1]:
            pieces.append(os.read(descriptor, _LONGEST_READ))
    finally:
        os.close(descriptor)
    content = b"".join(pieces[:-1])
    return Entry(stat.S_IMODE(status.st_mode), blob_id(content)), content


def differing(a: Entries, b: Entries) -> list[str]:
    """The paths that are not the `same`."""
    return sorted(path for path, old, new in Tree.of(a).differences(Tree.of(b)) if not same(old, new))


def database_files(path: str) -> list[str]:
    """The files that make one SQLite database with this one, if it is part of any. The main one is first."""
    main = next((path.removesuffix(end) for end in _DATABASE_ENDINGS if path.endswith(end)), path)
    return [main, *(main + end for end in _DATABASE_ENDINGS)]


def join(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name


def by_folder(paths: Iterable[str]) -> Mapping[str, set[str]]:
    names: dict[str, set[str]] = {}
    for path in paths:
        folder, _, name = path.rpartition("/")
        names.setdefault(folder, set()).add(name)
    return names


def parents(path: str) -> Iterator[str]:
    """The folders above `path`, nearest first, without the workspace itself."""
    while path := path.rpartition("/")[0]:
        yield path


def folders_of(paths: Iterable[str]) -> set[str]:
    nearest = {path.rpartition("/")[0] for path in paths} - {""}
    return nearest.union(*map(parents, nearest))


def within(path: str, places: Container[str]) -> bool:
    return path in places or any(parent in places for parent in parents(path))
