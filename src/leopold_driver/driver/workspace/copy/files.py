"""A copy's files: a snapshot's, the brief's, and what snapshots leave out. Every method blocks."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from leopold_driver.brief import Brief
from leopold_driver.driver.journal.folder import StateFolder
from leopold_driver.driver.workspace.copy.layout import Layout
from leopold_driver.driver.workspace.copy.left_out import LeftOutFiles
from leopold_driver.driver.workspace.copy.neighbours import Neighbours, made_by_set_up
from leopold_driver.driver.workspace.copy.stamps import Stamp
from leopold_driver.driver.workspace.snapshots import LeftOut, Snapshots
from leopold_driver.driver.workspace.snapshots.progress import OnProgress
from leopold_driver.driver.workspace.sources import is_wanted
from leopold_driver.files import naming, remove_tree


class Copy:
    """`original` takes the checkout's snapshots."""

    def __init__(
        self, layout: Layout, brief: Brief, state: StateFolder, original: Snapshots, *, mounted: bool
    ) -> None:
        self.layout = layout
        self.snapshots = layout.snapshots(brief, original.store)
        self._brief = brief
        self._original = original
        self._prefix = layout.workspace.relative_to(layout.root)
        self.left_out = LeftOutFiles(
            layout.checkout_root, layout.root, mounted=mounted, wanted=self._is_wanted
        )
        self._neighbours: Neighbours | None = None
        if layout.workspace != layout.root:
            self._neighbours = Neighbours(layout, brief, state, original.store)
        # The snapshot that it last held, and whether a process may have changed the files since.
        self._held: str | None = None
        self._touched = False
        self._set_up_stamps: list[Stamp] = []
        self._set_up_folders: frozenset[str] = frozenset()
        # Those that were there before the item.
        self._empty_folders: frozenset[str] = frozenset()

    def hold(self, tree: str, on_progress: OnProgress | None = None) -> None:
        """Hold this snapshot. Only what differs is touched."""
        if self._held and self._touched:
            self.take(self._held)
        around = self._neighbours.look() if self._neighbours else {}
        self.left_out.lend({**around, **self._from_root(self._original.left_out)})
        # What stands in for a mounted file is empty, and must never be taken for an item's work.
        mounted = [*self.left_out.shared, *self.left_out.read_only]
        self.snapshots.pin({*self.layout.set_up_paths, *_below(self._brief.workspace, mounted)})
        self.snapshots.restore(self._held, tree, on_progress=on_progress)
        self._held = tree
        if self._neighbours:
            self._neighbours.follow_checkout(_below(self.layout.checkout_root, mounted))
        self._copy_brief()

    def begin_item(self, base: str) -> None:
        """Remove the empty folders that earlier items left, so that this one's can be told."""
        self._empty_folders = self.snapshots.surroundings(base).empty_folders | self._set_up_folders
        for path in self.snapshots.empty_folders - self._empty_folders:
            with suppress(OSError):
                (self.layout.workspace / path).rmdir()
        self._set_up_stamps = [Stamp(self.layout.workspace / path) for path in self.layout.set_up_paths]
        self.touch()

    def set_up_has_changed(self) -> bool:
        """Whether the item has changed what the setup commands made, which no snapshot can put back."""
        return any(stamp.changed(thorough=True) for stamp in self._set_up_stamps)

    def touch(self) -> None:
        """A process is about to work here."""
        self._touched = True

    def take(self, since: str) -> str:
        """Call it only while no process works here."""
        self._held = self.snapshots.take(since)
        self._touched = False
        return self._held

    def adopt_set_up(self, tree: str) -> None:
        """Keep what the setup commands made, and undo their edits to the project's own files."""
        made = made_by_set_up(self.snapshots.changes(tree, self.take(tree)))
        made |= {path for path, why in self.snapshots.left_out.items() if why is LeftOut.TOO_BIG}
        self._set_up_folders = self.snapshots.empty_folders
        self.layout = self.layout.with_set_up(frozenset(made))
        if self._neighbours:
            self._neighbours.adopt_set_up()
        self.left_out.adopt(self._left_out_here())
        self.hold(tree)

    def hand_over(self, keep: Path) -> list[str]:
        """Give the checkout what the landed item made that no snapshot holds."""
        for path in self.snapshots.empty_folders - self._empty_folders:
            with suppress(FileExistsError, NotADirectoryError):
                (self._brief.workspace / path).mkdir(parents=True, exist_ok=True)
        return self.left_out.hand_over(self._left_out_here(), keep)

    def discard(self) -> None:
        self.left_out.discard(self._left_out_here())

    def put_back_outside(self) -> list[str]:
        return self._neighbours.put_back() if self._neighbours else []

    def _left_out_here(self) -> dict[str, LeftOut]:
        around = self._neighbours.left_out if self._neighbours else {}
        return {**around, **self._from_root(self.snapshots.left_out)}

    def _from_root(self, left_out: Mapping[str, LeftOut]) -> dict[str, LeftOut]:
        return {(self._prefix / path).as_posix(): why for path, why in left_out.items()}

    def _is_wanted(self, path: str) -> bool:
        if not Path(path).is_relative_to(self._prefix):
            return False
        return is_wanted(self._brief, Path(path).relative_to(self._prefix).as_posix())

    def _copy_brief(self) -> None:
        """Each is written in place, so that its read-only mount goes on showing it."""
        for original, copy in self.layout.brief_files(self._brief).items():
            if copy.is_symlink() or not original.exists():
                remove_tree(copy)
            with suppress(FileNotFoundError), naming(copy):
                content = original.read_bytes()
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy.write_bytes(content)


def _below(folder: Path, paths: Iterable[Path]) -> list[str]:
    return [path.relative_to(folder).as_posix() for path in paths if path.is_relative_to(folder)]
