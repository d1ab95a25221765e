"""What the owner can do with the work that has landed."""

import shlex
from contextlib import suppress
from pathlib import Path

from leopold_driver.brief import Brief
from leopold_driver.driver.journal.history import History
from leopold_driver.driver.report.values import Step
from leopold_driver.driver.workspace.branch.refs import Refs
from leopold_driver.git import GitError


def next_steps(brief: Brief, history: History) -> list[Step]:
    branch = history.branch
    if branch is None:
        due = [landing for landing in history.landings if landing.commit is None and not landing.undone]
        has_git = any(drive.has_git for drive in history.drives)
        if has_git and any(
            landing.may_be_committed and landing.work.base != landing.work.tree for landing in due
        ):
            return [Step("Commit the finished items", brief.command("commit"))]
        return []
    if branch.tip == branch.base_commit or _is_gone(brief.workspace, branch.name):
        return []
    waiting = waiting_commits(brief.workspace, branch.name)
    tip = Refs(brief.workspace, branch.name).private if waiting else branch.name
    steps = [
        Step(
            "Look at it", _git(brief.workspace, "log", "--reverse", "-p", f"{branch.base_commit[:12]}..{tip}")
        ),
        Step("Merge it", _git(brief.workspace, "merge", tip)),
        Step("Or open a pull request", brief.command("pr")),
    ]
    return [waiting, *steps] if waiting else steps


def _is_gone(workspace: Path, name: str) -> bool:
    with suppress(GitError):
        return not any(Refs(workspace, name).tips())
    return True


def waiting_commits(workspace: Path, name: str) -> Step | None:
    refs = Refs(workspace, name)
    with suppress(GitError):
        own, spare = refs.tips()
        if spare and not refs.contains(own, spare):
            purpose = (
                f"{name} was in use, so some commits wait on a private ref. With it checked out, get them"
            )
            return Step(purpose, f"git merge {shlex.quote(refs.private)}")
    return None


def _git(workspace: Path, *arguments: str) -> str:
    return shlex.join(["git", "-C", str(workspace), *arguments])
