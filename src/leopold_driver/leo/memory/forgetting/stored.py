"""Takes the text out of leo.db: the memory's history, and what runs and turns have left there."""

import os
from dataclasses import replace
from sqlite3 import Connection

from leopold_driver.database import has_table
from leopold_driver.leo.memory import store
from leopold_driver.leo.memory.authors import marks_after
from leopold_driver.leo.memory.forgetting.phrase import Phrase, decoded, is_binary
from leopold_driver.leo.memory.store import Edit

# What a precheck printed, why a run failed and what it is to follow up: each table with its column.
_RUN_NOTES = {"kept_news": "text", "runs": "detail", "follow_ups": "title"}


def edit_without(edit: Edit, phrase: Phrase) -> Edit | None:
    """None if nothing is left of it that could be undone."""
    if phrase.is_in(edit.path.name) and not os.path.lexists(edit.path):
        return None
    old = (edit.before.content, edit.after)
    before, after = (content and phrase.taken_from(content) for content in old)
    if (before, after) == old:
        return edit
    # Undo would write a binary file that has lost a piece.
    if before == after or any(is_binary(content or b"") for content in old):
        return None
    marks = marks_after(edit.before.marks, None, before, [])
    return replace(edit, before=replace(edit.before, content=before, marks=marks), after=after)


def clear_history(db: Connection, phrase: Phrase) -> None:
    for change in store.changes(db):
        for edit in change.edits:
            cleared = edit_without(edit, phrase)
            if cleared is None:
                store.drop_edit(db, change.id, edit.path)
            elif cleared != edit:
                store.save_edit(db, change.id, cleared)
    store.prune(db)


def unarchived_answers(db: Connection, phrase: Phrase) -> list[int]:
    """A chat that was killed leaves its last answer to be archived later."""
    columns = [column["name"] for column in db.execute("PRAGMA table_info(chat_conversations)")]
    if "answer" not in columns:
        return []
    rows = db.execute("SELECT rowid, answer FROM chat_conversations WHERE answer IS NOT NULL")
    return [row for row, answer in rows if phrase.is_in_any_spelling(decoded(answer))]


def drop_unarchived_answers(db: Connection, phrase: Phrase) -> None:
    for row in unarchived_answers(db, phrase):
        db.execute("UPDATE chat_conversations SET answer = NULL WHERE rowid = ?", (row,))


def run_notes(db: Connection, phrase: Phrase) -> list[tuple[str, int, str]]:
    found = []
    for table, column in _RUN_NOTES.items():
        if has_table(db, table):
            rows = db.execute(f"SELECT rowid, {column} FROM {table}")
            found += [(table, row, text) for row, text in rows if phrase.is_in(text)]
    return found


def clear_run_notes(db: Connection, phrase: Phrase) -> None:
    for table, row, text in run_notes(db, phrase):
        values = (phrase.taken_from_text(text), row)
        db.execute(f"UPDATE {table} SET {_RUN_NOTES[table]} = ? WHERE rowid = ?", values)
