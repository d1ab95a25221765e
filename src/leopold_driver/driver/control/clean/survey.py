"""One run's state: its size, what of it can go, and why the rest stays. Nothing here writes."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from leopold_driver.driver.control.clean.needs import Needs, read_needs
from leopold_driver.driver.control.clean.pruning import Pruning, drafts_in, plan_pruning
from leopold_driver.driver.control.clean.sizes import size_of
from leopold_driver.driver.journal.folder import StateFolder
from leopold_driver.driver.journal.history import History
from leopold_driver.driver.states import StopReason
from leopold_driver.driver.workspace.snapshots import Snapshots
from leopold_driver.errors import LeopoldError, explain

CLAIM = "claim.lock"
INTERVIEW_LOCK = "interview.lock"
_JOURNAL = "journal.jsonl"


@dataclass
class Survey:
    folder: Path
    # The plan's path, if that is known.
    title: str
    standing: str
    size: int
    freeable: int = 0
    frees: list[str] = field(default_factory=list)
    keeps: list[str] = field(default_factory=list)
    waste: list[Path] = field(default_factory=list)
    pruning: Pruning | None = None
    # Set if the whole state can go.
    gone_workspace: Path | None = None

    def discard(self, what: str, paths: list[Path]) -> None:
        if paths:
            self.frees.append(what)
            self.waste += paths
            self.freeable += size_of(paths)


def survey(folder: Path, *, is_live: bool) -> Survey:
    size = size_of([folder])
    run = Survey(folder, str(folder), "never driven", size)
    try:
        needs = read_needs(folder / _JOURNAL)
        run.title = str(needs.history.plan_path or folder)
        if is_live:
            return Survey(folder, run.title, "in use", size, keeps=["all of it, while it is in use"])
        _judge(run, needs)
    except (LeopoldError, OSError) as error:
        return Survey(folder, run.title, "unreadable", size, keeps=[f"all of it: {explain(error)}"])
    return run


def _judge(run: Survey, needs: Needs) -> None:
    folder, history = run.folder, needs.history
    run.keeps += _kept_files(folder)
    if history.plan_path is None or history.workspace is None:
        run.keeps.append("all of it, since no journal says what is needed")
        return
    run.standing = _standing(history)
    store = folder / StateFolder(history.plan_path).snapshots(history.workspace).name
    snapshots = Snapshots(history.workspace, store)
    needs.require_snapshots(snapshots)
    run.keeps += needs.only_here(snapshots)
    if set(folder.glob("snapshots-*.git")) - {store}:
        run.keeps.append("the snapshots of a run in another workspace")
    other_journals = set(folder.glob("journal*")) - {folder / _JOURNAL}
    if other_journals:
        run.keeps.append("every snapshot, for the journal that was put aside")
    copies = list(folder.glob("copies/*"))
    if copies and needs.copies:
        run.keeps.append("a killed drive's copies, whose work the next drive puts on record")
        copies = []
    is_gone = _is_missing(history.plan_path) and _is_missing(history.workspace)
    if is_gone and history.stop_reason is StopReason.FINISHED and not run.keeps:
        run.gone_workspace = history.workspace
        run.freeable = run.size
        run.frees.append("all of it, since its project is gone and its work was committed")
        return
    run.discard("leftover copies", copies)
    drafts = [*folder.glob(".*.leopold-draft"), *folder.glob("originals/.*.leopold-draft")]
    run.discard("drafts and stale locks", [*drafts, *drafts_in(snapshots.store)])
    if (store / "HEAD").exists() and not other_journals:
        run.pruning = plan_pruning(snapshots.store, needs.snapshot_ids())
    if run.pruning:
        run.frees.append("snapshots that nothing names")
        run.freeable += run.pruning.estimated_bytes
    if _is_missing(history.plan_path):
        run.keeps.append("its history, since the plan may only be moved, stashed or on another disk")
    else:
        run.keeps.append("its history, for `report`, `log`, `diff` and `undo`")


def _standing(history: History) -> str:
    words = "killed"
    if history.stop_reason:
        words = history.stop_reason.replace("_", " ")
    if history.stop_reason not in (None, StopReason.FINISHED, StopReason.STOPPED, StopReason.INTERRUPTED):
        words = f"stopped ({words})"
    if history.plan_path and _is_missing(history.plan_path):
        return f"{words}, plan missing"
    return words


def _kept_files(folder: Path) -> Iterator[str]:
    if any(path.is_symlink() or not path.is_dir() for path in folder.glob("kept/**/*")):
        yield f"files that could not land, in {folder / 'kept'}"
    if any(b'"kind": "stop' not in path.read_bytes() for path in folder.glob("inbox/*")):
        yield "an answer that no drive has read"
    if (folder / "interview.json").exists():
        yield "an interview under way"
    if (folder / "committing.json").exists():
        yield "a commit under way"


def _is_missing(path: Path) -> bool:
    """What cannot be looked at, or is a link to a disk that is away, may well be there."""
    try:
        os.lstat(path)
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False
