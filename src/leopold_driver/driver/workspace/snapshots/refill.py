"""Restoring a private copy, where nothing is anyone else's and nothing has to outlive a power cut.

Whatever is in the way goes. Folders are opened one by one, so nothing is written through a symlink.
"""

import os
import shutil
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import groupby

from leopold_driver.driver.workspace.snapshots.entries import (
    CTIME,
    LINK,
    Fingerprint,
    fingerprint,
    join,
    unwritable,
)
from leopold_driver.driver.workspace.snapshots.move import OPEN_FOLDER, Move
from leopold_driver.driver.workspace.snapshots.progress import Tally
from leopold_driver.driver.workspace.snapshots.store import Store

_NEW_FILE = os.O_WRONLY | os.O_CREAT | os.O_EXCL
_LONGEST_TICK_MS = 20


def refill(move: Move, store: Store, tally: Tally) -> dict[str, Fingerprint]:
    """Returns the fingerprints of the written files that no later edit can share."""
    move.workspace.mkdir(parents=True, exist_ok=True)
    for path in move.removals:
        _remove(move, path)
        tally.add()
    for path in move.emptied_folders:
        folder, _, name = path.rpartition("/")
        with suppress(OSError), _opened(move, folder) as parent:
            os.rmdir(name, dir_fd=parent)
    written = _write_all(move, store, tally) if move.writes else {}
    for folder in move.empty_folders:
        with _naming(move, folder), _opened(move, folder, create=True):
            pass
    return _settled(move, written)


def _remove(move: Move, path: str) -> None:
    folder, _, name = path.rpartition("/")
    with (
        _naming(move, path),
        suppress(FileNotFoundError, NotADirectoryError),
        _opened(move, folder) as parent,
    ):
        is_folder = stat.S_ISDIR(os.lstat(name, dir_fd=parent).st_mode)
        if not (is_folder and path in move.wanted_folders):
            _clear(parent, name)


def _write_all(move: Move, store: Store, tally: Tally) -> dict[str, Fingerprint]:
    written = {}
    with store.contents([move.target[path].blob for path in move.writes]) as contents:
        for folder, paths in groupby(move.writes, key=lambda path: path.rpartition("/")[0]):
            with _naming(move, folder), _opened(move, folder, create=True) as parent:
                for path in paths:
                    content = next(contents)
                    try:
                        written[path] = fingerprint(_write(move, parent, path, content))
                    except OSError as error:
                        raise unwritable(move.workspace / path, error) from error
                    tally.add()
    return written


def _write(move: Move, parent: int, path: str, content: bytes) -> os.stat_result:
    name = path.rpartition("/")[2]
    if move.target[path].mode == LINK:
        with suppress(FileNotFoundError):
            _clear(parent, name)
        os.symlink(content, name, dir_fd=parent)
        return os.lstat(name, dir_fd=parent)
    try:
        descriptor = os.open(name, _NEW_FILE, 0o600, dir_fd=parent)
    except FileExistsError:
        _clear(parent, name)
        descriptor = os.open(name, _NEW_FILE, 0o600, dir_fd=parent)
    try:
        move.fill(descriptor, path, content)
        return os.fstat(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def _opened(move: Move, folder: str, *, create: bool = False) -> Iterator[int]:
    descriptor = os.open(move.workspace, OPEN_FOLDER)
    try:
        reached = ""
        for name in filter(None, folder.split("/")):
            reached = join(reached, name)
            if not _unlock_folder(descriptor, name):
                if not create:
                    raise NotADirectoryError
                with suppress(FileNotFoundError):
                    os.unlink(name, dir_fd=descriptor)
                os.mkdir(name, dir_fd=descriptor)
                os.chmod(name, move.folder_mode(reached), dir_fd=descriptor)
            outer, descriptor = descriptor, os.open(name, OPEN_FOLDER, dir_fd=descriptor)
            os.close(outer)
        yield descriptor
    finally:
        os.close(descriptor)


def _unlock_folder(parent: int, name: str) -> bool:
    """Whether there is a folder of this name. If so, it can now be listed and changed."""
    try:
        mode = os.lstat(name, dir_fd=parent).st_mode
    except FileNotFoundError:
        return False
    if stat.S_ISDIR(mode) and mode & stat.S_IRWXU != stat.S_IRWXU:
        os.chmod(name, stat.S_IMODE(mode) | stat.S_IRWXU, dir_fd=parent)
    return stat.S_ISDIR(mode)


def _clear(parent: int, name: str) -> None:
    if not _unlock_folder(parent, name):
        os.unlink(name, dir_fd=parent)
        return
    for _, folders, _, descriptor in os.fwalk(name, dir_fd=parent):
        for folder in folders:
            _unlock_folder(descriptor, folder)
    shutil.rmtree(name, dir_fd=parent)


@contextmanager
def _naming(move: Move, path: str) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise unwritable(move.workspace / path, error) from error


def _settled(move: Move, written: dict[str, Fingerprint]) -> dict[str, Fingerprint]:
    """An edit shows in a file's ctime once the disk's own clock has moved on, which takes a moment."""
    if not written:
        return {}
    newest = max(seen[CTIME] for seen in written.values())
    for _ in range(_LONGEST_TICK_MS):
        os.utime(move.workspace)
        now = move.workspace.stat().st_ctime_ns
        if now > newest:
            return written
        time.sleep(0.001)
    return {path: seen for path, seen in written.items() if seen[CTIME] < now}
