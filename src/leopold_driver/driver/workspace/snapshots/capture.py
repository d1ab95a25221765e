"""Taking a snapshot, reading only the files that may have changed since the last one."""

import os
import stat
import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from leopold_driver.driver.workspace.snapshots.admission import Admission
from leopold_driver.driver.workspace.snapshots.entries import (
    EMPTY,
    MODE,
    Entry,
    Fingerprint,
    Tree,
    by_folder,
    fingerprint,
    join,
    read_entry,
    same,
    within,
)
from leopold_driver.driver.workspace.snapshots.found import Found, Scope
from leopold_driver.driver.workspace.snapshots.left_out import LeftOut
from leopold_driver.driver.workspace.snapshots.listing import Lister, Listing
from leopold_driver.driver.workspace.snapshots.progress import OnProgress, Tally
from leopold_driver.driver.workspace.snapshots.rules import Rules
from leopold_driver.driver.workspace.snapshots.store import Store
from leopold_driver.driver.workspace.snapshots.surroundings import Surroundings
from leopold_driver.driver.workspace.snapshots.writer import Writer, writing

# A file this fresh could change again without its timestamps moving; the coarsest clocks tick every 2 s.
SETTLE_NS = 2_100_000_000


@dataclass(frozen=True)
class _Folder:
    """A folder's entries by name, and the fingerprints of those that were read once settled."""

    entries: Mapping[str, Entry] = field(default_factory=dict)
    settled: Listing = field(default_factory=dict)
    ignored: set[str] = field(default_factory=set)


class Camera:
    def __init__(self, rules: Rules, store: Store, include: Sequence[str], *, private: bool) -> None:
        self.left_out: Mapping[str, LeftOut] = {}
        self.empty_folders: frozenset[str] = frozenset()
        self._rules = rules
        self._store = store
        self._private = private
        self._lister = Lister()
        self._admission = Admission(include)
        self._last: str | None = None
        self._folders: dict[str, _Folder] = {}

    def take(
        self, since: str | None, excluded: set[str], pinned: set[str], on_progress: OnProgress | None
    ) -> str:
        held = self._store.entries(since) if since else EMPTY
        before = self._store.surroundings(since) if since else Surroundings()
        self._store.create()
        # Rules remember git's answers, which hold for one take only.
        scope = Scope(replace(self._rules), self._lister, by_folder(excluded | pinned), held, before)
        found = self._admission.find(scope)
        base = self._last or since
        stored = self._store.entries(base) if base else EMPTY
        tally = Tally(sum(map(len, found.files.values())), on_progress)
        with writing(self._store) as writer:
            folders = {folder: self._read(folder, found, writer, stored, tally) for folder in found.files}
            entries = Tree({folder: read.entries for folder, read in folders.items()})
            # Out of sight is not deleted.
            entries = _with(entries, held.under(pinned | found.left_out.keys()))
            tree = since if since and entries.folders == held.folders else writer.add_tree(entries, base)
        surroundings = self._surroundings(found, entries, before)
        self._store.keep_surroundings(tree, surroundings, replace=since is None and not self._private)
        self._last, self._folders = tree, folders
        self.left_out, self.empty_folders = found.left_out, surroundings.empty_folders
        return tree

    def restored(self, tree: str, written: Mapping[str, Fingerprint]) -> None:
        """The workspace is now `tree`, or close to it. These files are, while their fingerprints last."""
        self._last = tree
        entries = self._store.entries(tree)
        for folder, names in by_folder(written).items():
            old = self._folders.get(folder, _Folder())
            stored = entries.folders[folder]
            known = {**old.entries, **{name: stored[name] for name in names}}
            settled = old.settled | {name: written[join(folder, name)] for name in names}
            ignored = {name for name in known if known[name].ignored}
            self._folders[folder] = _Folder(stored if known == stored else known, settled, ignored)

    def _read(self, folder: str, found: Found, writer: Writer, stored: Tree, tally: Tally) -> _Folder:
        files, old = found.files[folder], self._folders.get(folder, _Folder())
        ignored = found.ignored.get(folder, set())
        is_settled = files is old.settled or files == old.settled
        if is_settled and len(files) == len(old.entries) and ignored == old.ignored:
            tally.add(len(files))
            return _Folder(old.entries, files, old.ignored)
        settled_before = time.time_ns() - SETTLE_NS
        entries: dict[str, Entry] = {}
        settled: Listing = {}
        in_store = stored.folders.get(folder, {})
        for name, seen in files.items():
            tally.add()
            if old.settled.get(name) == seen:
                entry, settled[name] = old.entries[name], seen
            else:
                path = f"{self._rules.workspace}/{join(folder, name)}"
                try:
                    status = os.lstat(path)
                    entry, content = read_entry(path, status)
                except FileNotFoundError:
                    continue
                except OSError:
                    found.left_out[join(folder, name)] = LeftOut.TOO_BIG
                    continue
                if not same(in_store.get(name), entry):
                    writer.add_blob(content)
                if status.st_ctime_ns < settled_before:
                    settled[name] = fingerprint(status)
            if entry.ignored != (name in ignored):
                entry = entry._replace(ignored=not entry.ignored)
            entries[name] = entry
        # Sharing the stored folder makes the next comparison with it immediate.
        return _Folder(in_store if entries == in_store else entries, settled, ignored)

    def _surroundings(self, found: Found, entries: Collection[str], before: Surroundings) -> Surroundings:
        # A copy lacks what its snapshot left out, which is still around the files that it came from.
        left_out = {**before.left_out, **found.left_out} if self._private else found.left_out
        modes = {folder: stat.S_IMODE(seen[MODE]) for folder, seen in found.folders.items()}
        return Surroundings(
            left_out={path: reason for path, reason in left_out.items() if path not in entries},
            empty_folders=frozenset(found.empty_folders),
            folder_modes={folder: mode for folder, mode in modes.items() if mode != 0o755},
            repositories=frozenset(found.repositories),
        )


def _with(entries: Tree, more: Mapping[str, Entry]) -> Tree:
    """Those of `more` are added whose folders have not become files."""
    if not more:
        return entries
    return entries.changed({path: entry for path, entry in more.items() if not within(path, entries)})
