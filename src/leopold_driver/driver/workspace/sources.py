"""Which of the owner's files a copy is made from."""

import os
import shlex
from collections.abc import Callable
from pathlib import Path

from leopold_driver.brief import Brief
from leopold_driver.driver.journal.folder import StateFolder
from leopold_driver.driver.workspace.snapshots import Snapshots
from leopold_driver.gate import protected
from leopold_driver.gate.credentials import Credentials
from leopold_driver.gate.lock import Lock, prepare_lock
from leopold_driver.git import git


def snapshots_of(brief: Brief, folder: StateFolder, redact: Callable[[str], str] = str) -> Snapshots:
    store = folder.snapshots(brief.workspace)
    exclude = (*brief.files, folder.root)
    return Snapshots(brief.workspace, store, exclude, include=wanted_patterns(brief), redact=redact)


def lock_of(brief: Brief, folder: StateFolder, root: Path) -> Lock:
    rules = brief.guardrails
    return prepare_lock(
        root,
        rules.lock,
        folder.git_lock,
        folder.root,
        workspace=brief.workspace,
        writable=[brief.workspace / os.path.expanduser(path) for path in rules.writable],
        credentials=Credentials.find(rules.credentials, workspace=brief.workspace),
    )


def store_command(brief: Brief, folder: StateFolder) -> str:
    """The start of a command that reads a snapshot by hand."""
    return f"git --git-dir={shlex.quote(str(folder.snapshots(brief.workspace)))}"


def wanted_patterns(brief: Brief) -> list[str]:
    """The ignored files that the owner wants in each copy, whatever their size."""
    listing = brief.workspace / ".worktreeinclude"
    if not listing.is_file():
        return list(brief.guardrails.copy)
    lines = listing.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    return [*lines, *brief.guardrails.copy]


def is_wanted(brief: Brief, path: str) -> bool:
    """Whether the owner names this file or folder of the workspace."""
    patterns = wanted_patterns(brief)
    return protected(patterns, path) or protected(patterns, f"{path}/")


def checkout_root(workspace: Path) -> Path:
    """The folder that is copied: the whole repository, since a package's checks may use its neighbours."""
    if (workspace / ".git").exists():
        return workspace
    answer = git("rev-parse", "--show-toplevel", cwd=workspace, ok=(0, 128))
    root = Path(os.fsdecode(answer).removesuffix("\n"))
    # A home folder that is kept in git, for its dotfiles, is nobody's project.
    if root not in workspace.parents or Path.home().resolve().is_relative_to(root):
        return workspace
    is_ignored = git("check-ignore", "--no-index", "--", workspace, cwd=root, ok=(0, 1))
    if is_ignored:
        return workspace
    return root
