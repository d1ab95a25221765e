"""Snapshots of a folder: how files reach a copy and come back, with no write to the user's .git."""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from leopold_driver.driver.workspace.snapshots import combine, compare
from leopold_driver.driver.workspace.snapshots.capture import Camera
from leopold_driver.driver.workspace.snapshots.compare import FileChange
from leopold_driver.driver.workspace.snapshots.entries import (
    EMPTY,
    LINK,
    MAX_FILE_BYTES,
    Entry,
    SnapshotError,
    blob_id,
    differing,
)
from leopold_driver.driver.workspace.snapshots.left_out import LeftOut
from leopold_driver.driver.workspace.snapshots.move import Move
from leopold_driver.driver.workspace.snapshots.progress import OnProgress, Tally
from leopold_driver.driver.workspace.snapshots.refill import refill
from leopold_driver.driver.workspace.snapshots.restore import Restore, discard_drafts
from leopold_driver.driver.workspace.snapshots.rules import Rules
from leopold_driver.driver.workspace.snapshots.shorten import shorten
from leopold_driver.driver.workspace.snapshots.store import FILES, IGNORED, Store
from leopold_driver.driver.workspace.snapshots.surroundings import Surroundings
from leopold_driver.driver.workspace.snapshots.writer import Writer, writing

__all__ = [
    "MAX_FILE_BYTES",
    "Entry",
    "FileChange",
    "LeftOut",
    "Merged",
    "SnapshotError",
    "Snapshots",
    "Store",
    "Surroundings",
]


@dataclass(frozen=True)
class Merged:
    """In `tree`, each path in conflict is as it was in ours. An ignored one is only in the second list."""

    tree: str
    conflicts: tuple[str, ...]
    ignored_conflicts: tuple[str, ...] = ()


class Snapshots:
    """Paths are POSIX strings relative to the workspace. Two ids are equal exactly when their entries are.

    Any thread may call any method. Comparing and reading write nothing, so any process may do those.
    Keep one instance for a folder: its first `take` reads every file, and later ones only what changed.

    A `private` folder is a copy that nobody else writes to during a restore. Git looks for its repository no
    higher than `ceiling`, which for a copy is by default the copy itself. Ignored files that match `include`,
    the lines of a gitignore file, are held even in a cache or past the limits on folders.
    `redact` is applied to what `diff` shows, and to nothing else.
    """

    def __init__(
        self,
        workspace: Path,
        store: Path | Store,
        exclude: Sequence[Path] = (),
        *,
        private: bool = False,
        include: Sequence[str] = (),
        ceiling: Path | None = None,
        redact: Callable[[str], str] = str,
    ) -> None:
        self._redact = redact
        self.store = store if isinstance(store, Store) else Store(store)
        self.folder = workspace.resolve()
        self._private = private
        self.excluded = _inside(self.folder, [self.store.folder, *exclude])
        self._pinned: set[str] = set()
        if private and ceiling is None:
            ceiling = workspace
        rules = Rules(self.folder, "", self.store.folder, ceiling and ceiling.resolve())
        self._camera = Camera(rules, self.store, include, private=private)
        self._lock = threading.Lock()

    @property
    def left_out(self) -> Mapping[str, LeftOut]:
        """What the last `take` met and did not read, and why."""
        return self._camera.left_out

    @property
    def empty_folders(self) -> frozenset[str]:
        """Those that the last `take` saw."""
        return self._camera.empty_folders

    def surroundings(self, tree: str) -> Surroundings:
        return self.store.surroundings(tree)

    def pin(self, paths: Iterable[str]) -> None:
        """Until the next call, neither read nor restore these. A `take` has them as its `since` does."""
        with self._lock:
            self._pinned = set(paths)

    def take(self, since: str | None = None, *, on_progress: OnProgress | None = None) -> str:
        """What `since` held stays in, ignored or not as it was, and what it left out stays out."""
        with self._writing("take a snapshot of"):
            return self._camera.take(since, self.excluded, self._pinned, on_progress)

    def changes(self, a: str, b: str) -> list[FileChange]:
        self.store.require(a, b)
        return [] if a == b else compare.changes(self.store, a, b)

    def ignored_changes(self, a: str, b: str) -> list[str]:
        """The ignored paths that differ. No file is read."""
        old, new = self.store.entries(a), self.store.entries(b)
        return [path for path in differing(old, new) if (new.get(path) or old[path]).ignored]

    def diff(self, a: str, b: str, paths: Iterable[str] | None = None, *, limit: int) -> str:
        """For reading: valid UTF-8 of at most `limit` bytes, with a note at each cut and no ignored file."""
        self.store.require(a, b)
        with closing(compare.patch(self.store, a, b, paths, binary=False)) as pieces:
            return self._redact(shorten(pieces, limit))

    def patch(self, a: str, b: str) -> Iterator[bytes]:
        """For `git apply`, in small pieces, with no ignored file."""
        self.store.require(a, b)
        return compare.patch(self.store, a, b, None, binary=True)

    def paths(self, tree: str) -> list[str]:
        """Those that git does not ignore."""
        return [path for path, entry in self.store.entries(tree).items() if not entry.ignored]

    def links(self, tree: str) -> list[str]:
        return [path for path, entry in self.store.entries(tree).items() if entry.mode == LINK]

    def read(self, tree: str, path: str) -> bytes | None:
        """A file's bytes or a symlink's target."""
        self.store.require(tree)
        return None if ".." in path.split("/") else self.store.read(tree, FILES + path, IGNORED + path)

    def overlay(self, tree: str, source: str, paths: Iterable[str]) -> str:
        """`tree`, with these paths as they are in `source`. One that is absent there is removed."""
        with self._writing("combine snapshots of"):
            entries = combine.overlay(self.store.entries(tree), self.store.entries(source), set(paths))
            with writing(self.store) as writer:
                result = writer.add_tree(entries, tree)
            return self._derived(result, tree)

    def filled(self, tree: str, paths: Iterable[str], content: bytes) -> str:
        """`tree`, with this content in each of `paths` that is a regular file there."""
        with self._writing("combine snapshots of"):
            old, blob = self.store.entries(tree), blob_id(content)
            files = [path for path in paths if path in old and old[path].mode != LINK]
            entries = old.changed({path: old[path]._replace(blob=blob) for path in files})
            with writing(self.store) as writer:
                writer.add_blob(content)
                result = writer.add_tree(entries, tree)
            return self._derived(result, tree)

    def merge(self, base: str, ours: str, theirs: str) -> Merged:
        """`ours`, with the change from `base` to `theirs`."""
        with self._writing("merge snapshots of"):
            old, mine = self.store.entries(base), self.store.entries(ours)
            other = combine.with_unseen(self.store.entries(theirs), self.store.surroundings(theirs), old)
            with writing(self.store) as writer:
                entries, conflicts = combine.merge(old, mine, other, partial(self._merge_blobs, writer))
                result = writer.add_tree(entries, theirs if base == ours else ours)
            ignored = {path for path in conflicts if combine.is_ignored_conflict(path, old, mine, other)}
            others = tuple(path for path in conflicts if path not in ignored)
            return Merged(self._derived(result, ours), others, tuple(sorted(ignored)))

    def restore(
        self, current: str | None, target: str, *, on_progress: OnProgress | None = None
    ) -> tuple[str, ...]:
        """Move to `target`. Returns the paths left alone, which were not as in `current`.

        None stands for an empty folder. In a private one, nothing is left alone.
        """
        with self._writing("restore"):
            old = EMPTY if current is None else self.store.entries(current)
            new = self.store.entries(target)
            # What the last take could not read counted as unchanged, and is not.
            stale = old.under(self.left_out) if self._private else {}
            untouched = self.excluded | self._pinned
            move = Move(self.folder, old, new, self.store.surroundings(target), untouched, stale)
            tally = Tally(len(move.paths), on_progress)
            if self._private:
                self._camera.restored(target, refill(move, self.store, tally))
                return ()
            self._camera.restored(target, {})
            with self.store.blobs() as fetch:
                return Restore(move, fetch, tally).run()

    def abandon_restore(self, current: str, target: str) -> None:
        """Clear up after a restore that was killed."""
        discard_drafts(self.folder, differing(self.store.entries(current), self.store.entries(target)))

    def _merge_blobs(self, writer: Writer, *blobs: str) -> str | None:
        with self.store.contents(blobs) as contents:
            content = combine.merge_text(*contents)
        if content is None:
            return None
        writer.add_blob(content)
        return blob_id(content)

    def _derived(self, tree: str, origin: str) -> str:
        self.store.keep_surroundings(tree, self.store.surroundings(origin), replace=False)
        return tree

    @contextmanager
    def _writing(self, action: str) -> Iterator[None]:
        with self._lock:
            try:
                yield
            except OSError as error:
                raise SnapshotError(f"could not {action} {self.folder}: {error}") from error


def _inside(workspace: Path, paths: Iterable[Path]) -> set[str]:
    """Those of `paths` that lie in the workspace. A symlink stands for itself and for what it points to."""
    forms = (form for path in paths for form in (path.parent.resolve() / path.name, path.resolve()))
    return {form.relative_to(workspace).as_posix() for form in forms if workspace in form.parents}
