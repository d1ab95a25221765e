"""`leopold clean`: freeing the run state that nothing needs."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from leopold_driver.driver.control.clean.pruning import prune
from leopold_driver.driver.control.clean.sizes import size_of
from leopold_driver.driver.control.clean.survey import CLAIM, INTERVIEW_LOCK, Survey, survey
from leopold_driver.driver.journal.folder import Busy, digest_of
from leopold_driver.files import remove_tree
from leopold_driver.locks import Locked, is_locked, lock_file

__all__ = ["Survey", "clean", "survey_all"]

_REMOVED = "removed"


def survey_all(root: Path) -> list[Survey]:
    """Every run in the state folder. Nothing is written."""
    found = []
    for folder in sorted(root.glob("briefs/*")):
        if folder.is_dir() and not folder.is_symlink():
            is_live = is_locked(folder / CLAIM) or is_locked(folder / INTERVIEW_LOCK)
            found.append(survey(folder, is_live=is_live))
    found.sort(key=lambda run: run.title)
    removed = root / _REMOVED
    if removed.exists():
        size = size_of([removed])
        found.append(Survey(removed, "What an earlier clean left", "half removed", size, size, ["the rest"]))
    return found


def clean(root: Path, folder: Path) -> int:
    """The bytes that were freed. The run is judged afresh, since it may have been driven meanwhile."""
    removed = root / _REMOVED
    before = size_of([folder, removed])
    if folder != removed:
        with _claimed(folder):
            _free(root, survey(folder, is_live=False))
    remove_tree(removed)
    return max(0, before - size_of([folder, removed]))


def _free(root: Path, run: Survey) -> None:
    if run.gone_workspace:
        # In one step, so that a kill cannot leave a journal without its snapshots.
        remove_tree(root / _REMOVED / run.folder.name)
        (root / _REMOVED).mkdir(mode=0o700, exist_ok=True)
        run.folder.rename(root / _REMOVED / run.folder.name)
        # Removing a lock that someone is waiting for would let two in. Nobody waits on a missing workspace.
        lock = root / "workspaces" / digest_of(run.gone_workspace)
        if not is_locked(lock):
            lock.unlink(missing_ok=True)
        return
    for path in run.waste:
        remove_tree(path)
    if run.pruning:
        prune(run.pruning)


@contextmanager
def _claimed(folder: Path) -> Iterator[None]:
    """The brief's claim without its workspace's, where another brief may be running."""
    with ExitStack() as held:
        try:
            claim = held.enter_context(lock_file(folder / CLAIM))
            if (folder / INTERVIEW_LOCK).exists():
                held.enter_context(lock_file(folder / INTERVIEW_LOCK))
        except Locked:
            raise Busy("It is in use now. Clean it when that command has ended.") from None
        claim.truncate(0)
        claim.write(f"`leopold clean` (process {os.getpid()})")
        claim.flush()
        held.callback(claim.truncate, 0)
        yield
