"""What a run's journal says must stay."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from leopold_driver.artifacts import is_built
from leopold_driver.driver.journal import fold
from leopold_driver.driver.journal.file import read_journal
from leopold_driver.driver.journal.history import History
from leopold_driver.driver.journal.progress import Landing
from leopold_driver.driver.journal.records import DriveEnded, ItemSetAside, Notice, RunStarted
from leopold_driver.driver.journal.values import Work
from leopold_driver.driver.states import StopReason
from leopold_driver.driver.workspace.snapshots import Snapshots
from leopold_driver.text import counted


@dataclass
class Needs:
    """The history, and what it forgets when an item is tried again or a new run begins."""

    history: History = field(default_factory=History)
    set_aside: list[Work] = field(default_factory=list)
    # Some tell the owner where a file is kept, or give a command that reads a snapshot.
    notices: list[str] = field(default_factory=list)
    abandoned_copy: bool = False
    breached: bool = False

    @property
    def copies(self) -> bool:
        """Whether a copy may hold work that is not on record. After a landing, that may be a large file."""
        was_killed = self.history.stop_reason is None
        return was_killed or self.abandoned_copy or bool(self.history.running())

    def snapshot_ids(self) -> set[str]:
        """Every id in any field or sentence, so that a new kind of record cannot be overlooked."""
        return set(re.findall("[0-9a-f]{40}", str(msgspec.to_builtins(self, enc_hook=str))))

    def require_snapshots(self, snapshots: Snapshots) -> None:
        """A damaged store may yet be mended, so it must not be rebuilt from what git can still see."""
        works = [landing.work for landing in self.history.landings]
        works += [aside.work for aside in self.history.aside.values()]
        snapshots.store.require(*{tree for work in works for tree in (work.base, work.tree)})

    def only_here(self, snapshots: Snapshots) -> Iterator[str]:
        """What may exist nowhere but in this run's state."""
        history = self.history
        if history.aside:
            yield f"the set-aside work of {counted(len(history.aside), 'item')}"
        uncommitted = {landing.key for landing in history.landings if _is_uncommitted(landing)}
        if uncommitted:
            yield f"the uncommitted work of {counted(len(uncommitted), 'item')}"
        if history.unapplied or history.delivering:
            yield "a step that is half done"
        if any(_changed_ignored(landing.work, snapshots) for landing in history.landings):
            yield "versions of ignored files, which no commit holds"
        if any("/originals/" in notice for notice in self.notices):
            yield "the originals of brief files that changed during a drive"
        if self.breached:
            yield "what was saved when git was changed during a drive"


def read_needs(journal: Path) -> Needs:
    needs = Needs()
    for record in read_journal(journal):
        match record:
            case RunStarted() if needs.history.running():
                needs.abandoned_copy = True
            case ItemSetAside() if record.work:
                needs.set_aside.append(record.work)
            case Notice():
                needs.notices.append(record.message)
            case DriveEnded(reason=StopReason.BREACH):
                needs.breached = True
        fold.add(needs.history, record)
    return needs


def _is_uncommitted(landing: Landing) -> bool:
    return not (landing.commit or landing.undone or landing.work.base == landing.work.tree)


def _changed_ignored(work: Work, snapshots: Snapshots) -> bool:
    changes = snapshots.changes(work.base, work.tree)
    return any(change.ignored and not is_built(change.path) for change in changes)
