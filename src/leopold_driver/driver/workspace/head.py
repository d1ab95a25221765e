"""Where a checkout's HEAD is, and whether git is in the middle of something there."""

import os
from dataclasses import dataclass
from pathlib import Path

from leopold_driver.git import GitError, git

# In this order, since a rebase stops on a merge or a cherry-pick of its own.
_MARKER_FILES = {
    "rebase-apply/applying": "`git am`",
    "rebase-apply": "rebase",
    "rebase-merge": "rebase",
    "MERGE_HEAD": "merge",
}
# These are refs, which a reftable repository does not keep as files.
_MARKER_REFS = {"CHERRY_PICK_HEAD": "cherry-pick", "REVERT_HEAD": "revert"}


@dataclass(frozen=True)
class Head:
    """The branch's short name, and the commit. Each is empty if there is none."""

    branch: str
    commit: str


def read_head(root: Path) -> Head:
    try:
        answer = _ask(root, "rev-parse", "--revs-only", "HEAD", "--symbolic-full-name", "HEAD", "--")
    except GitError as error:
        if error.no_repository:
            return Head("", "")
        # Before the first commit HEAD names nothing. Any other fault is raised by the next call.
        answer = ""
    commit, _, ref = answer.partition("\n")
    if ref == "HEAD":
        return Head("", commit)
    ref = ref or _ask(root, "symbolic-ref", "--quiet", "HEAD")
    return Head(ref.removeprefix("refs/heads/"), commit)


def unfinished_operation(root: Path) -> str | None:
    """What completes "is in the middle of a ...", or None if git is at rest."""
    try:
        git_dir = Path(_ask(root, "rev-parse", "--absolute-git-dir"))
    except GitError as error:
        if error.no_repository:
            return None
        raise
    for name, operation in _MARKER_FILES.items():
        if (git_dir / name).exists():
            return operation
    answers = git("cat-file", "--batch-check", cwd=root, stdin="\n".join([*_MARKER_REFS, ""]).encode())
    for answer, operation in zip(answers.splitlines(), _MARKER_REFS.values(), strict=True):
        if not answer.endswith(b" missing"):
            return operation
    if series := _stopped_series(git_dir):
        return series
    if (git_dir / "BISECT_LOG").exists():
        return "bisect"
    if git("ls-files", "--unmerged", "--", ":/", cwd=root):
        return "conflict resolution"
    return None


def _stopped_series(git_dir: Path) -> str | None:
    """Several commits were to be picked or reverted, and the one in conflict has been committed by hand."""
    try:
        steps = (git_dir / "sequencer/todo").read_bytes()
    except FileNotFoundError:
        return None
    return "revert" if steps.startswith(b"revert") else "cherry-pick"


def _ask(root: Path, *arguments: str) -> str:
    return os.fsdecode(git(*arguments, cwd=root, ok=(0, 1))).removesuffix("\n")
