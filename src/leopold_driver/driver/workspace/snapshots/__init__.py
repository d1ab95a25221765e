"""Snapshots of the workspace: each item's diff and undo, without a write to the user's .git."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from leopold_driver.driver.workspace.snapshots import combine, compare
from leopold_driver.driver.workspace.snapshots.capture import Camera
from leopold_driver.driver.workspace.snapshots.compare import Change
from leopold_driver.driver.workspace.snapshots.entries import MAX_FILE_BYTES, SnapshotError
from leopold_driver.driver.workspace.snapshots.restore import Restore
from leopold_driver.driver.workspace.snapshots.shorten import shorten
from leopold_driver.driver.workspace.snapshots.store import FILES, Store, Surroundings
from leopold_driver.driver.workspace.snapshots.walk import View

__all__ = ["MAX_FILE_BYTES", "Change", "Merged", "SnapshotError", "Snapshots"]


@dataclass(frozen=True)
class Merged:
    """In `tree`, each path in `conflicts` is as it was in ours."""

    tree: str
    conflicts: tuple[str, ...]


class Snapshots:
    """Paths are POSIX strings relative to the workspace. Two ids are equal exactly when their files are.

    Any thread may call any method. `changes`, `diff` and `read` write nothing, so any process may call those.
    Keep one instance for a run: its first `take` reads every file, and later ones only what changed.
    """

    def __init__(
        self, workspace: Path, store: Path, exclude: Sequence[Path] = (), view: View | None = None
    ) -> None:
        self._workspace = workspace.resolve()
        self._store = Store(store.resolve())
        self._excluded = _inside(self._workspace, [store, *exclude])
        self._camera = Camera(self._workspace, view or View(self._workspace), self._store, self._excluded)
        self._lock = threading.Lock()

    @property
    def skipped(self) -> tuple[str, ...]:
        """What the last `take` could not hold, because it is too large or unreadable."""
        return self._camera.skipped

    @property
    def left_out(self) -> frozenset[str]:
        """What the last `take` passed over, because it is ignored or could not be held."""
        return self._camera.left_out

    @property
    def empty_folders(self) -> frozenset[str]:
        """Those that the last `take` saw."""
        return self._camera.empty_folders

    def of_copy(self, folder: Path, wrapper: tuple[str, ...]) -> "Snapshots":
        """The same store, for a copy that `wrapper` shows at this workspace's path."""
        view = View(self._workspace, wrapper) if wrapper else None
        return Snapshots(folder, self._store.folder, [folder / path for path in self._excluded], view)

    def surroundings(self, tree: str) -> Surroundings:
        return self._store.surroundings(tree)

    def take(self, since: str | None = None) -> str:
        """What `since` held stays in and what it left out stays out, whatever the ignore rules now say."""
        with self._writing("take a snapshot of"):
            return self._camera.take(since)

    def changes(self, a: str, b: str) -> list[Change]:
        self._store.require(a, b)
        return compare.changes(self._store, a, b)

    def diff(
        self,
        a: str,
        b: str,
        paths: Iterable[str] | None = None,
        *,
        binary: bool = False,
        limit: int | None = None,
    ) -> str:
        """A patch for `git apply`, once encoded with `surrogateescape`.

        With `limit` it is for reading: valid UTF-8 of at most that many bytes, with a note at each cut.
        """
        self._store.require(a, b)
        with closing(compare.patch(self._store, a, b, paths, binary)) as pieces:
            if limit is None:
                return b"".join(pieces).decode(errors="surrogateescape")
            return shorten(pieces, limit)

    def read(self, tree: str, path: str) -> bytes | None:
        """A file's bytes or a symlink's target."""
        self._store.require(tree)
        return None if ".." in path.split("/") else self._store.read(tree, FILES + path)

    def overlay(self, tree: str, source: str, paths: Iterable[str]) -> str:
        """`tree`, with these paths as they are in `source`. One that is absent there is removed."""
        with self._writing("combine snapshots of"):
            entries = combine.overlay(self._store.entries(tree), self._store.entries(source), set(paths))
            with self._store.writer() as writer:
                result = writer.add_tree(entries, tree)
            self._store.keep_surroundings(result, self._store.surroundings(tree), replace=False)
            return result

    def merge(self, base: str, ours: str, theirs: str) -> Merged:
        """`ours`, with the change from `base` to `theirs`."""
        with self._writing("merge snapshots of"):
            old, mine, other = map(self._store.entries, (base, ours, theirs))
            with self._store.writer() as writer:
                entries, conflicts = combine.merge(
                    old, mine, other, partial(combine.merge_lines, self._store, writer)
                )
                result = writer.add_tree(entries, ours)
            self._store.keep_surroundings(result, self._store.surroundings(ours), replace=False)
            return Merged(result, tuple(conflicts))

    def restore(self, current: str, target: str) -> tuple[str, ...]:
        """Move to `target`. Returns the paths left alone, which were not as in `current`."""
        with self._writing("restore"):
            old, new = self._store.entries(current), self._store.entries(target)
            surroundings = self._store.surroundings(target)
            with self._store.blobs() as fetch:
                return Restore(self._workspace, old, new, surroundings, fetch).run(self._excluded)

    @contextmanager
    def _writing(self, action: str) -> Iterator[None]:
        with self._lock:
            try:
                yield
            except OSError as error:
                raise SnapshotError(f"could not {action} {self._workspace}: {error}") from error


def _inside(workspace: Path, paths: Iterable[Path]) -> frozenset[str]:
    """Those of `paths` that lie in the workspace. A symlink stands for itself and for what it points to."""
    forms = (form for path in paths for form in (path.parent.resolve() / path.name, path.resolve()))
    return frozenset(form.relative_to(workspace).as_posix() for form in forms if workspace in form.parents)
