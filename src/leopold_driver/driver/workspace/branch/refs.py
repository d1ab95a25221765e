"""The run's branch, which only ever goes forwards, and the private ref for while it is checked out."""

import os
from contextlib import suppress
from pathlib import Path

from leopold_driver.driver.journal.values import NewCommit
from leopold_driver.git import GitError, git

# A rebase or a bisect detaches HEAD, and will put the branch back in that worktree when it ends.
_DETACHED_FROM = ("rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START")
_ATTEMPTS = 5


class Refs:
    """Every method blocks. `folder` is anywhere in the repository."""

    def __init__(self, folder: Path, name: str) -> None:
        self._folder = folder
        self.name = name
        self.branch = f"refs/heads/{name}"
        self.private = f"refs/leopold/{name}"

    def tips(self) -> tuple[str, str]:
        """The branch's commit and the private ref's. Each is empty if there is none."""
        listing = self._git("for-each-ref", "--format=%(refname) %(objectname)", self.branch, self.private)
        found = dict(line.split(" ") for line in listing.splitlines())
        return found.get(self.branch, ""), found.get(self.private, "")

    def diverged(self) -> tuple[str, str] | None:
        """The two tips, if each has commits that the other lacks."""
        own, spare = self.tips()
        if own and spare and not (self.contains(own, spare) or self.contains(spare, own)):
            return own, spare
        return None

    def settle(self) -> str:
        """The commit to build on. What the private ref holds goes to the branch as soon as it can."""
        own, spare = self.tips()
        if not (own and spare):
            return spare or own
        if self.contains(spare, own) and own != spare and not self.is_checked_out():
            self._move(self.branch, spare, own)
            own = spare
        if not self.contains(own, spare):
            return spare
        self._git("update-ref", "-d", self.private, spare)
        return own

    def advance(self, commit: NewCommit) -> None:
        """Doing it twice is harmless. A commit that cannot go on the branch goes on the private ref."""
        for attempts_left in reversed(range(_ATTEMPTS)):
            try:
                self._advance(commit)
                return
            except GitError:
                # The owner may have moved the branch, or locked it, just now.
                if not attempts_left:
                    raise

    def contains(self, tip: str, commit: str) -> bool:
        """Whether `tip` is this commit or descends from it."""
        return tip == commit or self._git("merge-base", tip, commit, ok=(0, 1, 128)) == commit

    def is_checked_out(self) -> bool:
        if f"branch {self.branch}" in self._git("worktree", "list", "--porcelain").splitlines():
            return True
        common = Path(self._git("rev-parse", "--path-format=absolute", "--git-common-dir"))
        for git_dir in (common, *common.glob("worktrees/*")):
            for name in _DETACHED_FROM:
                with suppress(FileNotFoundError, NotADirectoryError):
                    if os.fsdecode((git_dir / name).read_bytes()).strip() in (self.branch, self.name):
                        return True
        return False

    def _advance(self, commit: NewCommit) -> None:
        own, spare = self.tips()
        if own == commit.parent and not spare and not self.is_checked_out():
            self._move(self.branch, commit.sha, own)
        elif not any(tip and self.contains(tip, commit.sha) for tip in (own, spare)):
            self._move(self.private, commit.sha, spare)

    def _move(self, ref: str, new: str, old: str) -> None:
        self._git("update-ref", "--no-deref", "-m", "leopold", ref, new, old)

    def _git(self, *arguments: str, ok: tuple[int, ...] = (0,)) -> str:
        answer = git(*arguments, cwd=self._folder, ok=ok)
        return os.fsdecode(answer).removesuffix("\n")
