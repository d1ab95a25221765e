"""Compares the watched files with their last copies whenever a run or a turn begins or ends."""

import logging
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from sqlite3 import Connection

from leopold_driver.errors import LeopoldError
from leopold_driver.leo.config.values import Config
from leopold_driver.leo.memory import store
from leopold_driver.leo.memory.authors import Author, Writer, marks_after
from leopold_driver.leo.memory.size import tell_of_cuts
from leopold_driver.leo.memory.store import TABLES, Change, Edit, Version
from leopold_driver.leo.memory.watched import Watched, content_of, entries_below, make_private
from leopold_driver.leo.permissions.skills import note_skills
from leopold_driver.locks import is_locked, lock_file

__all__ = ["Author", "catch_up", "changes", "recording"]

_log = logging.getLogger(__name__)


@contextmanager
def recording(config: Config, author: Author) -> Iterator[None]:
    """Put what changes inside down to `author`. It blocks, and may be left on another thread.

    Entering raises if the history cannot be written. Leaving never does, so that no answer is lost.
    Every run and turn begins here, so this is also where the owner hears of a memory that is too long.
    """
    config.state.mkdir(mode=0o700, parents=True, exist_ok=True)
    lock = config.state / "locks" / f"memory-{secrets.token_hex(8)}"
    lock.parent.mkdir(exist_ok=True)
    with lock_file(lock):
        try:
            with TABLES.transaction(config.database) as db:
                catch_up(config, db)
                store.add_writer(db, lock.name, Writer.of(config, author))
            tell_of_cuts(config)
            try:
                yield
            finally:
                _end(config, lock.name)
        finally:
            with suppress(OSError):
                lock.unlink()


def _end(config: Config, lock: str) -> None:
    try:
        with TABLES.transaction(config.database) as db:
            catch_up(config, db)
            store.drop_writer(db, lock)
    except (LeopoldError, OSError) as error:
        _log.warning("The memory's history will be brought up to date later: %s", error)


def changes(config: Config) -> list[Change]:
    """The whole history up to this moment, the newest first."""
    with TABLES.transaction(config.database) as db:
        catch_up(config, db)
        return store.changes(db)


def catch_up(config: Config, db: Connection) -> None:
    """Record what has changed since the last look, as the work of all who were running in that time."""
    make_private(config)
    writers = store.writers(db)
    dead = [lock for lock in writers if not is_locked(config.state / "locks" / lock)]
    note_skills(config, is_agent_at_work=bool(writers))
    edits = _compare(db, Watched.of(config), list(writers.values()))
    if edits:
        store.add_change(db, _in_words(writers, dead), edits)
    for lock in dead:
        store.drop_writer(db, lock)
        (config.state / "locks" / lock).unlink(missing_ok=True)


def _in_words(writers: dict[str, Writer], dead: list[str]) -> str:
    names = [f"{writer.author}{' (cut short)' * (lock in dead)}" for lock, writer in writers.items()]
    if len(dead) == len(writers):
        names.append(str(Author("owner")))
    return " or ".join(dict.fromkeys(names))


def _compare(db: Connection, watched: Watched, writers: list[Writer]) -> list[Edit]:
    known = store.versions(db)
    _add_new_files(db, watched, known)
    edits = []
    for path, before in known.items():
        target = Path(os.path.realpath(path))
        is_stray_link = target != path and path not in watched.files
        try:
            content = None if is_stray_link else content_of(path)
        except OSError:
            # Unreadable is not deleted.
            continue
        if content != before.content:
            edits.append(Edit(path, before, content))
        if content is None and path not in watched.files:
            store.drop_version(db, path)
        elif (content, target) != (before.content, before.target):
            marks = marks_after(before.marks, before.content, content, writers)
            store.save_version(db, path, Version(content, target, marks))
    return edits


def _add_new_files(db: Connection, watched: Watched, known: dict[Path, Version]) -> None:
    """A file that appears in a watched folder was created. One that only now is watched was there before."""
    old_folders = store.folders(db)
    for folder in watched.folders - old_folders:
        store.add_folder(db, folder)
    below = [entry for folder in watched.folders for entry in entries_below(folder) if os.path.isfile(entry)]
    room = store.MOST_BYTES - sum(len(version.content or b"") for version in known.values())
    for path in (*watched.files, *below):
        if path in known:
            continue
        try:
            content = content_of(path)
        except OSError:
            continue
        size = len(content or b"")
        if path not in watched.files and (size > room or len(known) >= store.MOST_EDITS):
            continue
        room -= size
        is_created = not old_folders.isdisjoint(path.parents)
        known[path] = Version(None if is_created else content, Path(os.path.realpath(path)))
        store.save_version(db, path, known[path])
