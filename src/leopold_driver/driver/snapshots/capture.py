"""Taking a snapshot, reading only the files that may have changed since the last one."""

import time
from collections.abc import Collection
from pathlib import Path

from leopold_driver.driver.snapshots.entries import Entry, fingerprint, read_entry, within
from leopold_driver.driver.snapshots.store import Store, Surroundings, Writer
from leopold_driver.driver.snapshots.walk import Walk

# A file this fresh could change again without its timestamps moving; the coarsest clocks tick every 2 s.
SETTLE_NS = 2_100_000_000


class Camera:
    def __init__(self, workspace: Path, store: Store, excluded: Collection[str]) -> None:
        self.skipped: tuple[str, ...] = ()
        self._workspace = workspace
        self._store = store
        self._excluded = excluded
        self._last: str | None = None
        self._settled: dict[str, tuple[tuple[int, ...], Entry]] = {}

    def take(self, since: str | None) -> str:
        held = self._store.entries(since) if since else {}
        kept_out = self._store.surroundings(since).left_out if since else frozenset()
        self._store.create()
        walk = Walk(self._workspace, self._store.folder, self._excluded, held, kept_out)
        base = self._last or since
        try:
            with self._store.writer() as writer:
                entries = self._read(walk, writer, base)
                if walk.unreadable:
                    # Out of sight is not deleted.
                    entries |= {path: entry for path, entry in held.items() if within(path, walk.unreadable)}
                tree = writer.add_tree(entries, base)
        except BaseException:
            # The blobs behind these may never have reached the store.
            self._settled = {}
            raise
        self._store.keep_surroundings(tree, _surroundings(walk, entries), replace=since is None)
        self._last = tree
        still_skipped = walk.left_out.intersection(self.skipped)
        self.skipped = tuple(sorted(walk.unreadable | still_skipped if since else walk.unreadable))
        return tree

    def _read(self, walk: Walk, writer: Writer, base: str | None) -> dict[str, Entry]:
        stored = self._store.entries(base) if base else {}
        settled_before = time.time_ns() - SETTLE_NS
        entries = {}
        for path, status in walk.files():
            seen = self._settled.get(path)
            if seen and seen[0] == fingerprint(status):
                entries[path] = seen[1]
                continue
            try:
                entry, content = read_entry(f"{self._workspace}/{path}", status)
            except FileNotFoundError:
                continue
            except OSError:
                walk.unreadable.add(path)
                continue
            if stored.get(path) != entry:
                writer.add_blob(content)
            if status.st_ctime_ns < settled_before:
                self._settled[path] = fingerprint(status), entry
            entries[path] = entry
        return entries


def _surroundings(walk: Walk, entries: Collection[str]) -> Surroundings:
    return Surroundings(
        left_out=frozenset(walk.left_out | {path for path in walk.unreadable if path not in entries}),
        empty_folders=frozenset(walk.folders.keys() - walk.occupied),
        folder_modes={folder: mode for folder, mode in walk.folders.items() if mode != 0o755},
    )
