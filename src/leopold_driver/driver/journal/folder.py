"""Where a brief's run state lives, and who may write it."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from platformdirs import user_state_path

from leopold_driver.driver.journal.file import read_journal
from leopold_driver.driver.journal.fold import fold
from leopold_driver.driver.journal.history import History
from leopold_driver.errors import LeopoldError
from leopold_driver.locks import Locked, is_locked, lock_file

# `status` holds a lock for an instant to see whether it is free, and must not turn a drive away.
_PATIENCE_SECONDS = 0.3


class Busy(LeopoldError):
    """A drive is running there."""


def state_root() -> Path:
    # platformdirs does not read the variable on every system.
    return Path(os.environ.get("XDG_STATE_HOME") or user_state_path()).resolve() / "leopold"


def digest_of(path: Path) -> str:
    return hashlib.sha256(os.fsencode(path.resolve())).hexdigest()[:16]


class StateFolder:
    def __init__(self, plan_path: Path, root: Path | None = None) -> None:
        self.plan_path = plan_path
        self.root = root or state_root()
        self.path = self.root / "briefs" / digest_of(plan_path)
        self.journal = self.path / "journal.jsonl"
        self.activity = self.path / "activity.jsonl"
        self.older_activity = self.path / "activity.older.jsonl"
        self.copies = self.path / "copies"
        self.inbox = self.path / "inbox"
        self.originals = self.path / "originals"
        # What an item made that could neither land nor be put in a snapshot.
        self.kept = self.path / "kept"
        self.git_lock = self.path / "lock"
        self._claim = self.path / "claim.lock"

    def snapshots(self, workspace: Path) -> Path:
        return self.path / f"snapshots-{digest_of(workspace)}.git"

    def history(self) -> History:
        return fold(read_journal(self.journal))

    def is_claimed(self) -> bool:
        return is_locked(self._claim)

    @contextmanager
    def claim(self, workspace: Path | None, doing: str) -> Iterator[None]:
        """Be the only one to change this brief and any workspace. The system lets go if the process dies."""
        locks = self.root / "workspaces"
        for folder in (self.root, locks, self.inbox):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        holder = f"`leopold {doing}` on {self.plan_path} (process {os.getpid()})"
        with ExitStack() as held:
            held.enter_context(_held(self._claim, holder))
            if workspace:
                held.enter_context(_held(locks / digest_of(workspace), holder))
                # Sharing the outer folders' locks keeps out a drive whose workspace holds this one.
                for outer in workspace.parents:
                    held.enter_context(_held(locks / digest_of(outer), None))
            yield


@contextmanager
def _held(path: Path, holder: str | None) -> Iterator[None]:
    try:
        file = lock_file(path, shared=holder is None, patience=_PATIENCE_SECONDS)
    except Locked:
        first = path.read_text(errors="replace") or "a drive in a folder inside it"
        advice = "Wait for it, or end it with `leopold stop`."
        raise Busy(f"This workspace is in use by {first}. {advice}") from None
    with file:
        file.truncate(0)
        file.write(holder or "")
        file.flush()
        try:
            yield
        finally:
            file.truncate(0)
