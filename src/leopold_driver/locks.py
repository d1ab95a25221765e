"""File locks between processes. The system lets go of one when its holder dies, so none goes stale."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from leopold_driver.errors import LeopoldError

_RETRY_SECONDS = 0.02


class Locked(LeopoldError):
    """Someone else held the lock for longer than the caller would wait."""

    def __init__(self, path: Path) -> None:
        super().__init__(f"{path}: another process has locked it. Try again when that one has ended.")
        self.path = path


def lock_file(path: Path, *, shared: bool = False, patience: float | None = 0) -> TextIO:
    """The file, open to read and append, and locked until it is closed, as a `with` does.

    It is made if need be. `Locked` is raised after `patience` seconds; with None, it waits for ever.
    """
    mode = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
    file = path.open("a+", encoding="utf-8", errors="replace")
    try:
        if not _take(file.fileno(), mode, patience):
            raise Locked(path)
    except BaseException:
        file.close()
        raise
    return file


def try_lock_file(path: Path) -> TextIO | None:
    """Like `lock_file`, with no wait and None for a file that someone else holds."""
    try:
        return lock_file(path)
    except Locked:
        return None


def is_locked(path: Path) -> bool:
    """Whether someone holds the file exclusively. Asking shares it briefly, so takers need patience."""
    try:
        with path.open("rb") as file:
            return not _take(file.fileno(), fcntl.LOCK_SH, patience=0)
    except (FileNotFoundError, NotADirectoryError):
        return False


@contextmanager
def lock_folder_of(path: Path) -> Iterator[None]:
    """One editor at a time, for a file that each edit replaces. The folder is made if need be."""
    folder = path.resolve().parent
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        _take(descriptor, fcntl.LOCK_EX, patience=None)
        yield
    finally:
        os.close(descriptor)


def _take(descriptor: int, mode: int, patience: float | None) -> bool:
    if patience is None:
        fcntl.flock(descriptor, mode)
        return True
    deadline = time.monotonic() + patience
    while True:
        try:
            fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
            return True
        except BlockingIOError:
            if time.monotonic() >= deadline:
                return False
        time.sleep(_RETRY_SECONDS)
