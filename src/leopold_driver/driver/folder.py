"""Where a brief's run state lives, and who may write it."""

import fcntl
import hashlib
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

from platformdirs import user_state_path

from leopold_driver.errors import LeopoldError

# `status` holds a lock for an instant to see whether it is free, and must not turn a drive away.
_PATIENCE_SECONDS = 0.3


class Busy(LeopoldError):
    """A drive is running there."""


def state_root() -> Path:
    # platformdirs does not read the variable on every system.
    return Path(os.environ.get("XDG_STATE_HOME") or user_state_path()).resolve() / "leopold"


def _digest(path: Path) -> str:
    return hashlib.sha256(os.fsencode(path.resolve())).hexdigest()[:16]


class StateFolder:
    def __init__(self, plan_path: Path) -> None:
        self._plan_path = plan_path
        self.path = state_root() / "briefs" / _digest(plan_path)
        self.journal = self.path / "journal.jsonl"
        self.copies = self.path / "copies"
        self.inbox = self.path / "inbox"
        self.originals = self.path / "originals"
        # Its time is the last moment at which a process of the run could have changed a file.
        self.witness = self.path / "witness"
        self._lock = self.path / "claim.lock"

    def snapshots(self, workspace: Path) -> Path:
        return self.path / f"snapshots-{_digest(workspace)}.git"

    def is_claimed(self) -> bool:
        if not self._lock.exists():
            return False
        with self._lock.open() as file:
            return not _try_lock(file, fcntl.LOCK_SH)

    @contextmanager
    def claim(self, workspace: Path, doing: str) -> Iterator[None]:
        """Be the only one to change this brief and workspace. The system lets go if the process dies."""
        locks = state_root() / "workspaces"
        for folder in (state_root(), locks, self.inbox):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        holder = f"`leopold {doing}` on {self._plan_path} (process {os.getpid()})"
        with ExitStack() as held:
            held.enter_context(_locked(self._lock, holder))
            held.enter_context(_locked(locks / _digest(workspace), holder))
            # Sharing the outer folders' locks keeps out a drive whose workspace holds this one.
            for outer in workspace.parents:
                held.enter_context(_locked(locks / _digest(outer), None))
            yield


@contextmanager
def _locked(path: Path, holder: str | None) -> Iterator[None]:
    with path.open("a+", errors="replace") as file:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not _try_lock(file, fcntl.LOCK_EX if holder else fcntl.LOCK_SH):
            if time.monotonic() > deadline:
                file.seek(0)
                first = file.read() or "a drive in a folder inside it"
                raise Busy(
                    f"This workspace is in use by {first}. Wait for it, or end it with `leopold stop`."
                )
            time.sleep(0.02)
        file.truncate(0)
        file.write(holder or "")
        file.flush()
        try:
            yield
        finally:
            file.truncate(0)


def _try_lock(file: IO[str], mode: int) -> bool:
    try:
        fcntl.flock(file, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
