"""The project that a goal is for: whether a drive could start there, and where its brief goes."""

import os
import re
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from leopold_driver.brief import Guardrails
from leopold_driver.brief.folder import DEFAULT_FOLDER, find_workspace
from leopold_driver.driver.journal.folder import StateFolder
from leopold_driver.driver.report.pull_request.mission import read_mission
from leopold_driver.driver.workspace.head import read_head
from leopold_driver.driver.workspace.repository import CannotCommit, Repository
from leopold_driver.errors import BriefError, UsageError
from leopold_driver.git import split_paths
from leopold_driver.interview.draft import Revision
from leopold_driver.interview.papers import GUARDRAILS, MISSION, NAMES, PLAN, Papers
from leopold_driver.session import Login, find_login
from leopold_driver.session.binary import claude_command

_LONGEST_NAME = 40


def blank_papers() -> Papers:
    """Those of a new brief in the project around the current folder."""
    try:
        root = find_workspace(Guardrails(), Path.cwd() / GUARDRAILS, overridden=False)
    except BriefError:
        raise UsageError("This folder is no project. Run `leopold go` inside a git repository.") from None
    folder = root / DEFAULT_FOLDER
    if os.path.lexists(folder) and not folder.is_dir():
        raise BriefError("is not a folder, so no brief can be made in it; move it away", folder)
    return Papers(folder, {name: folder / name for name in NAMES}, {})


def require_ready(papers: Papers, rules: Guardrails) -> Login:
    """Who pays. Raises what a drive would, before the planner has cost anything."""
    workspace = papers.workspace()
    if rules.wants_branch:
        _require_git(workspace)
    with StateFolder(papers.paths[PLAN]).claim(workspace, "go"):
        login = find_login(rules.login, workspace)
    if login.payer == "unknown":
        raise UsageError(
            f"Claude Code has no login. Run `{claude_command()} auth login`, or set ANTHROPIC_API_KEY."
        )
    return login


def _require_git(root: Path) -> None:
    if not (root / ".git").exists():
        raise UsageError(f"The work goes on a branch, and {root} has no git. Run `git init`, and commit.")
    if not read_head(root).commit:
        raise UsageError(f"A branch starts from HEAD, and {root} has no commit yet. Make one.")
    try:
        Repository(root).require_identity()
    except CannotCommit as refusal:
        raise UsageError(f"No commit could be made: {refusal.cause}") from None


def uncommitted(root: Path) -> list[str]:
    """What the planner can read, and a branch will not have."""
    status = Repository(root).git("status", "--porcelain", "-z", "--no-renames")
    paths = [line[3:] for line in split_paths(status)]
    return [path for path in paths if not path.startswith(f"{DEFAULT_FOLDER}/")]


def write_brief(revision: Revision) -> Path:
    """Write it in a folder that this call makes, so that nothing can be overwritten."""
    folders = _folders(revision.papers.folder, read_mission(revision.whole[MISSION]).title)
    folder = next(filter(_take, folders))
    # Git then has nothing new to show, and no file of the owner's had to change for that.
    (folder / ".gitignore").write_text("# Delete this file to commit the brief.\n*\n")
    Papers.read(folder).write(revision.whole)
    return folder


def _folders(default: Path, title: str) -> Iterator[Path]:
    yield default
    name = "-".join(re.findall(r"\w+", title.lower()))
    if len(name) > _LONGEST_NAME:
        name = name[: _LONGEST_NAME + 1].rsplit("-", 1)[0]
    name = name or "brief"
    yield default / name
    for number in count(2):
        yield default / f"{name}-{number}"


def _take(folder: Path) -> bool:
    # A deleted brief's run would be resumed, with its spending and its finished items.
    if StateFolder(folder / PLAN).journal.exists():
        return False
    try:
        folder.mkdir(parents=True)
    except FileExistsError:
        return False
    return True
