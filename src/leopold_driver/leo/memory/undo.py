"""The owner's say over what was written: taking it back, or making it their own."""

import os
from dataclasses import replace
from pathlib import Path

from leopold_driver.errors import LeopoldError, UsageError
from leopold_driver.files import replace_file
from leopold_driver.leo.config.values import Config
from leopold_driver.leo.memory import store
from leopold_driver.leo.memory.authors import Marks, marks_after
from leopold_driver.leo.memory.history import catch_up, changes
from leopold_driver.leo.memory.merge import Overlap, without_edit
from leopold_driver.leo.memory.store import TABLES, Change, Edit, Version
from leopold_driver.leo.memory.watched import content_of, is_partial, is_same_file
from leopold_driver.text import listed


def undo(config: Config, number: int | None = None, file: Path | None = None) -> Change:
    """Take back a change, by default the latest that stands, and give the change that does so."""
    # A transaction of its own, so that what is about to be replaced is kept whatever happens next.
    history = changes(config)
    change = _standing(history, number, file)
    with TABLES.transaction(config.database) as db:
        catch_up(config, db)
        edits = []
        for edit in change.edits:
            now = store.version_of(db, edit.path) or Version(None, edit.before.target)
            content = _restored(change, edit, now.content, history)
            if content != now.content:
                edits.append(Edit(edit.path, now, content, undoes=change.id))
        if not edits:
            raise UsageError(f"Nothing of change {change.id} is left in the files.")
        old_marks = {edit.path: edit.before.marks for edit in change.edits}
        for edit in edits:
            _write(edit)
            # A line that comes back is no more the owner's word than it was.
            marks = marks_after(old_marks[edit.path] | edit.before.marks, None, edit.after, [])
            store.save_version(db, edit.path, Version(edit.after, edit.before.target, marks))
        return store.add_change(db, f"the owner, undoing {change.id}", edits)


def material(config: Config) -> dict[Path, Marks]:
    """The lines that a reader with more rights takes as material, in each file that has any."""
    with TABLES.transaction(config.database) as db:
        catch_up(config, db)
        return {path: version.marks for path, version in store.versions(db).items() if version.marks}


def accept(config: Config, path: Path, lines: set[str]) -> None:
    """Make these lines the owner's word. Any that were written since the owner looked stay material."""
    with TABLES.transaction(config.database) as db:
        version = store.version_of(db, path)
        if version is not None:
            marks = {line: marked for line, marked in version.marks.items() if line not in lines}
            store.save_version(db, path, replace(version, marks=marks))


def numbered(history: list[Change], number: int) -> Change:
    for change in history:
        if change.id == number:
            return change
    raise UsageError(f"There is no change {number}. `leo memory log` lists those that are kept.")


def only_file(history: list[Change], file: Path | None) -> list[Change]:
    if file is None:
        return history
    narrowed = (
        replace(change, edits=[edit for edit in change.edits if is_same_file(edit.path, file)])
        for change in history
    )
    return [change for change in narrowed if change.edits]


def _standing(history: list[Change], number: int | None, file: Path | None) -> Change:
    """The change, less the edits that have been taken back."""
    undone = set()
    for change in history:
        undone |= {(edit.undoes, edit.path) for edit in change.edits if (change.id, edit.path) not in undone}
    candidates = [change for change in history if change.edits[0].undoes is None]
    if number is not None:
        candidates = [numbered(history, number)]
    for change in only_file(candidates, file):
        edits = [edit for edit in change.edits if (change.id, edit.path) not in undone]
        if edits:
            return replace(change, edits=edits)
        if number is not None:
            raise UsageError(f"Change {number} has been undone already.")
    raise UsageError("There is no such change to undo. `leo memory log` lists the changes.")


def _restored(change: Change, edit: Edit, now: bytes | None, history: list[Change]) -> bytes | None:
    before = edit.before
    refusal = f"Nothing was undone, since {edit.path}"
    if Path(os.path.realpath(edit.path)) != before.target:
        raise LeopoldError(f"{refusal} no longer leads to {before.target}. Put that right, and try again.")
    if is_partial(before.content):
        raise LeopoldError(f"{refusal} was too large to be kept. Name each other file with --file.")
    if is_partial(now):
        raise LeopoldError(f"{refusal} is too large to be kept. Move it away, and try again.")
    if is_partial(edit.after) and now is None:
        return before.content
    try:
        return without_edit(before.content, edit.after, now)
    except Overlap:
        later = [str(other.id) for other in only_file(history, edit.path) if other.id > change.id]
        raise LeopoldError(
            f"{refusal} has been edited in the same lines. Undo the later changes first ({listed(later)}), "
            f"or copy what you want from `leo memory log {change.id}`."
        ) from None


def _write(edit: Edit) -> None:
    if content_of(edit.path) != edit.before.content:
        raise LeopoldError(f"{edit.path} is being written to. Try again when the run has ended.")
    if edit.after is None:
        edit.before.target.unlink()
        return
    edit.before.target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    replace_file(edit.path, edit.after, mode=0o600)
