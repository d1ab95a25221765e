"""Each landing's work, taken from the snapshots and put in the repository's terms."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from anyio.from_thread import check_cancelled

from leopold_driver.driver.control.commits.cleaning import BATCH_BYTES, Cleaner
from leopold_driver.driver.journal.progress import Landing
from leopold_driver.driver.workspace.repository import CannotCommit, Repository
from leopold_driver.driver.workspace.snapshots.entries import Entries, Entry, blob_id, read_entry, same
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
        self._cleaner = Cleaner(repository, committed)
        self._cleaned: dict[tuple[str, Entry], Entry] = {}
        raw = [self._raw_edits(landing) for landing in landings]
        paths = {edit.path for edits in raw for edit in edits}
        ignored = repository.ignored(paths - committed.keys() - staged.keys())
        self.ignored = [edit for edits in raw for edit in edits if edit.path in ignored]
        self.all: list[Edit] = []
        for edits in raw:
            kept = [edit for edit in edits if edit.path not in ignored]
            old = self._from_store({edit.path: edit.old for edit in kept if edit.old})
            new = self._from_store({edit.path: edit.new for edit in kept if edit.new})
            self.all += [Edit(one.landing, one.path, old.get(one.path), new.get(one.path)) for one in kept]
        self.on_disk = self._from_disk(paths - ignored)

    def after_undo(self, landing: Landing, paths: Collection[str]) -> Mapping[str, Version]:
        """How each path was next seen, after this landing was undone. They join `on_disk`, for the index."""
        self.on_disk |= self._from_disk({*paths} - self.on_disk.keys())
        later = {edit.path: edit.old for edit in reversed(self.all) if edit.landing >= landing.undone_after}
        return self.on_disk | later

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
        check_cancelled()
        base, tree = map(self._store.entries, (landing.work.base, landing.work.tree))
        edits = [
            Edit(landing.order, self._repository.prefix + name, old, new)
            for name, old, new in base.differences(tree)
            if not (same(old, new) or (old and old.ignored) or (new and new.ignored))
        ]
        nested = self._repository.nested_around([edit.path for edit in edits])
        for path, inner in sorted(nested.items()):
            check_cancelled()
            if landing.may_be_committed and self._is_uncommitted(inner, path):
                raise CannotCommit(
                    f"item {landing.number} changed {path}, which belongs to the repository in {inner}. "
                    "Commit it there by hand, then run `leopold commit` again."
                )
        return [edit for edit in edits if edit.path not in nested]

    def _is_uncommitted(self, inner: str, path: str) -> bool:
        status = ("--literal-pathspecs", "status", "--porcelain", "--untracked-files=all")
        return bool(git(*status, "--", path.removeprefix(f"{inner}/"), cwd=self._repository.root / inner))

    def _from_store(self, files: Entries) -> Entries:
        fresh = {path: raw for path, raw in files.items() if not self._known(path, raw)}
        if fresh:
            with self._store.contents([raw.blob for raw in fresh.values()]) as contents:
                self._clean(fresh, contents)
        return {path: self._cleaned.get((path, raw), raw) for path, raw in files.items()}

    def _from_disk(self, paths: set[str]) -> dict[str, Version]:
        found: dict[str, Version] = dict.fromkeys(paths)
        last = {edit.path: edit.new for edit in self.all}
        files: dict[str, Entry] = {}
        fresh: dict[str, Entry] = {}
        contents: list[bytes] = []
        size = 0
        for path in sorted(paths - self._repository.behind_links(paths)):
            check_cancelled()
            file = f"{self._repository.root}/{path}"
            try:
                files[path], content = read_entry(file, os.lstat(file))
            except OSError:
                # As in a snapshot, a file that has become too large or unreadable counts as unchanged.
                if os.path.isfile(file):
                    found[path] = last.get(path, self._committed.get(path))
                continue
            if not self._known(path, files[path]):
                fresh[path] = files[path]
                contents.append(content)
                size += len(content)
            if size > BATCH_BYTES:
                self._clean(fresh, contents)
                fresh, contents, size = {}, [], 0
        self._clean(fresh, contents)
        return found | {path: self._cleaned.get((path, raw), raw) for path, raw in files.items()}

    def _known(self, path: str, raw: Entry) -> bool:
        return (path, raw) in self._cleaned or raw == self._committed.get(path)

    def _clean(self, files: Entries, contents: Iterable[bytes]) -> None:
        for path, entry in self._cleaner.clean(files, contents).items():
            self._cleaned[path, files[path]] = entry
