"""A copy's files: a snapshot's, the brief's, and what snapshots leave out. Every method blocks."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from leopold_driver.artifacts import is_built
from leopold_driver.brief import Brief
from leopold_driver.driver.journal.folder import StateFolder
from leopold_driver.driver.workspace.copy.layout import Layout
from leopold_driver.driver.workspace.copy.left_out import LeftOutFiles
from leopold_driver.driver.workspace.copy.links import repoint_links
from leopold_driver.driver.workspace.copy.neighbours import Neighbours, made_by_set_up
from leopold_driver.driver.workspace.copy.stamps import Stamp
from leopold_driver.driver.workspace.snapshots import LeftOut, Snapshots
from leopold_driver.driver.workspace.snapshots.progress import OnProgress
from leopold_driver.driver.workspace.sources import is_wanted
from leopold_driver.files import naming, remove_tree


class Copy:
    """`original` takes the checkout's snapshots. `look_around` gives the rest of a monorepo's files."""

    def __init__(
        self,
        layout: Layout,
        brief: Brief,
        state: StateFolder,
        original: Snapshots,
        *,
        mounted: bool,
        look_around: Callable[[Snapshots], str] = Snapshots.take,
    ) -> None:
        self.layout = layout
        self.snapshots = layout.snapshots(brief, original.store)
        self._brief = brief
        self._mounted = mounted
        self._links: list[str] = []
        self._stand_ins: list[str] = []
        self._original = original
        self._prefix = layout.workspace.relative_to(layout.root)
        self.left_out = LeftOutFiles(
            layout.checkout_root, layout.root, mounted=mounted, wanted=self._is_wanted
        )
        self._neighbours: Neighbours | None = None
        if layout.workspace != layout.root:
            self._neighbours = Neighbours(layout, brief, state, original.store, look_around)
        # The snapshot that it last held, and whether a process may have changed the files since.
        self._held: str | None = None
        self._touched = False
        self._set_up_stamps: dict[str, Stamp] = {}
        self._set_up_folders: frozenset[str] = frozenset()
        # Those that were there before the item.
        self._empty_folders: frozenset[str] = frozenset()

    def hold(self, tree: str, on_progress: OnProgress | None = None) -> None:
        """Hold this snapshot. Only what differs is touched."""
        if self._held and self._touched:
            self.take(self._held)
        around = self._neighbours.look() if self._neighbours else {}
        links = self.snapshots.links(tree)
        borrowed = self._borrowed_packages(links)
        in_workspace = {**self._original.left_out, **dict.fromkeys(borrowed, LeftOut.DEPENDENCIES)}
        self.left_out.lend({**around, **self._from_root(in_workspace)})
        # What stands in for a mounted file is empty, and must never be taken for an item's work.
        mounted = self.left_out.read_only
        self._stand_ins = [*borrowed, *_below(self._brief.workspace, mounted)]
        self._pin()
        with self._links_as_in_checkout():
            self.snapshots.restore(self._held, tree, on_progress=on_progress)
            if not self._mounted:
                self._links = links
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
        self._set_up_stamps = {path: Stamp(self.layout.workspace / path) for path in self.layout.set_up_paths}
        self.touch()

    def changed_set_up(self) -> list[str]:
        """What the setup commands wrote and the item has changed since. No snapshot can put it back."""
        return sorted(path for path, stamp in self._set_up_stamps.items() if stamp.changed(thorough=True))

    def touch(self) -> None:
        """A process is about to work here."""
        self._touched = True

    def take(self, since: str) -> str:
        """Call it only while no process works here."""
        self._release_changed_set_up(since)
        with self._links_as_in_checkout():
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

    def keep_for_later_items(self, keep: Path) -> list[str]:
        return self.left_out.hold_back(self._left_out_here(), keep)

    def discard(self) -> None:
        self.left_out.discard(self._left_out_here())

    def put_back_outside(self) -> list[str]:
        return self._neighbours.put_back() if self._neighbours else []

    def made_outside_snapshots(self) -> list[str]:
        return self.left_out.to_hand_over(self._left_out_here())

    def _release_changed_set_up(self, since: str) -> None:
        """A new file of the setup's that the item goes on to change, such as a lock file, is its work."""
        changed = [path for path in self.changed_set_up() if path in self.layout.set_up_paths]
        released = {
            path for path in changed if not is_built(path) and self.snapshots.read(since, path) is None
        }
        if released:
            self.layout = self.layout.with_set_up(self.layout.set_up_paths - released)
            self._pin()

    def _borrowed_packages(self, links: Iterable[str]) -> list[str]:
        """A link to another checkout's node_modules would load that checkout's workspace packages."""
        named = [path for path in links if Path(path).name == "node_modules"]
        targets = {path: (self._brief.workspace / path).resolve() for path in named}
        root = self.layout.checkout_root
        return [
            path for path, target in targets.items() if target.is_dir() and not target.is_relative_to(root)
        ]

    def _pin(self) -> None:
        self.snapshots.pin({*self.layout.set_up_paths, *self._stand_ins})

    @contextmanager
    def _links_as_in_checkout(self) -> Iterator[None]:
        layout = self.layout
        repoint_links(layout.workspace, self._links, layout.root, layout.checkout_root)
        try:
            yield
        finally:
            repoint_links(layout.workspace, self._links, layout.checkout_root, layout.root)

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
                if copy.is_file() and copy.read_bytes() == content:
                    continue
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy.write_bytes(content)


def _below(folder: Path, paths: Iterable[Path]) -> list[str]:
    return [path.relative_to(folder).as_posix() for path in paths if path.is_relative_to(folder)]
