"""Each landing's work, taken from the snapshots and put in the repository's terms."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from leopold_driver.driver.journal.progress import Landing
from leopold_driver.driver.states import EARNED
from leopold_driver.driver.workspace.repository import CannotCommit, Repository
from leopold_driver.driver.workspace.snapshots.entries import Entries, Entry, blob_id, differing, read_entry
from leopold_driver.driver.workspace.snapshots.store import FILES, Store
from leopold_driver.git import git, split_paths

Version = Entry | None
"""A path at one moment; None if it is absent."""


@dataclass(frozen=True)
class Edit:
    # Its order.
    landing: int
    path: str
    old: Version
    new: Version


class Edits:
    """`all` is in the order of landing, and `on_disk` is how each of its paths stands now."""

    def __init__(
        self,
        repository: Repository,
        store: Store,
        landings: Sequence[Landing],
        committed: Entries,
        staged: Entries,
    ) -> None:
        self._repository = repository
        self._store = store
        self._committed = committed
        self._cleaned: dict[tuple[str, Entry], Entry] = {}
        raw = [edit for landing in landings for edit in self._raw_edits(landing)]
        ignored = repository.ignored({edit.path for edit in raw} - committed.keys() - staged.keys())
        with store.blobs() as fetch:
            self.all = [
                Edit(
                    edit.landing,
                    edit.path,
                    self._clean(edit.path, edit.old, fetch),
                    self._clean(edit.path, edit.new, fetch),
                )
                for edit in raw
                if edit.path not in ignored
            ]
        self.ignored = [edit for edit in raw if edit.path in ignored]
        self.on_disk = {path: self._on_disk(path) for path in {edit.path for edit in self.all}}

    def after_undo(self, landing: Landing, path: str) -> Version:
        """How the path was next seen, after this landing was undone. It joins `on_disk`, for the index."""
        if path not in self.on_disk:
            self.on_disk[path] = self._on_disk(path)
        later = (edit.old for edit in self.all if edit.path == path and edit.landing >= landing.undone_after)
        return next(later, self.on_disk[path])

    def renames(self, landing: Landing) -> dict[str, str]:
        """From each old path to the new one."""
        work, prefix = landing.work, self._repository.prefix
        options = ("-r", "-z", "--find-renames", "--diff-filter=R", f"--relative={FILES}")
        records = split_paths(self._store.git("diff-tree", *options, work.base, work.tree))
        return {
            prefix + old: prefix + new
            for details, old, new in zip(records[::3], records[1::3], records[2::3], strict=True)
            # Any two empty files look like a rename.
            if blob_id(b"") not in details
        }

    def _raw_edits(self, landing: Landing) -> list[Edit]:
        old, new = map(self._store.entries, (landing.work.base, landing.work.tree))
        edits = []
        for name in differing(old, new):
            if any(name in side and side[name].ignored for side in (old, new)):
                continue
            path = self._repository.prefix + name
            inner = self._repository.nested_around(path)
            if not inner:
                edits.append(Edit(landing.order, path, old.get(name), new.get(name)))
            elif landing.state in EARNED and self._is_uncommitted(inner, path):
                raise CannotCommit(
                    f"item {landing.number} changed {path}, which belongs to the repository in {inner}. "
                    "Commit it there by hand, then run `leopold commit` again."
                )
        return edits

    def _is_uncommitted(self, inner: str, path: str) -> bool:
        status = ("--literal-pathspecs", "status", "--porcelain", "--untracked-files=all")
        return bool(git(*status, "--", path.removeprefix(f"{inner}/"), cwd=self._repository.root / inner))

    def _on_disk(self, path: str) -> Version:
        root = self._repository.root
        if self._repository.behind_link(path):
            return None
        if not (os.path.islink(root / path) or os.path.isfile(root / path)):
            return None
        try:
            raw, content = read_entry(str(root / path), (root / path).lstat())
        except OSError:
            # As in a snapshot, a file that has become too large or unreadable counts as unchanged.
            versions = (edit.new for edit in reversed(self.all) if edit.path == path)
            return next(versions, self._committed.get(path))
        return self._clean(path, raw, lambda _: content)

    def _clean(self, path: str, raw: Version, fetch: Callable[[str], bytes]) -> Version:
        committed = self._committed.get(path)
        if raw is None or raw == committed:
            return raw
        if (path, raw) not in self._cleaned:
            self._cleaned[path, raw] = self._repository.clean(path, raw.mode, fetch(raw.blob), committed)
        return self._cleaned[path, raw]
