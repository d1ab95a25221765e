"""What a snapshot says about a path, and what the disk says."""

import errno
import hashlib
import os
import stat
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from operator import attrgetter
from typing import NamedTuple

from leopold_driver.errors import LeopoldError

MAX_FILE_BYTES = 100_000_000
DRAFT_SUFFIX = ".leopold-draft"
LINK = stat.S_IFLNK


class SnapshotError(LeopoldError):
    """A snapshot could not be taken, found or restored."""


class Entry(NamedTuple):
    """A file or a symlink. `mode` is `LINK`, or a file's permission bits."""

    mode: int
    blob: str


Entries = Mapping[str, Entry]
Fingerprint = tuple[int, ...]

# Changes whenever the file does: a program can put mtime back, but not ctime.
fingerprint: Callable[[os.stat_result], Fingerprint] = attrgetter(
    "st_ctime_ns", "st_mtime_ns", "st_size", "st_ino", "st_mode"
)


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
    with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder), "rb", 0) as file:
        content = file.read() or b""
    return Entry(stat.S_IMODE(status.st_mode), blob_id(content)), content


def differing(a: Entries, b: Entries) -> list[str]:
    if a == b:
        return []
    return sorted([path for path, entry in a.items() if b.get(path) != entry] + list(b.keys() - a.keys()))


def parents(path: str) -> Iterator[str]:
    """The folders above `path`, nearest first, without the workspace itself."""
    while path := path.rpartition("/")[0]:
        yield path


def folders_of(paths: Iterable[str]) -> set[str]:
    nearest = {path.rpartition("/")[0] for path in paths} - {""}
    return nearest.union(*map(parents, nearest))


def within(path: str, places: Container[str]) -> bool:
    return path in places or any(parent in places for parent in parents(path))
