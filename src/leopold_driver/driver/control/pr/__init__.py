"""`leopold pr`: push the run's branch, and open or update its pull request.

It takes no claim and writes no record, so it is safe while a drive runs.
"""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from leopold_driver.brief import Brief
from leopold_driver.driver.control.pr import gh
from leopold_driver.driver.control.pr.branch import Branch, read_branch
from leopold_driver.driver.control.pr.push import push
from leopold_driver.driver.control.pr.route import Route, find_route
from leopold_driver.driver.journal.folder import StateFolder
from leopold_driver.driver.report.pull_request import Description, describe
from leopold_driver.driver.workspace.secrets import secrets_of
from leopold_driver.errors import LeopoldError, UsageError
from leopold_driver.files import replace_file
from leopold_driver.text import counted, listed

_SAVED_TEXT = "pull-request.md"


@dataclass(frozen=True)
class Proposal:
    branch: Branch
    route: Route
    description: Description
    # What the owner should know before it is pushed.
    warnings: list[str]


def propose(brief: Brief, folder: StateFolder, *, offline: bool) -> Proposal:
    """If `offline`, the remote is taken to be as it was at the last fetch."""
    claimed = folder.is_claimed()
    history = folder.history()
    branch = read_branch(brief, history)
    route = find_route(branch, offline=offline)
    commits = branch.log(branch.tip, route.base_tips or [branch.base_commit])
    if not commits:
        raise UsageError(
            f"{route.base_name} has every commit of {branch.name}, so nothing is left to propose."
        )
    description = describe(
        brief,
        history,
        commits,
        template=branch.template(),
        local_paths=_local_paths(brief, folder, branch.root),
        running=claimed and history.stop_reason is None,
        redact=secrets_of(branch.root, brief.workspace).redact,
    )
    return Proposal(branch, route, description, _warnings(branch, route))


def publish(proposal: Proposal, folder: StateFolder, tell: Callable[[str], None]) -> None:
    """Raises `LeopoldError`, with the way to go on by hand, unless there is a pull request at the end."""
    branch, route, description = proposal.branch, proposal.route, proposal.description
    saved = folder.path / _SAVED_TEXT
    replace_file(saved, description.body().encode(), mode=0o600)
    by_hand = f"Title: {description.title}\nText: {saved}"
    try:
        push(branch, route.remote)
    except LeopoldError as error:
        raise LeopoldError(f"{error}\n{by_hand}") from error
    tell(f"Pushed {branch.name} to {route.remote}.")
    try:
        tell(_open_or_update(proposal, saved))
    except LeopoldError as error:
        where = route.compare_url(branch.name) or "your forge's site"
        raise LeopoldError(f"{error}\nTo go on by hand, open {where}\n{by_hand}") from error
    saved.unlink(missing_ok=True)


def _open_or_update(proposal: Proposal, text: Path) -> str:
    branch, route, description = proposal.branch, proposal.route, proposal.description
    existing = gh.find_open(branch, route)
    if existing:
        replace_file(text, description.body(existing.body).encode(errors="replace"))
        gh.update(branch, route, existing, text)
        return f"Updated the pull request: {existing.url}"
    if route.lacks_base:
        raise LeopoldError(
            f"No pull request was opened, since its base, {route.base}, is not on {route.base_remote}."
            " Push that yourself and run this again, or choose another base by hand."
        )
    return f"Opened a draft pull request: {gh.create(branch, route, description.title, text)}"


def _warnings(branch: Branch, route: Route) -> list[str]:
    warnings = []
    if route.lacks_base:
        warnings.append(f"The base, {route.base}, is not on {route.base_remote}.")
    if route.base_tips and (riders := branch.log(branch.base_commit, route.base_tips)):
        names = listed([f"{sha[:7]} {subject}" for sha, subject in riders.items()], 5)
        warnings.append(
            f"The branch starts from {counted(len(riders), 'commit')} that {route.base_name} lacks,"
            f" which will ride along: {names}."
        )
    if submodules := branch.moved_submodules():
        warnings.append(f"No submodule is pushed. Push the commits of {listed(submodules)} yourself.")
    return warnings


def _local_paths(brief: Brief, folder: StateFolder, root: Path) -> dict[Path, str]:
    names = {Path.home(): "~", Path.home().resolve(): "~", folder.root: "STATE", folder.path: "STATE"}
    if not brief.folder.is_relative_to(root):
        names.setdefault(brief.folder, "BRIEF")
    return names | {root: os.path.relpath(root, brief.workspace), brief.workspace: "."}
