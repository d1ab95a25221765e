"""How much disk some files take."""

import os
import stat
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

_BLOCK_BYTES = 512


def size_of(paths: Iterable[Path]) -> int:
    """What removing these would free. A hard-linked file counts once, and only if all its names are here."""
    total = 0
    names: Counter[tuple[int, int]] = Counter()
    waiting = [str(path) for path in paths]
    while waiting:
        path = waiting.pop()
        # A live run's files come and go.
        with suppress(OSError):
            found = os.lstat(path)
            if stat.S_ISDIR(found.st_mode):
                total += found.st_blocks * _BLOCK_BYTES
                with os.scandir(path) as entries:
                    waiting += [entry.path for entry in entries]
                continue
            names[found.st_dev, found.st_ino] += 1
            if names[found.st_dev, found.st_ino] == found.st_nlink:
                total += found.st_blocks * _BLOCK_BYTES
    return total
