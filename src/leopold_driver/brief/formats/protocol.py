"""What a format's module gives: another tool's plan as tasks, and progress in that tool's own marks."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol


@dataclass(frozen=True)
class Task:
    # The file's own name for it, such as T012 or 2.1. It is unique, and marking never changes it.
    id: str
    title: str
    # Its steps and criteria, as Markdown. Marking changes nothing in it but the state of its boxes.
    body: str
    line: int
    done: bool = False
    # The ids of the tasks that the file says must come first.
    after: tuple[str, ...] = ()
    optional: bool = False
    # It awaits a person, and no agent.
    human: bool = False
    # The phase, epic or parent that it stands under, outermost first.
    headings: tuple[str, ...] = ()
    # Whether the file has a place for its mark. If not, the journal holds its progress.
    can_be_marked: bool = True


@dataclass(frozen=True)
class Reading:
    # In the order in which the tool would work, without those that it has cancelled or deferred.
    tasks: tuple[Task, ...]
    # What may be a check of the whole plan. Those that do not end by themselves are sorted out later.
    checks: tuple[str, ...] = ()
    # What the file says outside its tasks that a worker should know, as Markdown.
    context: str = ""
    # The spec or design that belongs to the plan. Only those that exist are listed.
    documents: tuple[Path, ...] = ()
    notices: tuple[str, ...] = ()


class Format(Protocol):
    """A module. `text` is the file as it was saved, with its own line ends and byte order mark."""

    NAME: str

    def recognises(self, text: str, path: Path) -> bool:
        """Whether the file has this format's own signs. It never raises, and a plain checklist has none."""

    def read(self, text: str, path: Path) -> Reading:
        """Raises `BriefError`, with the line and the cause, if the file cannot be read as meant."""

    def mark(self, text: str, path: Path, task_id: str, *, done: bool) -> str:
        """The text with that task done or reopened in the tool's own way, and no other byte changed."""
