"""Which branch a run lands on. One that this brief did not make is never used."""

from itertools import count
from pathlib import Path

from leopold_driver.brief import Brief, Plan
from leopold_driver.driver.journal.history import History, RunBranch
from leopold_driver.driver.journal.records import BranchStarted
from leopold_driver.driver.journal.values import NewCommit
from leopold_driver.driver.workspace.branch.contents import is_merged
from leopold_driver.driver.workspace.branch.refs import Refs
from leopold_driver.driver.workspace.head import Head
from leopold_driver.driver.workspace.repository import Repository
from leopold_driver.errors import UsageError
from leopold_driver.git import git


def choose_branch(brief: Brief, plan: Plan, history: History, head: Head, wanted: str) -> BranchStarted:
    is_named = brief.guardrails.branch != "on"
    last = history.last_branch if history.workspace == brief.workspace else None
    if (
        last
        and (last.name == wanted or not is_named)
        and _is_unfinished(brief.workspace, last, plan, history, head)
    ):
        return BranchStarted(last.name, last.base_branch, last.base_commit)
    name, numbers = wanted, count(2)
    while obstacle := _obstacle(brief.workspace, name):
        # No number would help against a branch that is named as their folder.
        if is_named or name.startswith(f"{obstacle}/"):
            raise UsageError(
                f"{obstacle} exists already, and this run did not make it. Name another with --branch, or"
                " give `--branch on` to have one chosen."
            )
        name = f"{wanted}-{next(numbers)}"
    return BranchStarted(name, head.branch, head.commit, NewCommit(name, "", head.commit))


def _is_unfinished(folder: Path, last: RunBranch, plan: Plan, history: History, head: Head) -> bool:
    """Whether the plan's open items are to be built on finished ones that only this branch has."""
    refs = Refs(folder, last.name)
    own, spare = refs.tips()
    if not own or is_merged(Repository(folder), spare or own, head.commit):
        return False
    boxes = (plan.find(landing.key) for landing in history.landings if landing.branch == last.name)
    return any(box and box.ticked for box in boxes)


def _obstacle(folder: Path, name: str) -> str | None:
    """A branch of this name, or one that git cannot keep beside it."""
    refs = Refs(folder, name)
    own, spare = refs.tips()
    if own or spare:
        return name if own else refs.private
    branches = git("for-each-ref", "--format=%(refname:strip=2)", "refs/heads", cwd=folder).decode(
        errors="replace"
    )
    for other in branches.splitlines():
        if other.lower() == name.lower() or other.startswith(f"{name}/"):
            return name
        if name.startswith(f"{other}/"):
            return other
    return None
