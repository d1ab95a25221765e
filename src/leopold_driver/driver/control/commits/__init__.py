"""Turning finished items into commits, with none of the owner's own changes in them."""

from collections.abc import Iterable
from dataclasses import dataclass

import anyio

from leopold_driver.driver.control.commits.drafts import Draft, draft
from leopold_driver.driver.control.commits.publish import Intent, publish, recover
from leopold_driver.driver.journal.progress import Landing
from leopold_driver.driver.journal.records import Committed, Notice
from leopold_driver.driver.messages import message_of, subject_of
from leopold_driver.driver.states import EARNED
from leopold_driver.driver.workspace.ledger import Ledger
from leopold_driver.driver.workspace.repository import CannotCommit, Repository
from leopold_driver.driver.workspace.sealing import seal
from leopold_driver.driver.workspace.snapshots import SnapshotError
from leopold_driver.driver.workspace.snapshots.store import Store
from leopold_driver.git import GitError
from leopold_driver.text import listed

__all__ = ["CannotCommit", "Commit", "commit_finished"]


@dataclass(frozen=True)
class Commit:
    sha: str
    number: int
    subject: str


async def commit_finished(ledger: Ledger) -> list[Commit]:
    """Make one commit for each finished landing that has none yet: all of them, or none."""
    try:
        return await _commit(ledger)
    except (GitError, SnapshotError) as error:
        raise CannotCommit(str(error)) from error


async def _commit(ledger: Ledger) -> list[Commit]:
    workspace, intent_file = ledger.brief.workspace, ledger.folder.path / "committing.json"
    repository = await anyio.to_thread.run_sync(Repository, workspace)
    commits = _record(ledger, await anyio.to_thread.run_sync(recover, repository, intent_file))
    intent_file.unlink(missing_ok=True)

    landings = [one for one in ledger.history.landings if one.commit is None and not one.undone]
    finished = [landing for landing in landings if landing.state in EARNED]
    undone = [one for one in reversed(ledger.history.landings) if one.undone and one.own_commit]
    if not finished and not undone:
        return commits
    store = Store(ledger.folder.snapshots(workspace))
    drafted = await anyio.to_thread.run_sync(draft, repository, store, landings, undone)
    made, tip = [], drafted.head
    for landing in (*undone, *finished):
        if tree := drafted.trees.get(landing.order):
            item = ledger.brief.plan.find(landing.key)
            message = message_of(landing, item.body if item else "")
            tip = await seal(repository, tree, tip, message)
            made.append((landing.id, tip))
    if made:
        intent = Intent(str(repository.root), drafted.head, made, drafted.moves)
        with anyio.CancelScope(shield=True):
            await anyio.to_thread.run_sync(publish, repository, intent, intent_file)
        commits += _record(ledger, made)
        intent_file.unlink()
    for landing in undone:
        if landing.own_commit:
            message = f"item {landing.number} was undone, and there is nothing to revert"
            ledger.record(Committed(message, landing.id, sha=""))
    for landing in finished:
        _account_for(ledger, landing, drafted)
    return commits


def _record(ledger: Ledger, made: Iterable[tuple[str, str]]) -> list[Commit]:
    commits = []
    for landing_id, sha in made:
        landing = ledger.history.landing(landing_id)
        if landing is None:
            continue
        if landing.commit is None or (landing.undone and landing.own_commit and landing.commit != sha):
            commit = Commit(sha, landing.number, subject_of(landing))
            message = f"committed item {commit.number} as {sha[:7]}: {commit.subject}"
            ledger.record(Committed(message, landing.id, sha, made_commit=True))
            commits.append(commit)
    return commits


def _account_for(ledger: Ledger, landing: Landing, drafted: Draft) -> None:
    """Say what was left out, and settle a landing that needs no commit."""
    held, gone, ignored = (
        sorted(edit.path for edit in edits if edit.landing == landing.order)
        for edits in (drafted.held, drafted.gone, drafted.ignored)
    )
    for paths, why in ((gone, "you have since removed or replaced its work"), (ignored, "git ignores it")):
        if paths:
            ledger.tell(Notice(f"item {landing.number}: left out {listed(paths, 5)}, as {why}"))
    # Work that is gone may only be stashed, so it stays due until later work is committed over it.
    if landing.commit is not None or (gone and landing.order > max(drafted.trees, default=-1)):
        return
    in_head = bool(held and drafted.head and not gone)
    why = "is already committed" if in_head else "has nothing to commit"
    sha = drafted.head if in_head else ""
    ledger.record(Committed(f"item {landing.number} {why}", landing.id, sha))
