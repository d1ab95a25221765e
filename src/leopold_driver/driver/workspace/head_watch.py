"""Whether the checkout is still where it was when the drive began."""

import os
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass

from anyio import to_thread

from leopold_driver.driver.workspace.head import Head, read_head, unfinished_operation
from leopold_driver.driver.workspace.ledger import Ledger
from leopold_driver.gate.lock.reading import stamp
from leopold_driver.gate.lock.repositories import Repository
from leopold_driver.git import git


@dataclass(frozen=True)
class Busy:
    operation: str


@dataclass(frozen=True)
class Left:
    began: Head
    now: Head


def has_left(began: Head, tip: str, now: Head) -> bool:
    """Whether the checkout is on another branch, with other commits. `tip` is where the first one is now."""
    if now.branch and now.branch == began.branch:
        return False
    return now.commit not in (began.commit, tip)


class HeadWatch:
    """`repository` is the one that holds the workspace, if any does. Make it in a worker thread."""

    def __init__(self, ledger: Ledger, repository: Repository | None) -> None:
        self._ledger = ledger
        self._repository = repository
        self._head: Head | None = None
        self._at_rest_with: Hashable = None
        plan = ledger.brief.plan_path
        self._tracks_plan = False
        if repository and plan.is_relative_to(repository.root):
            self._tracks_plan = bool(git("--literal-pathspecs", "ls-files", "--", plan, cwd=repository.root))

    async def look(self) -> Busy | Left | None:
        """A tick in another branch's plan would be false, and would keep git from going back."""
        found = await to_thread.run_sync(self._look)
        self._ledger.brief_is_elsewhere = self._tracks_plan and found is not None
        return found

    async def follow_own_commit(self) -> None:
        """On no branch, the driver's own commit would look like a move to another."""
        if self._repository and self._head and not self._head.branch:
            self._head = await to_thread.run_sync(read_head, self._repository.root)

    def _look(self) -> Busy | Left | None:
        if self._repository is None:
            return None
        git_files = _git_files(self._repository)
        if git_files == self._at_rest_with:
            return None
        if operation := unfinished_operation(self._repository.root):
            return Busy(operation)
        now = read_head(self._repository.root)
        began = self._head or self._awaited() or now
        if began != now and has_left(began, self._tip(began), now):
            return Left(began, now)
        self._head = now
        self._at_rest_with = git_files
        return None

    def _awaited(self) -> Head | None:
        """Where an earlier drive left work waiting, unless that branch is gone."""
        left = self._ledger.history.checkout_left
        if left is None:
            return None
        head = Head(left.branch, left.commit)
        if head.branch and not self._tip(head):
            return None
        return head

    def _tip(self, head: Head) -> str:
        if not (head.branch and self._repository):
            return head.commit
        ref = f"refs/heads/{head.branch}"
        return (
            git("rev-parse", "--quiet", "--verify", ref, cwd=self._repository.root, ok=(0, 1))
            .decode()
            .strip()
        )


def _git_files(repository: Repository) -> Hashable:
    """While this stays the same, so would git's answers."""
    with suppress(FileNotFoundError):
        return stamp(repository), frozenset(os.listdir(repository.git_dir))
    return ()
