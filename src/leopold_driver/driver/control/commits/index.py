"""Changing the owner's index in one step. The work is done on a copy, which then takes its place."""

import os
from collections.abc import Mapping
from pathlib import Path

from leopold_driver.driver.control.commits.edits import Version
from leopold_driver.driver.control.commits.stoppable import stoppable_git
from leopold_driver.driver.workspace.repository import CannotCommit, Repository, index_info, join_paths
from leopold_driver.files import remove_tree
from leopold_driver.git import split_paths

Moves = Mapping[str, tuple[Version, Version]]
"""Each index entry that changes, before and after."""

# An editor's `git status` may write the index at any time.
_TRIES = 3


def stage(repository: Repository, moves: Moves, name: str) -> None:
    """If it raises, the index is as it was. `name` tells this brief's copy from another's."""
    if not moves:
        return
    git_dir = repository.git_dir()
    index, scratch = (git_dir / "index").resolve(), git_dir / f"leopold-{name}"
    try:
        for _ in range(_TRIES):
            # A kill may have left it.
            remove_tree(scratch)
            scratch.mkdir()
            original = _copy(index, scratch / "index")
            _require_unmoved(repository, moves)
            _edit(repository, scratch / "index", moves)
            if _swap(index, original, scratch / "index"):
                return
    finally:
        remove_tree(scratch)
    raise CannotCommit(f"another program keeps changing {index}. Run `leopold commit` again once it is done.")


def _copy(index: Path, copy: Path) -> bytes | None:
    if not index.exists():
        return None
    with index.open("rb") as file:
        content, status = file.read(), os.fstat(file.fileno())
    copy.write_bytes(content)
    # Git tells from the index's own time which of the times in it can be trusted.
    os.utime(copy, ns=(status.st_atime_ns, status.st_mtime_ns))
    return content


def _require_unmoved(repository: Repository, moves: Moves) -> None:
    staged = repository.staged()
    for path, (before, _) in moves.items():
        if staged.get(path) != before:
            raise CannotCommit(f"what is staged for {path} changed meanwhile. Run `leopold commit` again.")


def _edit(repository: Repository, copy: Path, moves: Moves) -> None:
    before = {path: old for path, (old, _) in moves.items() if old}
    after = {path: new for path, (_, new) in moves.items() if new}
    env = {"GIT_INDEX_FILE": str(copy)}
    tags = {record[2:]: record[0] for record in split_paths(repository.git("ls-files", "-v", "-z", env=env))}
    stoppable_git(repository, "update-index", "-z", "--index-info", stdin=index_info(before, after), env=env)
    # A new entry has lost the flags of the old one.
    for flag, marked in (("--assume-unchanged", "hs"), ("--skip-worktree", "Ss")):
        paths = [path for path in after if tags.get(path, "H") in marked]
        if paths:
            repository.git("update-index", flag, "-z", "--stdin", stdin=join_paths(paths), env=env)
    stoppable_git(repository, "update-index", "-q", "--ignore-submodules", "--refresh", env=env, ok=(0, 1))


def _swap(index: Path, original: bytes | None, copy: Path) -> bool:
    """Under git's own lock, put the copy in the index's place, unless that has changed."""
    lock = index.with_name(f"{index.name}.lock")
    try:
        lock.touch(exist_ok=False)
    except FileExistsError:
        raise CannotCommit(
            f"{lock} exists. Wait for the git command that holds it, or remove it if none is running."
        ) from None
    try:
        current = index.read_bytes() if index.exists() else None
        if current != original:
            return False
        copy.replace(index)
        return True
    finally:
        lock.unlink()
