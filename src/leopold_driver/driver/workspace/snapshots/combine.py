"""New snapshots out of old ones. No working file is touched."""

from collections.abc import Callable, Collection
from pathlib import Path
from typing import TypeVar

from leopold_driver.driver.workspace.snapshots.entries import (
    LINK,
    Entries,
    Entry,
    blob_id,
    differing,
    folders_of,
    within,
)
from leopold_driver.driver.workspace.snapshots.store import Store, Writer
from leopold_driver.git import GitError

T = TypeVar("T")
MergeBlobs = Callable[[str, str, str], str | None]


def overlay(tree: Entries, source: Entries, paths: Collection[str]) -> Entries:
    """A path may name a folder. Whatever in `tree` stands in the way of a path from `source` gives way."""
    taken = {path: entry for path, entry in source.items() if within(path, paths)}
    needed = folders_of(taken)
    return {
        path: entry for path, entry in tree.items() if not within(path, paths) and path not in needed
    } | taken


def merge(
    base: Entries, ours: Entries, theirs: Entries, merge_blobs: MergeBlobs
) -> tuple[Entries, list[str]]:
    """The merged entries, and the paths in conflict, which stay as they are in `ours`."""
    merged = dict(ours)
    conflicts = set()
    for path in differing(base, theirs):
        old, mine, other = base.get(path), ours.get(path), theirs.get(path)
        if mine in (old, other):
            if other:
                merged[path] = other
            else:
                merged.pop(path, None)
        elif old and mine and other and (entry := _merge_entry(old, mine, other, merge_blobs)):
            merged[path] = entry
        else:
            conflicts.add(path)
    # One side may have put a file where the other has a folder.
    if clashes := folders_of(merged) & merged.keys():
        conflicts |= clashes
        merged = {path: entry for path, entry in merged.items() if path in ours or not within(path, clashes)}
    return merged, sorted(conflicts)


def _merge_entry(base: Entry, ours: Entry, theirs: Entry, merge_blobs: MergeBlobs) -> Entry | None:
    mode = _changed_side(base.mode, ours.mode, theirs.mode)
    if mode is None or LINK in (base.mode, ours.mode, theirs.mode):
        return None
    blob = _changed_side(base.blob, ours.blob, theirs.blob) or merge_blobs(base.blob, ours.blob, theirs.blob)
    return Entry(mode, blob) if blob else None


def _changed_side(base: T, ours: T, theirs: T) -> T | None:
    if ours in (base, theirs):
        return theirs
    return ours if theirs == base else None


def merge_lines(store: Store, writer: Writer, base: str, ours: str, theirs: str) -> str | None:
    """The blob with both sides' edits, or None if they overlap or the file is binary."""
    with store.scratch() as scratch, store.blobs() as fetch:
        files = [Path(scratch, blob) for blob in (ours, base, theirs)]
        for file in files:
            file.write_bytes(fetch(file.name))
        try:
            content = store.git("merge-file", "--stdout", *files)
        except GitError as error:
            # The exit status counts the conflicts, up to 127.
            if error.code in range(1, 128) or "binary files" in error.stderr:
                return None
            raise
    writer.add_blob(content)
    return blob_id(content)
