"""State is filed under the plan's path, so it has to follow a project that is moved or renamed."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from leopold_driver.brief import Plan
from leopold_driver.brief.plan_formats import read_as
from leopold_driver.driver.journal.file import Journal, read_journal
from leopold_driver.driver.journal.fold import fold
from leopold_driver.driver.journal.folder import StateFolder
from leopold_driver.driver.journal.history import History
from leopold_driver.driver.journal.records import ProjectMoved
from leopold_driver.driver.states import TICKED
from leopold_driver.errors import BriefError, LeopoldError
from leopold_driver.files import real_path, remove_tree
from leopold_driver.locks import is_locked


def find_state(plan_path: Path, root: Path | None = None) -> StateFolder:
    """The plan's state. If it has none here, that of its run at a path which is gone is brought over."""
    here = StateFolder(plan_path, root)
    if here.journal.exists() or here.is_claimed():
        return here
    for folder, history in _orphans(here):
        workspace = _workspace_now(history, plan_path)
        if workspace and _fits(history, plan_path):
            _bring_over(folder, history, here, workspace)
            break
    return here


def _fits(history: History, plan_path: Path) -> bool:
    try:
        return is_run_of(history, read_as(plan_path, history.plan_format, strict=False))
    except BriefError:
        # A checklist with a mistake may still be this run's, and must not get a second one meanwhile.
        if history.plan_format == "checklist":
            read_as(plan_path, None, strict=False)
        return False


def is_run_of(history: History, plan: Plan) -> bool:
    """A fresh clone has the same plan without the ticks, and none of the work."""
    finished = [key for key, progress in history.items.items() if progress.state in TICKED]
    for key in finished:
        box = plan.find(key)
        if box and not box.ticked:
            return False
    found = [key for key in history.known_boxes if plan.find(key)]
    return 2 * len(found) > len(history.known_boxes)


def _orphans(here: StateFolder) -> Iterator[tuple[Path, History]]:
    """The runs whose plan is gone, latest first, and one whose move to `here` was cut short."""
    journals = sorted(here.root.glob(f"briefs/*/{here.journal.name}"), key=os.path.getmtime, reverse=True)
    for journal in journals:
        with suppress(LeopoldError, OSError):
            history = fold(read_journal(journal))
            old = history.plan_path
            is_orphan = old == here.plan_path or (
                old
                and old.name == here.plan_path.name
                and (not old.exists() or _is_respelt(old, here.plan_path))
            )
            if is_orphan and not is_locked(journal.with_name("claim.lock")):
                yield journal.parent, history


def _is_respelt(old: Path, plan_path: Path) -> bool:
    """On macOS the first release filed a run under its path as typed, in whichever letter case."""
    return str(old).casefold() == str(plan_path).casefold() and real_path(old) == plan_path


def _workspace_now(history: History, plan_path: Path) -> Path | None:
    if history.plan_path is None or history.workspace is None:
        return None
    if history.plan_path == plan_path:
        return history.workspace
    if _is_respelt(history.plan_path, plan_path):
        return real_path(history.workspace)
    # A plan can also be missing because its checkout is on another branch.
    if history.workspace.exists():
        return None
    way = os.path.relpath(history.workspace, history.plan_path.parent)
    workspace = (plan_path.parent / way).resolve()
    back = os.path.relpath(history.plan_path.parent, history.workspace)
    if workspace.is_dir() and (workspace / back).resolve() == plan_path.parent:
        return workspace
    return None


def _bring_over(folder: Path, history: History, here: StateFolder, workspace: Path) -> None:
    """After a kill between any two steps, the next command finishes the move."""
    store = folder / here.snapshots(history.workspace or workspace).name
    if store.exists():
        store.rename(folder / here.snapshots(workspace).name)
    Journal(folder / here.journal.name).append(ProjectMoved(str(here.plan_path), str(workspace)))
    remove_tree(here.path)
    folder.rename(here.path)
