"""Telling whether a large folder has changed, mostly without walking it."""

import os
import stat
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

# Merely using a dependency writes these.
_SCRATCH = frozenset({"__pycache__", ".cache", ".vite", ".vite-temp", ".vitest", ".tmp", ".DS_Store"})
# File times come from a coarse clock, so a time this recent may also be that of the next change.
_CLOCK_TICK_NS = 20_000_000

# No ctime: making a hard link changes it.
_Mark = tuple[int, int, int, int]


class Stamp:
    """A file or folder as it was. `watched` picks, by their path below it, the files that a glance sees."""

    def __init__(self, path: Path, watched: Callable[[str], bool] = lambda path: True) -> None:
        self._top = str(path)
        self._watched = watched
        self._contents, self._glance = self._read()

    def changed(self, *, thorough: bool = False) -> bool:
        """A glance sees every entry made, replaced or removed. Only `thorough` sees every write in place."""
        if not thorough and all(_mark(path) == mark for path, mark in self._glance.items()):
            return False
        contents, glance = self._read()
        if contents != self._contents:
            return True
        self._glance = glance
        return False

    def _read(self) -> tuple[int, dict[str, _Mark | None]]:
        recent = time.time_ns() - _CLOCK_TICK_NS
        contents = 0
        glance: dict[str, _Mark | None] = {self._top: None}
        waiting = [self._top]
        while waiting:
            path = waiting.pop()
            mark = _mark(path)
            if mark is None:
                continue
            is_folder = stat.S_ISDIR(mark[0])
            if is_folder or self._watched(path[len(self._top) + 1 :]):
                glance[path] = mark if mark[1] < recent else None
            if not is_folder:
                contents += hash((path, mark))
                continue
            with suppress(OSError):
                waiting += [f"{path}/{name}" for name in os.listdir(path) if name not in _SCRATCH]
        return contents, glance


def _mark(path: str) -> _Mark | None:
    try:
        status = os.lstat(path)
    except OSError:
        return None
    return status.st_mode, status.st_mtime_ns, status.st_size, status.st_ino
