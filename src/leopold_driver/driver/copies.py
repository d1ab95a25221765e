"""A job's private copy of the workspace, which the kernel shows to the job at the workspace's own path.

So an editable install, a virtual environment's scripts and every absolute path lead to the copy's code.
"""

import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from leopold_driver.driver.guard import Guard
from leopold_driver.driver.ignored import Loan
from leopold_driver.driver.ledger import Ledger
from leopold_driver.driver.workspace.snapshots import SnapshotError
from leopold_driver.files import remove_tree
from leopold_driver.gate.lock.kernel import Mount, with_copy, wrapper


class Copy:
    """It holds a snapshot's files. Of what git ignores, dependencies are shared and the rest is its own."""

    def __init__(self, ledger: Ledger, guard: Guard, name: str) -> None:
        self.name = name
        self.folder = ledger.folder.copies / name
        self._ledger = ledger
        self._guard = guard
        self._workspace = ledger.brief.workspace
        self._shown: str | None = None
        self._loan = Loan(0.0)
        self.shared: list[Path] = []
        self.mounts: list[Mount] = []
        self.folder.mkdir(parents=True, exist_ok=True)
        self.confinement = guard.confinement
        self._mount()
        # After a crash the kernel layer may be gone, and the copy must still be readable.
        self.snapshots = ledger.snapshots.of_copy(self.folder, self.confinement.wrapper)

    def show(self, tree: str) -> None:
        """Hold this snapshot, with no trace of the last item."""
        self._loan = Loan(time.time())
        current = self.snapshots.take(self._shown or tree)
        for path in self.snapshots.left_out | self.snapshots.empty_folders.difference(self._mount_points):
            remove_tree(self.folder / path)
        self.move(current, tree)
        around = self.snapshots.surroundings(tree)
        for path in around.empty_folders:
            (self.folder / path).mkdir(parents=True, exist_ok=True)
        pairs = [(self._workspace / path, self.folder / path) for path in sorted(around.left_out)]
        self.shared = [source for source, target in pairs if self._loan.lend(source, target)]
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
        """Give the workspace what the job made that no snapshot holds, such as a first node_modules."""
        left = self.snapshots.left_out.difference(self._mount_points)
        for path in sorted(left):
            self._loan.hand_back(self.folder / path, self._workspace / path)
        # What has just been handed over is no change of anyone else's.
        self._loan.began = time.time()

    def make_empty_folders(self) -> None:
        for path in self.snapshots.empty_folders.difference(self._mount_points):
            with suppress(FileExistsError, NotADirectoryError):
                (self._workspace / path).mkdir(parents=True, exist_ok=True)

    @property
    def _mount_points(self) -> set[str]:
        inside = (mount.target for mount in self.mounts if self._workspace in mount.target.parents)
        return {target.relative_to(self._workspace).as_posix() for target in inside}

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
