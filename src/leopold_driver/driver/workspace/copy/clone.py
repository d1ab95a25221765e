"""A copy's private `.git` folders, which follow the owner's and hold no path to them.

Each is a plain `.git` folder, even where the owner's is a linked worktree's or a submodule's.
"""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from leopold_driver.driver.workspace.copy.git_folder import FOLLOWED, copy_git_folder
from leopold_driver.driver.workspace.head import Head
from leopold_driver.errors import LeopoldError
from leopold_driver.files import remove_tree
from leopold_driver.gate.lock.reading import Stamp, stamp
from leopold_driver.gate.lock.repositories import Repository, clones_of
from leopold_driver.git import GitError, git

_ATTEMPTS = 10


class Clone:
    def __init__(self, repositories: Sequence[Repository], checkout_root: Path, copy_root: Path) -> None:
        clones = clones_of(repositories, checkout_root.resolve(), copy_root.resolve())
        self._followers = [_Follower(original, clone) for original, clone in clones.items()]

    def sync(self, heads: Mapping[Path, Head] | None = None) -> bool:
        """Make the copy's git say what the owner's says, whichever has changed. False if neither has.

        A repository whose root is in `heads` has that HEAD and its files staged, in place of the owner's.
        """
        redone = [follower.sync(heads or {}) for follower in self._followers]
        return any(redone)

    def refresh(self) -> None:
        """Once the files are there, note their times in the index, which a locked git cannot do for itself.

        Without it, each `git status` reads every file.
        """
        for follower in self._followers:
            follower.refresh()


class _Follower:
    def __init__(self, original: Repository, clone: Repository) -> None:
        self._original = original
        self._clone = clone
        self._original_stamp: Stamp | None = None
        self._head: Head | None = None
        self._clone_stamp: Stamp | None = None

    def sync(self, heads: Mapping[Path, Head]) -> bool:
        head = heads.get(self._original.root)
        if not self._has_its_place():
            return False
        if not self._original.git_dir.exists():
            return self._remove()
        is_same = head == self._head and stamp(self._original, FOLLOWED) == self._original_stamp
        if is_same and self._is_as_left():
            return False
        self._original_stamp = None
        self._head = head
        self._original_stamp = self._copy()
        self._clone_stamp = stamp(self._clone, FOLLOWED)
        return True

    def refresh(self) -> None:
        git_dir = self._clone.git_dir
        if not self._has_its_place() or not self._is_as_left() or not (git_dir / "index").exists():
            return
        # This only saves time, so a filter that fails here is left for the agent's own git to explain.
        with suppress(GitError):
            refresh = ("update-index", "-q", "--unmerged", "--ignore-submodules", "--refresh")
            git("--git-dir=.git", *refresh, cwd=self._clone.root)
        # LFS has stored each file that it was shown.
        remove_tree(git_dir / "lfs")
        self._clone_stamp = stamp(self._clone, FOLLOWED)

    def _copy(self) -> Stamp:
        """Copy until the owner's git holds still, and return the stamp from before the last pass."""
        for attempts_left in reversed(range(_ATTEMPTS)):
            before = stamp(self._original, FOLLOWED)
            try:
                copy_git_folder(self._original, self._clone, self._head)
            except (OSError, GitError) as error:
                if attempts_left and isinstance(error, FileNotFoundError | NotADirectoryError | GitError):
                    continue
                raise LeopoldError(
                    f"could not copy {self._original.git_dir} to {self._clone.git_dir}: {error}. "
                    "Check that the disk has room and that `git status` works there, then drive again."
                ) from error
            if stamp(self._original, FOLLOWED) == before:
                break
        return before

    def _remove(self) -> bool:
        was_there = self._clone.git_dir.exists()
        remove_tree(self._clone.git_dir)
        return was_there

    def _is_as_left(self) -> bool:
        return not self._clone.git_dir.is_symlink() and stamp(self._clone, FOLLOWED) == self._clone_stamp

    def _has_its_place(self) -> bool:
        """An item may have put a file there, or a link that leads out of the copy."""
        root = self._clone.root
        nearest = next(path for path in (root, *root.parents) if os.path.lexists(path))
        return nearest.is_dir() and nearest.resolve() == nearest
