"""The audit: it stops nothing, and notices what the other layers let through."""

import os
import threading
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from leopold_driver.gate.lock.config import NOTES, WIPED
from leopold_driver.gate.lock.reading import Reading, Stamp, read, stamp
from leopold_driver.gate.lock.repositories import Repository
from leopold_driver.gate.lock.staged import IndexCopy
from leopold_driver.git import GitError, git, split_paths
from leopold_driver.text import listed

_FETCHED = ("refs/remotes/", "refs/prefetch/")
_NAMES_SHOWN = 5


@dataclass(frozen=True)
class Findings:
    changes: tuple[str, ...] = ()
    # Sentences that say how to get back what was there.
    remedies: tuple[str, ...] = ()
    head_moved: bool = False
    # Whether uncommitted edits may have been taken out of the working tree.
    wiped: bool = False
    # Whether a hook noted any of it. Hooks fire only for the run's own processes, never for the owner's.
    by_run: bool = False

    def __bool__(self) -> bool:
        return bool(self.changes)

    def __add__(self, other: "Findings") -> "Findings":
        return Findings(
            self.changes + other.changes,
            self.remedies + other.remedies,
            self.head_moved or other.head_moved,
            self.wiped or other.wiped,
            self.by_run or other.by_run,
        )

    def __str__(self) -> str:
        return " ".join(("; ".join(self.changes) + ".", *self.remedies))


class Audit:
    """`folder` is the lock's, or a copy's. With `keep_index`, findings say how to get back what was there."""

    def __init__(self, repositories: Sequence[Repository], folder: Path, *, keep_index: bool) -> None:
        self._notes = folder / NOTES
        self._one_at_a_time = threading.Lock()
        self._watches = []
        for number, repository in enumerate(repositories):
            index_copy = folder / f"index-{number}" if keep_index else None
            self._watches.append(_Watch(repository, index_copy, _where(repository, repositories[0])))
        # A drive that was killed left these notes unread, and its copy of the index is the one to keep.
        for watch in self._watches:
            watch.accept(stale=bool(self._noted()))

    def look(self) -> Findings:
        """What has changed since the last look. Each change is found once."""
        with self._one_at_a_time:
            notes = self._noted()
            findings = Findings(notes, wiped=any(note.endswith(WIPED) for note in notes), by_run=bool(notes))
            for watch in self._watches:
                findings += watch.look()
            for note in notes:
                (self._notes / note).unlink(missing_ok=True)
            return findings

    def accept(self) -> None:
        """Take the repositories as they are now. What the hooks noted is still found by the next look."""
        with self._one_at_a_time:
            for watch in self._watches:
                watch.accept(stale=bool(self._noted()))

    def _noted(self) -> tuple[str, ...]:
        return tuple(sorted(note.name for note in self._notes.glob("git *")))


def _where(repository: Repository, first: Repository) -> str:
    """A relative path, which is as true of the checkout as of a copy."""
    if repository == first:
        return ""
    return f" in {os.path.relpath(repository.root, first.root)}"


class _Watch:
    def __init__(self, repository: Repository, index_copy: Path | None, where: str) -> None:
        self._repository = repository
        self._index_copy = IndexCopy(repository, index_copy) if index_copy else None
        self._where = where
        self._stamp: Stamp = frozenset()
        self._reading: Reading | None = None
        self._copy_is_stale = False

    def accept(self, *, stale: bool = False) -> None:
        if not self._repository.git_dir.exists():
            self._reading = None
            return
        self._stamp, self._reading = stamp(self._repository), read(self._repository)
        self._copy_is_stale = stale
        if self._index_copy and not stale:
            self._index_copy.renew()

    def look(self) -> Findings:
        before, now = self._reading, stamp(self._repository)
        if before is None or (now == self._stamp and not self._copy_is_stale):
            return Findings()
        try:
            after = read(self._repository)
            changes = [*differences(before, after, self._fetched(before, after))]
            changes += [f"{ref} was pushed" for ref in self._pushed(before, after)]
        except GitError as error:
            self._reading = None
            return Findings((f"the repository can no longer be read ({error})",), head_moved=True)
        remedies = []
        if self._index_copy:
            remedies += [
                f"`git stash store {entry}`{self._where} brings a dropped stash back."
                for entry in before.stash
                if entry not in after.stash
            ]
            if before.index != after.index or self._copy_is_stale:
                remedies += self._index_copy.set_aside()
            self._index_copy.renew()
        self._stamp, self._reading, self._copy_is_stale = now, after, False
        moved = (before.branch, before.commit) != (after.branch, after.commit)
        wiped = after.logged_since(before) or bool({*after.stash} - {*before.stash})
        return Findings(tuple(change + self._where for change in changes), tuple(remedies), moved, wiped)

    def _fetched(self, before: Reading, after: Reading) -> set[str]:
        """The new tags that a fetch brought along."""
        new = [ref for ref in after.refs.keys() - before.refs.keys() if ref.startswith("refs/tags/")]
        record = self._repository.git_dir / "FETCH_HEAD"
        last_fetch = os.fsdecode(record.read_bytes()) if new and record.exists() else ""
        return {
            ref
            for ref in new
            if f"\ttag '{ref.removeprefix('refs/tags/')}' of " in last_fetch
            or (self._is_in(ref, "--remotes") and not self._is_in(ref, "--branches"))
        }

    def _is_in(self, ref: str, refs: str) -> bool:
        return not git("rev-list", "-1", ref, "--not", refs, "--", cwd=self._repository.root)

    def _pushed(self, before: Reading, after: Reading) -> Iterator[str]:
        for ref, now in after.refs.items():
            old = before.refs.get(ref)
            if ref.startswith("refs/remotes/") and now != old:
                reflog = ("log", "-g", "-z", "--no-show-signature", "--format=%H %gs", ref, "--")
                log = git(*reflog, cwd=self._repository.root)
                if _holds_a_push(split_paths(log), old):
                    yield ref.removeprefix("refs/remotes/")


def _holds_a_push(reflog: Sequence[str], since: str | None) -> bool:
    recent = takewhile(lambda entry: entry.partition(" ")[0] != since, reflog)
    return any(entry.endswith(" update by push") for entry in recent)


def differences(before: Reading, after: Reading, fetched: Collection[str] = ()) -> Iterator[str]:
    if (before.branch, before.commit) != (after.branch, after.commit):
        yield f"HEAD moved from {_head(before)} to {_head(after)}"
    elif after.logged_since(before):
        yield "HEAD was reset, or moved and put back"
    for ref in sorted(before.refs.keys() | after.refs.keys()):
        old, new = before.refs.get(ref), after.refs.get(ref)
        told_apart = ref == "refs/stash" or ref == before.branch == after.branch
        if old == new or told_apart or ref in fetched or ref.startswith(_FETCHED):
            continue
        yield (
            f"{ref} was {'moved' if new else 'deleted'} (it was {old[:12]})" if old else f"{ref} was created"
        )
    if before.stash != after.stash:
        yield "the stash changed"
    if before.index != after.index:
        entries = set(split_paths(before.index)) ^ set(split_paths(after.index))
        yield "the index changed for " + _some({entry.partition("\t")[2] for entry in entries})
    if (before.config, before.pointer) != (after.config, after.pointer):
        yield "the repository's config changed"
    if hooks := before.hooks.items() ^ after.hooks.items():
        yield "the hooks changed: " + _some({os.path.basename(path) for path, _ in hooks})


def _head(reading: Reading) -> str:
    return (
        f"{reading.branch.removeprefix('refs/heads/') or 'no branch'} at {reading.commit[:12] or 'no commit'}"
    )


def _some(names: Collection[str]) -> str:
    return listed(sorted(names), _NAMES_SHOWN)
