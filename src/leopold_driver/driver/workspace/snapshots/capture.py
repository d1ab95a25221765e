"""Taking a snapshot, reading only the files that may have changed since the last one."""

import os
import time
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from leopold_driver.driver.workspace.snapshots.entries import (
    Entries,
    Entry,
    Fingerprint,
    fingerprint,
    read_entry,
    within,
)
from leopold_driver.driver.workspace.snapshots.store import Store, Surroundings, Writer
from leopold_driver.driver.workspace.snapshots.walk import View, Walk, join

# A file this fresh could change again without its timestamps moving; the coarsest clocks tick every 2 s.
SETTLE_NS = 2_100_000_000


@dataclass(frozen=True)
class _Folder:
    """A folder's entries by path, and by name the fingerprints of those that were read once settled."""

    entries: dict[str, Entry] = field(default_factory=dict)
    settled: dict[str, Fingerprint] = field(default_factory=dict)


class Camera:
    def __init__(self, workspace: Path, view: View, store: Store, excluded: Collection[str]) -> None:
        self.skipped: tuple[str, ...] = ()
        self._workspace = workspace
        self.left_out: frozenset[str] = frozenset()
        self.empty_folders: frozenset[str] = frozenset()
        self._view = view
        self._store = store
        self._excluded = excluded
        self._last: str | None = None
        self._folders: dict[str, _Folder] = {}

    def take(self, since: str | None) -> str:
        held = self._store.entries(since) if since else {}
        kept_out = self._store.surroundings(since).left_out if since else frozenset()
        self._store.create()
        walk = Walk(self._workspace, self._view, self._store.folder, self._excluded, held, kept_out)
        walk.run()
        base = self._last or since
        stored = self._store.entries(base) if base else {}
        with self._store.writer() as writer:
            folders = {folder: self._read(folder, walk, writer, stored) for folder in walk.files}
            entries: dict[str, Entry] = {}
            for folder in folders.values():
                entries |= folder.entries
            if walk.unreadable:
                # Out of sight is not deleted.
                entries |= {path: entry for path, entry in held.items() if within(path, walk.unreadable)}
            tree = writer.add_tree(entries, base)
        self._store.keep_surroundings(tree, _surroundings(walk, entries), replace=since is None)
        self._last, self._folders = tree, folders
        self.left_out = frozenset(walk.left_out | walk.unreadable)
        self.empty_folders = frozenset(walk.empty_folders)
        still_skipped = walk.left_out.intersection(self.skipped)
        self.skipped = tuple(sorted(walk.unreadable | still_skipped if since else walk.unreadable))
        return tree

    def _read(self, folder: str, walk: Walk, writer: Writer, stored: Entries) -> _Folder:
        files, old, new = walk.files[folder], self._folders.get(folder, _Folder()), _Folder()
        if files == old.settled and len(files) == len(old.entries):
            return old
        settled_before = time.time_ns() - SETTLE_NS
        for name, seen in files.items():
            path = join(folder, name)
            if old.settled.get(name) == seen:
                new.entries[path], new.settled[name] = old.entries[path], seen
                continue
            try:
                status = os.lstat(f"{self._workspace}/{path}")
                entry, content = read_entry(f"{self._workspace}/{path}", status)
            except FileNotFoundError:
                continue
            except OSError:
                walk.unreadable.add(path)
                continue
            if stored.get(path) != entry:
                writer.add_blob(content)
            new.entries[path] = entry
            if status.st_ctime_ns < settled_before:
                new.settled[name] = fingerprint(status)
        return new


def _surroundings(walk: Walk, entries: Collection[str]) -> Surroundings:
    return Surroundings(
        left_out=frozenset(walk.left_out | {path for path in walk.unreadable if path not in entries}),
        empty_folders=frozenset(walk.empty_folders),
        folder_modes={folder: mode for folder, mode in walk.folder_modes.items() if mode != 0o755},
    )
