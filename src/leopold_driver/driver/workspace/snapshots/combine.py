"""New snapshots out of old ones. No working file is touched."""

import tempfile
from collections.abc import Callable, Collection
from pathlib import Path
from typing import TypeVar

from leopold_driver.driver.workspace.snapshots.entries import (
    LINK,
    Entries,
    Entry,
    Tree,
    database_files,
    differing,
    folders_of,
    same,
    unwritable,
)
from leopold_driver.driver.workspace.snapshots.surroundings import Surroundings
from leopold_driver.git import GitError, git

T = TypeVar("T")
MergeBlobs = Callable[[str, str, str], str | None]


def overlay(tree: Tree, source: Tree, paths: Collection[str]) -> Tree:
    """A path may name a folder. Whatever in `tree` stands in the way of a path from `source` gives way."""
    taken = source.under(paths)
    gone = dict.fromkeys([*tree.under(paths), *folders_of(taken)])
    return tree.changed(gone | taken)


def merge(base: Entries, ours: Entries, theirs: Entries, merge_blobs: MergeBlobs) -> tuple[Tree, list[str]]:
    """The merged entries, and the paths in conflict, which stay as they are in `ours`."""
    base, ours, theirs = Tree.of(base), Tree.of(ours), Tree.of(theirs)
    paths = differing(base, theirs)
    conflicts = _torn_databases(base, ours, theirs, paths)
    edits: dict[str, Entry | None] = {}
    for path in paths:
        old, mine, other = base.get(path), ours.get(path), theirs.get(path)
        if path in conflicts or same(mine, other):
            continue
        if same(mine, old):
            edits[path] = other._replace(ignored=mine.ignored) if mine and other else other
        elif old and mine and other and (entry := _merge_entry(old, mine, other, merge_blobs)):
            edits[path] = entry
        else:
            conflicts.add(path)
    merged = ours.changed(edits)
    # One side may have put a file where the other has a folder.
    if clashes := {folder for folder in merged.all_folders if folder in merged}:
        conflicts |= clashes
        merged = merged.changed({path: None for path in merged.under(clashes) if path not in ours})
    return merged, sorted(conflicts)


def with_unseen(tree: Tree, surroundings: Surroundings, base: Tree) -> Tree:
    """`tree`, with those ignored files of `base` that it never looked at, and so has not deleted."""
    lacking = ((path, old) for path, old, new in base.differences(tree) if old and not new)
    return tree.changed({path: old for path, old in lacking if old.ignored and surroundings.hides(path)})


def is_ignored_conflict(path: str, base: Tree, ours: Tree, theirs: Tree) -> bool:
    """Whether nothing but ignored files is at stake."""
    sides = [*ours.under({path}).values(), *theirs.under({path}).values()]
    return all(entry.ignored for entry in sides or base.under({path}).values())


def merge_text(base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    """The text with both sides' edits, or None if they overlap or it is binary."""
    with tempfile.TemporaryDirectory(prefix="leopold-merge-") as scratch:
        sides = {"ours": ours, "base": base, "theirs": theirs}
        for name, content in sides.items():
            try:
                Path(scratch, name).write_bytes(content)
            except OSError as error:
                raise unwritable(Path(scratch, name), error) from error
        try:
            return git("merge-file", "--stdout", *sides, cwd=Path(scratch), isolated=True)
        except GitError as error:
            # The exit status counts the conflicts, up to 127.
            if error.code in range(1, 128) or "binary files" in error.stderr:
                return None
            raise


def _torn_databases(base: Tree, ours: Tree, theirs: Tree, paths: Collection[str]) -> set[str]:
    """The files of each database that both sides changed. One side's log would corrupt the other's data."""
    torn: set[str] = set()
    for names in map(database_files, paths):
        files = [name for name in names if name in base or name in ours or name in theirs]
        if len(files) < 2 or names[0] not in files:
            continue
        if not any(all(same(ours.get(file), side.get(file)) for file in files) for side in (base, theirs)):
            torn.update(files)
    return torn


def _merge_entry(base: Entry, ours: Entry, theirs: Entry, merge_blobs: MergeBlobs) -> Entry | None:
    mode = _changed_side(base.mode, ours.mode, theirs.mode)
    if mode is None or LINK in (base.mode, ours.mode, theirs.mode):
        return None
    blob = _changed_side(base.blob, ours.blob, theirs.blob) or merge_blobs(base.blob, ours.blob, theirs.blob)
    return Entry(mode, blob, ours.ignored) if blob else None


def _changed_side(base: T, ours: T, theirs: T) -> T | None:
    if ours in (base, theirs):
        return theirs
    return ours if theirs == base else None
