"""Moving the index and the branch together, so that a kill at any point is made good by the next run.

The intent is saved first. Then the index moves, and last the branch, which is the point of no return.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from leopold_driver.driver.control.commits.index import Moves, stage
from leopold_driver.driver.workspace.repository import CannotCommit, Repository
from leopold_driver.driver.workspace.snapshots.entries import Entry
from leopold_driver.files import replace_file
from leopold_driver.git import GitError

_VERSION = 2


@dataclass(frozen=True)
class Intent:
    root: str
    old_head: str
    # Each landing's id with its commit, in order.
    commits: Sequence[tuple[str, str]]
    moves: Moves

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
    """It can be cancelled until the index has moved. The caller removes `file` once the journal is told."""
    # Hooks and signing may have taken minutes.
    repository.require_at_rest()
    replace_file(file, json.dumps({"version": _VERSION, **vars(intent)}).encode())
    try:
        stage(repository, intent.moves, file.parent.name)
    except BaseException:
        file.unlink()
        raise
    try:
        repository.git("update-ref", "-m", "leopold commit", "HEAD", intent.new_head, intent.old_head)
    except GitError:
        _take_back(repository, intent, file)
        file.unlink()
        raise


def recover(repository: Repository, file: Path, *, mend: bool) -> Sequence[tuple[str, str]]:
    """The commits that a killed run made. If it made none, `mend` puts the index back as it was."""
    if not file.exists() or (intent := Intent.load(file)).root != str(repository.root):
        return ()
    if repository.has_commit(intent.new_head):
        return intent.commits
    if mend and repository.head() == intent.old_head:
        _take_back(repository, intent, file)
    return ()


def _take_back(repository: Repository, intent: Intent, file: Path) -> None:
    staged = repository.staged()
    back = {path: (new, old) for path, (old, new) in intent.moves.items() if staged.get(path) == new}
    stage(repository, back, file.parent.name)
