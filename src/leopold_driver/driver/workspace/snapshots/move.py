"""What a restore has to do, whether in the owner's folder or in a copy."""

import os
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from leopold_driver.artifacts import is_built
from leopold_driver.driver.workspace.snapshots.entries import Tree, differing, folders_of, within
from leopold_driver.driver.workspace.snapshots.surroundings import Surroundings

OPEN_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW

# The year 2000: older than any source, and not too old for a zip file.
_LONG_AGO = 946_684_800


@dataclass(frozen=True)
class Move:
    """`surroundings` are the target's. `stale` paths are written even where the two trees agree."""

    workspace: Path
    current: Tree
    target: Tree
    surroundings: Surroundings
    untouched: Collection[str]
    stale: Collection[str] = ()

    @cached_property
    def paths(self) -> list[str]:
        paths = differing(self.current, self.target)
        if self.stale:
            paths = sorted({*paths, *self.stale})
        spared = {*self.current.under(self.untouched), *self.target.under(self.untouched)}
        return [path for path in paths if path not in spared]

    @cached_property
    def writes(self) -> list[str]:
        return [path for path in self.paths if path in self.target]

    @cached_property
    def removals(self) -> list[str]:
        return sorted(set(self.paths).difference(self.writes))

    @cached_property
    def empty_folders(self) -> list[str]:
        """The target's. A merge may have put a file in the place of one."""
        return [
            folder
            for folder in sorted(self.surroundings.empty_folders)
            if not within(folder, self.target) and not within(folder, self.untouched)
        ]

    @cached_property
    def wanted_folders(self) -> set[str]:
        return self.target.all_folders | folders_of(f"{folder}/" for folder in self.empty_folders)

    @property
    def emptied_folders(self) -> list[str]:
        """Those that the removals may leave empty, innermost first."""
        if not self.removals:
            return []
        return sorted(folders_of(self.removals) - self.wanted_folders, reverse=True)

    def folder_mode(self, folder: str) -> int:
        return self.surroundings.folder_modes.get(folder, 0o755) | 0o700

    def fill(self, descriptor: int, path: str, content: bytes) -> None:
        """Make a new, empty file what the target has at `path`."""
        entry = self.target[path]
        written = 0
        while written < len(content):
            written += os.write(descriptor, memoryview(content)[written:])
        os.fchmod(descriptor, entry.mode)
        # It was built from other sources, and must not pass for a build of those beside it.
        if entry.ignored and is_built(path):
            os.utime(descriptor, (_LONG_AGO, _LONG_AGO))
