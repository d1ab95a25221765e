"""Turning finished items into commits, with none of the owner's own changes in them."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from anyio import to_thread
from anyio.from_thread import check_cancelled

from leopold_driver.driver.control.commits.drafts import Draft, draft
from leopold_driver.driver.control.commits.publish import Intent, publish, recover
from leopold_driver.driver.control.commits.vetting import Judge, refuse_secrets
from leopold_driver.driver.journal.progress import Landing
from leopold_driver.driver.journal.records import Committed, Notice
from leopold_driver.driver.messages import message_of, revert_message, subject_of
from leopold_driver.driver.workspace.ledger import Ledger
from leopold_driver.driver.workspace.repository import CannotCommit, Repository
from leopold_driver.driver.workspace.sealing import seal
from leopold_driver.driver.workspace.secrets import secrets_of
from leopold_driver.driver.workspace.snapshots import SnapshotError
from leopold_driver.driver.workspace.snapshots.store import Store
from leopold_driver.git import GitError
from leopold_driver.known_secrets import KnownSecrets
from leopold_driver.text import listed

__all__ = ["CannotCommit", "Commit", "Preview", "commit_finished", "preview_commits"]


@dataclass(frozen=True)
class Commit:
    sha: str
    number: int
    subject: str


@dataclass(frozen=True)
class Preview:
    number: int
    message: str
    # Git's letter for each change, with the path.
    files: Sequence[tuple[str, str]]


async def commit_finished(ledger: Ledger, judge: Judge | None = None) -> list[Commit]:
    """Make one commit for each finished landing that has none yet: all of them, or none.

    `judge` refuses by raising `CannotCommit`.
    """
    with _refusing():
        repository = await to_thread.run_sync(Repository, ledger.brief.workspace)
        intent_file = _intent_file(ledger)
        made = await to_thread.run_sync(partial(recover, repository, intent_file, mend=True))
        commits = _record(ledger, repository, made)
        intent_file.unlink(missing_ok=True)
        due = _due(ledger)
        if not due:
            return commits
        secrets = await to_thread.run_sync(secrets_of, repository.root, ledger.brief.workspace)
        drafted = await to_thread.run_sync(_draft, ledger, repository, due, secrets)
        made = await _seal_all(secrets, repository, due, drafted, judge)
        if made:
            intent = Intent(str(repository.root), drafted.head, made, drafted.moves)
            await to_thread.run_sync(publish, repository, intent, intent_file)
            # Nothing is awaited from here on, so a cancellation cannot part the journal from the branch.
            commits += _record(ledger, repository, made)
            intent_file.unlink()
        for landing in due:
            _account_for(ledger, landing, drafted)
        return commits


async def preview_commits(ledger: Ledger) -> list[Preview]:
    """What `commit_finished` would make. Give it a ledger that keeps nothing."""
    with _refusing():
        repository = await to_thread.run_sync(Repository, ledger.brief.workspace)
        made = await to_thread.run_sync(partial(recover, repository, _intent_file(ledger), mend=False))
        _record(ledger, repository, made)
        due = _due(ledger)
        if not due:
            return []
        secrets = await to_thread.run_sync(secrets_of, repository.root, ledger.brief.workspace)
        drafted = await to_thread.run_sync(_draft, ledger, repository, due, secrets)
        previews, before = [], drafted.head
        for landing in due:
            _name_left_out(ledger, landing, drafted)
            tree = drafted.trees.get(landing.order)
            if tree:
                files = await to_thread.run_sync(repository.changes, before, tree)
                message = await to_thread.run_sync(_message, repository, landing, secrets)
                previews.append(Preview(landing.number, message, files))
                before = tree
        return previews


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except (GitError, SnapshotError) as error:
        raise CannotCommit(str(error)) from error


def _intent_file(ledger: Ledger) -> Path:
    return ledger.folder.path / "committing.json"


def _in_checkout(ledger: Ledger) -> list[Landing]:
    return [landing for landing in ledger.history.landings if not landing.branch]


def _uncommitted(ledger: Ledger) -> list[Landing]:
    return [landing for landing in _in_checkout(ledger) if landing.commit is None and not landing.undone]


def _due(ledger: Ledger) -> list[Landing]:
    """In the order of their commits: those to be reverted, newest first, and then the finished."""
    undone = [landing for landing in reversed(_in_checkout(ledger)) if landing.undone and landing.own_commit]
    return [*undone, *(landing for landing in _uncommitted(ledger) if landing.may_be_committed)]


def _draft(ledger: Ledger, repository: Repository, due: Sequence[Landing], secrets: KnownSecrets) -> Draft:
    """Nothing reaches the owner's object store until all of it is free of secrets."""
    for landing in due:
        check_cancelled()
        if not landing.undone:
            refuse_secrets(ledger, landing, secrets)
    store = Store(ledger.folder.snapshots(ledger.brief.workspace))
    return draft(repository, store, _uncommitted(ledger), [landing for landing in due if landing.undone])


async def _seal_all(
    secrets: KnownSecrets, repository: Repository, due: Sequence[Landing], drafted: Draft, judge: Judge | None
) -> list[tuple[str, str]]:
    """Each landing's id with its commit, which no ref names yet."""
    made, tip = [], drafted.head
    for landing in due:
        tree = drafted.trees.get(landing.order)
        if not tree:
            continue
        message = await to_thread.run_sync(_message, repository, landing, secrets)
        if judge:
            message = await judge(tip, tree, message)
        tip = await seal(repository, tree, tip, message)
        made.append((landing.id, tip))
    return made


def _message(repository: Repository, landing: Landing, secrets: KnownSecrets) -> str:
    if landing.undone:
        return revert_message(landing, repository.subject_of(landing.commit or "") or subject_of(landing))
    return secrets.redact(message_of(landing))


def _record(ledger: Ledger, repository: Repository, made: Iterable[tuple[str, str]]) -> list[Commit]:
    commits = []
    for landing_id, sha in made:
        landing = ledger.history.landing(landing_id)
        if landing is None:
            continue
        if landing.commit is None or (landing.undone and landing.own_commit and landing.commit != sha):
            commit = Commit(sha, landing.number, repository.subject_of(sha))
            message = f"committed item {commit.number} as {sha[:7]}: {commit.subject}"
            ledger.record(Committed(message, landing.id, sha, made_commit=True))
            commits.append(commit)
    return commits


def _name_left_out(ledger: Ledger, landing: Landing, drafted: Draft) -> None:
    reasons = {"you have since removed or replaced its work": drafted.gone, "git ignores it": drafted.ignored}
    for why, edits in reasons.items():
        paths = sorted(edit.path for edit in edits if edit.landing == landing.order)
        if paths:
            ledger.tell(Notice(f"item {landing.number}: left out {listed(paths, 5)}, as {why}"))


def _account_for(ledger: Ledger, landing: Landing, drafted: Draft) -> None:
    """Say what was left out, and settle a landing that needs no commit."""
    if landing.undone:
        if landing.own_commit:
            message = f"item {landing.number} was undone, and there is nothing to revert"
            ledger.record(Committed(message, landing.id, sha=""))
        return
    _name_left_out(ledger, landing, drafted)
    held = any(edit.landing == landing.order for edit in drafted.held)
    gone = any(edit.landing == landing.order for edit in drafted.gone)
    # Work that is gone may only be stashed, so it stays due until later work is committed over it.
    if landing.commit is not None or (gone and landing.order > max(drafted.trees, default=-1)):
        return
    in_head = bool(held and drafted.head and not gone)
    why = "is already committed" if in_head else "has nothing to commit"
    sha = drafted.head if in_head else ""
    ledger.record(Committed(f"item {landing.number} {why}", landing.id, sha))
