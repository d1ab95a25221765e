"""An interview so far. It alone is needed to resume: Claude Code's own transcript is never read."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from leopold_driver.driver.journal.folder import StateFolder, state_root
from leopold_driver.errors import LeopoldError
from leopold_driver.files import replace_file
from leopold_driver.locks import try_lock_file


class Remark(BaseModel):
    by: Literal["interviewer", "owner", "document"]
    text: str
    options: list[tuple[str, str]] = []
    multiple: bool = False


class DraftFile(BaseModel):
    text: str
    base: str
    """The file on disk when this was drafted, by which an edit of the owner's is noticed."""


class Progress(BaseModel):
    version: Literal[1] = 1
    remarks: list[Remark] = []
    draft: dict[str, DraftFile] = {}
    awaiting: bool = False
    """Whether the owner has yet to say what they think of the draft."""

    cost_usd: float = 0.0


class Record:
    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            self.progress = Progress.model_validate_json(path.read_bytes()) if path.exists() else Progress()
        except ValidationError:
            raise LeopoldError(
                f"{path}: this saved interview is damaged, or from a newer Leopold. "
                "Upgrade, or start again with --fresh."
            ) from None

    def save(self) -> None:
        replace_file(self._path, self.progress.model_dump_json(indent=1).encode(), mode=0o600)

    def add(self, *remarks: Remark) -> None:
        self.progress.remarks += remarks
        self.save()

    def close(self) -> None:
        _retire(self._path)


@contextmanager
def open_record(state: StateFolder, *, fresh: bool) -> Iterator[Record]:
    for folder in (state_root(), state.path):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    path = state.path / "interview.json"
    lock = try_lock_file(path.with_suffix(".lock"))
    if lock is None:
        raise LeopoldError("Another `leopold brief` is open on this brief. End that one first.")
    with lock:
        if fresh:
            _retire(path)
        yield Record(path)


def _retire(path: Path) -> None:
    """Kept rather than deleted, in case --fresh was a slip."""
    if path.exists():
        path.replace(path.with_name("interview.previous.json"))
