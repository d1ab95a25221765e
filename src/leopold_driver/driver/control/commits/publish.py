"""Moving the index and the branch together, so that a kill at any point is made good by the next run.

The intent is saved first. Then the index moves, and last the branch, which is the point of no return.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from leopold_driver.driver.control.commits.edits import Version
from leopold_driver.driver.workspace.repository import CannotCommit, Repository, git_mode
from leopold_driver.driver.workspace.snapshots.entries import Entry
from leopold_driver.files import replace_file
from leopold_driver.git import GitError, split_paths

_VERSION = 2
_PATHS_PER_CALL = 100


@dataclass(frozen=True)
class Intent:
    root: str
    old_head: str
    # Each landing's id with its commit, in order.
    commits: Sequence[tuple[str, str]]
    # Each index entry that changes, before and after.
    moves: Mapping[str, tuple[Version, Version]]

    @property
    def new_head(self) -> str:
        return self.commits[-1][1]

    @classmethod
    def load(cls, file: Path) -> Self:
        saved = json.loads(file.read_bytes())
        if saved.pop("version") > _VERSION:
            raise CannotCommit(f"{file} was written by a newer leopold; upgrade to go on.")
        # The first release gave a landing's position, which is its id now.
        saved["commits"] = [(str(landing), sha) for landing, sha in saved["commits"]]
        saved["moves"] = {
            path: tuple(entry and Entry(*entry) for entry in pair) for path, pair in saved["moves"].items()
        }
        return cls(**saved)


def publish(repository: Repository, intent: Intent, file: Path) -> None:
    """The caller removes `file` once the journal has the commits."""
    replace_file(file, json.dumps({"version": _VERSION, **asdict(intent)}).encode())
    try:
        _stage(repository, {path: after for path, (_, after) in intent.moves.items()})
        repository.git("update-ref", "-m", "leopold commit", "HEAD", intent.new_head, intent.old_head)
    except GitError:
        _take_back(repository, intent)
        file.unlink()
        raise


def recover(repository: Repository, file: Path) -> Sequence[tuple[str, str]]:
    """The commits that a killed run made. If it made none, the index is put back as it was."""
    if not file.exists() or (intent := Intent.load(file)).root != str(repository.root):
        return ()
    if repository.has_commit(intent.new_head):
        return intent.commits
    if repository.head() == intent.old_head:
        _take_back(repository, intent)
    return ()


def _take_back(repository: Repository, intent: Intent) -> None:
    head = repository.head()
    staged = repository.index(head, repository.entries(head))
    moved = {path: before for path, (before, after) in intent.moves.items() if staged.get(path) == after}
    _stage(repository, moved)


def _stage(repository: Repository, entries: Mapping[str, Version]) -> None:
    """Paths go on the command line: half of a pipe's input, left by a kill, would name another file."""
    if not entries:
        return
    tags = {record[2:]: record[0] for record in split_paths(repository.git("ls-files", "-v", "-z"))}
    added = {path: entry for path, entry in entries.items() if entry}
    for paths in _batches([path for path in entries if path not in added]):
        repository.git("update-index", "--force-remove", "--", *paths)
    for paths in _batches(list(added)):
        words = (f"{git_mode(added[path])},{added[path].blob},{path}" for path in paths)
        repository.git("update-index", "--add", *(part for word in words for part in ("--cacheinfo", word)))
    # A new entry has lost the flags of the old one.
    for flag, marked in (("--assume-unchanged", "hs"), ("--skip-worktree", "Ss")):
        for paths in _batches([path for path in added if tags.get(path, "H") in marked]):
            repository.git("update-index", flag, "--", *paths)
    repository.git("update-index", "-q", "--ignore-submodules", "--refresh", ok=(0, 1))


def _batches(paths: Sequence[str]) -> Iterator[Sequence[str]]:
    for start in range(0, len(paths), _PATHS_PER_CALL):
        yield paths[start : start + _PATHS_PER_CALL]
