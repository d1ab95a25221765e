"""The rest of a repository, when the workspace is a folder in it. Checks may use it; it can never land."""

from collections.abc import Callable, Iterable, Mapping

from leopold_driver.brief import Brief
from leopold_driver.driver.journal.folder import StateFolder
from leopold_driver.driver.workspace.copy.layout import Layout
from leopold_driver.driver.workspace.snapshots import FileChange, LeftOut, Snapshots, Store


def made_by_set_up(changes: Iterable[FileChange]) -> set[str]:
    """A setup command's edits to the project's own files are not among them, and are undone."""
    return {change.path for change in changes if change.ignored or change.status == "added"}


class Neighbours:
    def __init__(
        self,
        layout: Layout,
        brief: Brief,
        state: StateFolder,
        store: Store,
        look_around: Callable[[Snapshots], str],
    ) -> None:
        self._look_around = look_around
        brief_files = layout.brief_files(brief)
        self._original = Snapshots(layout.checkout_root, store, [brief.workspace, state.root, *brief_files])
        self._copy = Snapshots(
            layout.root,
            store,
            [layout.workspace, *brief_files.values()],
            private=True,
            ceiling=layout.root,
        )
        self._given: str | None = None
        self._current: str | None = None
        self._set_up_paths: set[str] = set()

    @property
    def left_out(self) -> Mapping[str, LeftOut]:
        return self._copy.left_out

    def look(self) -> Mapping[str, LeftOut]:
        """Take a snapshot of each side, and give what the checkout's leaves out."""
        self._current = self._given and self._copy.take(self._given)
        self._given = self._look_around(self._original)
        return self._original.left_out

    def follow_checkout(self, mount_points: Iterable[str]) -> None:
        if self._given:
            self._copy.pin({*self._set_up_paths, *mount_points})
            self._copy.restore(self._current, self._given)

    def adopt_set_up(self) -> None:
        if self._given:
            self._set_up_paths = made_by_set_up(self._copy.changes(self._given, self._copy.take(self._given)))

    def put_back(self) -> list[str]:
        """Undo what was changed here, a build's products aside, and name it."""
        if self._given is None:
            return []
        current = self._copy.take(self._given)
        changes = self._copy.changes(self._given, current)
        paths = [change.path for change in changes if not change.is_output]
        if paths:
            self._copy.restore(current, self._copy.overlay(current, self._given, paths))
        return paths
