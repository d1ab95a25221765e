"""The run's branch, as the owner's repository has it now."""

import os
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from leopold_driver.brief import Brief
from leopold_driver.driver.journal.history import History
from leopold_driver.errors import UsageError
from leopold_driver.git import git, split_paths
from leopold_driver.text import counted

_TEMPLATE = re.compile(
    r"(?P<folder>\.github/|docs/|)pull_request_template(?P<one_of_several>/[^/]+?)?(\.md|\.markdown|\.txt)?",
    re.IGNORECASE,
)
_TEMPLATE_FOLDERS = (".github/", "", "docs/")


@dataclass(frozen=True)
class Branch:
    root: Path
    name: str
    # Read once, so that what is pushed is what the text describes, though a drive goes on.
    tip: str
    base_branch: str
    base_commit: str

    def ask(self, *arguments: str) -> str:
        return _ask(self.root, *arguments)

    def log(self, tip: str, without: Sequence[str]) -> dict[str, str]:
        """Each commit with its subject, oldest first."""
        form = ("--reverse", "--no-commit-header", "--encoding=UTF-8", "--format=%H %s")
        output = git("rev-list", *form, tip, "--not", *without, "--", cwd=self.root)
        lines = [line.decode(errors="replace").partition(" ") for line in output.splitlines()]
        return {sha: subject for sha, _, subject in lines}

    def template(self) -> str:
        """The base's pull request template. Of a folder of them, `default`, or else the first."""
        found = []
        for entry in split_paths(git("ls-tree", "-rz", self.base_commit, cwd=self.root)):
            about, _, path = entry.partition("\t")
            match = _TEMPLATE.fullmatch(path.lower())
            if match and about.startswith("100"):
                choice = match["one_of_several"] or ""
                order = (bool(choice), choice != "/default", _TEMPLATE_FOLDERS.index(match["folder"]), path)
                found.append((order, about.split()[2]))
        if not found:
            return ""
        _, blob = min(found)
        return git("cat-file", "blob", blob, cwd=self.root).decode("utf-8-sig", errors="replace")

    def moved_submodules(self) -> list[str]:
        changes = split_paths(git("diff-tree", "-r", "-z", self.base_commit, self.tip, cwd=self.root))
        pairs = zip(changes[::2], changes[1::2], strict=True)
        return [path for about, path in pairs if about.split()[1] == "160000"]

    def uses_lfs(self) -> bool:
        if self.ask("grep", "-lE", "^[^#].*filter=lfs", self.tip, "--", ":(glob)**/.gitattributes"):
            return True
        # The attributes may be the owner's own, or gone from the tip while its history needs the objects.
        store = self.root / self.ask("rev-parse", "--git-common-dir") / "lfs/objects"
        return any(store.glob("*/*/*"))


def read_branch(brief: Brief, history: History) -> Branch:
    """Raises `UsageError` unless there is a branch that holds the run's work."""
    if history.workspace is None:
        raise UsageError(f"No run has started, so there is no branch to push: {brief.command('drive')}")
    if history.branch is None:
        raise UsageError(
            "This run has no branch: its work lands in your checkout. Commit it with"
            f" `{brief.command('commit')}` and push it yourself, or set `branch: on` for the next run."
        )
    name = history.branch.name
    root = Path(_ask(brief.workspace, "rev-parse", "--show-toplevel"))
    tip = _ask(root, "rev-parse", "--quiet", "--verify", f"refs/heads/{name}")
    if not tip:
        restore = shlex.join(["git", "branch", name, history.branch.tip])
        raise UsageError(f"The run's branch, {name}, is gone. To bring it back: {restore}")
    branch = Branch(root, name, tip, history.branch.base_branch, history.branch.base_commit)
    private = f"refs/leopold/{name}"
    if branch.ask("rev-parse", "--quiet", "--verify", private) and (held := branch.log(private, [tip])):
        raise UsageError(
            f"{name} lacks {counted(len(held), 'commit')} that the run made while it was checked out, so"
            f" nothing was pushed. With {name} checked out, run `git merge {shlex.quote(private)}`, then"
            " this again."
        )
    commits = branch.log(tip, [branch.base_commit])
    if not commits:
        raise UsageError(f"There is no commit on {name} yet, so nothing to push: {brief.command('status')}")
    # A rebase changes a commit's id, but seldom its subject.
    if set(commits.values()).isdisjoint(branch.log(history.branch.tip, [branch.base_commit]).values()):
        raise UsageError(f"{name} holds none of the run's commits, so nothing was pushed. Push it yourself.")
    return branch


def _ask(folder: Path, *arguments: str) -> str:
    return os.fsdecode(git(*arguments, cwd=folder, ok=(0, 1))).removesuffix("\n")
