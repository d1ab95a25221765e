"""Moving the memory's history, with its marks of who wrote each line, to the new places."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from sqlite3 import Connection

import msgspec

from leopold_driver.errors import LeopoldError
from leopold_driver.leo.backup.manifest import Manifest, member_at
from leopold_driver.leo.backup.mending import mended_content
from leopold_driver.leo.backup.moves import Moves
from leopold_driver.leo.backup.places import Places
from leopold_driver.leo.config import Config
from leopold_driver.leo.memory import store
from leopold_driver.leo.memory.authors import Writer
from leopold_driver.leo.memory.history import catch_up
from leopold_driver.leo.memory.store import Edit, Version


@dataclass(frozen=True)
class HistoryMove:
    """A file that stays behind loses its history, so that `undo` can write nowhere but the new places."""

    record: Manifest
    places: Places
    moves: Moves

    def make(self, db: Connection) -> None:
        folders, versions, changes = store.folders(db), store.versions(db), store.changes(db)
        writers = store.writers(db)
        for table in ("memory_folders", "memory_files", "memory_edits", "memory_writers"):
            db.execute(f"DELETE FROM {table}")
        for member in {self._member(folder) for folder in folders}:
            if member:
                store.add_folder(db, self.places.real(member))
        for path, version in versions.items():
            if member := self._member(path):
                store.save_version(db, self.places.real(member), self._version(member, version))
        for change in changes:
            for edit in change.edits:
                if member := self._member(edit.path):
                    store.save_edit(db, change.id, self._edit(member, edit))
        # `end_old_runs` removes a writer's lock file, so its name must not be the backup's to choose.
        for number, writer in enumerate(writers.values()):
            store.add_writer(db, f"memory-restored-{number}", self._writer(writer))
        store.prune(db)

    def _member(self, path: Path) -> str | None:
        member = member_at(self.record.origins, path)
        if member and member.startswith("state/") and not member.startswith("state/notes"):
            return None
        return member

    def _edit(self, member: str, edit: Edit) -> Edit:
        before = self._version(member, edit.before)
        return Edit(self.places.real(member), before, self._content(edit.after), edit.undoes)

    def _version(self, member: str, version: Version) -> Version:
        target = self.places.real(self.record.links.get(member, member))
        marks = {
            self.moves.mend(line): [self._writer(writer) for writer in writers]
            for line, writers in version.marks.items()
        }
        return Version(self._content(version.content), target, marks)

    def _content(self, content: bytes | None) -> bytes | None:
        return content and mended_content(content, self.moves.mend)

    def _writer(self, writer: Writer) -> Writer:
        """Its rights are compared with those in the mended leo.yaml."""
        return msgspec.structs.replace(
            writer,
            workspace=self.moves.mend(writer.workspace),
            allowed_tools=tuple(map(self.moves.mend, writer.allowed_tools)),
            disallowed_tools=tuple(map(self.moves.mend, writer.disallowed_tools)),
        )


def end_old_runs(config: Config, places: Places) -> None:
    """Put what they had written down to the runs that the backup caught, before the owner edits anything.

    A look at the files also changes their modes, so it is kept from tasks that lead out of Leo's places.
    """
    own = {
        name: task
        for name, task in config.tasks.items()
        if places.hold(task.workspace) and places.hold(task.prompt_file or task.workspace)
    }
    # Failing that, the first run does it.
    with suppress(LeopoldError, OSError), store.TABLES.transaction(config.database) as db:
        if store.writers(db):
            catch_up(replace(config, tasks=own), db)
