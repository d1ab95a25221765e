"""A job's private copy of the workspace, which the kernel shows to the job at the workspace's own path.

So an editable install, a virtual environment's scripts and every absolute path lead to the copy's code.
"""

import os
import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from leopold_driver.driver.guard import Guard
from leopold_driver.driver.ledger import Ledger
from leopold_driver.driver.snapshots import MAX_FILE_BYTES, SnapshotError
from leopold_driver.files import remove_tree
from leopold_driver.gate.lock.kernel import Mount, with_copy, wrapper

# Shared, these would let one job's check run what another job's code produced.
_CACHES = frozenset({"__pycache__", ".hypothesis", ".turbo", ".tox", ".nox", ".nyc_output", "htmlcov"})
_OUTPUTS = frozenset(
    {"build", "_build", ".build", "dist", "out", "target", "bin", "obj", "lib", "coverage", ".next", ".nuxt"}
    | {".output", ".svelte-kit", "zig-out", "generated", "site", "_site"}
)
_MOST_COPIED_BYTES = 200 << 20


class Copy:
    """It holds a snapshot's files. Of what git ignores, dependencies are shared and the rest is its own."""

    def __init__(self, ledger: Ledger, guard: Guard, name: str) -> None:
        self.name = name
        self.folder = ledger.folder.copies / name
        self._ledger = ledger
        self._guard = guard
        self._workspace = ledger.brief.workspace
        self._shown: str | None = None
        self.shared: list[Path] = []
        self.mounts: list[Mount] = []
        self.folder.mkdir(parents=True, exist_ok=True)
        self.confinement = guard.confinement
        self._mount()
        # After a crash the kernel layer may be gone, and the copy must still be readable.
        self.snapshots = ledger.snapshots.of_copy(self.folder, self.confinement.wrapper)

    def show(self, tree: str) -> None:
        """Hold this snapshot, with no trace of the last item."""
        current = self.snapshots.take(self._shown or tree)
        for path in self.snapshots.left_out:
            remove_tree(self.folder / path)
        self.move(current, tree)
        around = self.snapshots.surroundings(tree)
        for path in around.empty_folders:
            (self.folder / path).mkdir(parents=True, exist_ok=True)
        self.shared = [self._workspace / path for path in sorted(around.left_out) if self._provide(path)]
        self._mount()

    def move(self, current: str, tree: str) -> None:
        # Whatever is in the way is ignored, and only this copy's own.
        blocked = self.snapshots.restore(current, tree)
        for path in blocked:
            remove_tree(self.folder / path)
        if blocked and (blocked := self.snapshots.restore(self.snapshots.take(current), tree)):
            raise SnapshotError(f"could not write {blocked[0]} in a job's copy; drive with --jobs 1")
        self._shown = tree

    def hand_over(self) -> None:
        """Give the workspace the ignored things that it lacks, such as a first node_modules."""
        for path in self.snapshots.left_out:
            source, target = self.folder / path, self._workspace / path
            if not (_is_cache(source.name) or os.path.lexists(target)) and target.parent.is_dir():
                shutil.move(source, target)

    def _provide(self, path: str) -> bool:
        """Copy an ignored path in, or say that it is to be shared."""
        source, target = self._workspace / path, self.folder / path
        if _is_cache(source.name) or not os.path.lexists(source):
            return False
        target.parent.mkdir(parents=True, exist_ok=True)
        if source.is_symlink() or (source.is_file() and source.stat().st_size <= MAX_FILE_BYTES):
            if source.is_symlink() or os.access(source, os.R_OK):
                shutil.copy2(source, target, follow_symlinks=False)
            return False
        if source.is_dir() and source.name in _OUTPUTS:
            if all(total <= _MOST_COPIED_BYTES for total in _running_size(source)):
                shutil.copytree(source, target, symlinks=True)
            return False
        return True

    def _mount(self) -> None:
        if self._guard.lock.kernel:
            # The brief's files are in no snapshot, and the job must be able to read them.
            brief = [path for path in self._ledger.brief.files if path.is_file() and not path.is_symlink()]
            extra = [
                *(Mount(path, path, True) for path in self.shared),
                *(Mount(path, path) for path in brief),
            ]
            self.mounts = with_copy(self._guard.lock.mounts, self._workspace, self.folder, extra)
            self.confinement = replace(self._guard.confinement, wrapper=wrapper(self.mounts))


def _is_cache(name: str) -> bool:
    return name in _CACHES or name.endswith(("cache", ".pyc"))


def _running_size(folder: Path) -> Iterator[int]:
    total = 0
    for parent, _, names in os.walk(folder):
        total += sum(os.lstat(os.path.join(parent, name)).st_size for name in names)
        yield total
