"""A plan's parts: each line of the list, with the changes that it stands for."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from leopold_driver.leo.migrate.loose import Json

Outcome = Literal["imported", "approximated", "skipped"]
IMPORTED_BEFORE = "an earlier run imported it"


class Unfit(Exception):
    """Why one thing cannot be imported. It stops no other."""


@dataclass(frozen=True)
class NewTask:
    name: str
    fields: Json
    # The schedule in words, and about how often it calls the model.
    when: str
    runs_a_week: int


@dataclass(frozen=True)
class Step:
    outcome: Outcome
    subject: str
    reason: str
    # What the ledger remembers it by.
    marks: tuple[str, ...] = ()
    files: Mapping[Path, bytes] = field(default_factory=dict, repr=False)
    settings: Json = field(default_factory=dict, repr=False)
    servers: Mapping[str, Json] = field(default_factory=dict, repr=False)
    task: NewTask | None = None


def skipped(subject: str, reason: str) -> Step:
    return Step("skipped", subject, reason)


def imported(subject: str, result: str, differences: Iterable[str] = (), **changes: Any) -> Step:
    """With any difference from what OpenClaw did, it counts as approximated."""
    notes = list(differences)
    return Step("approximated" if notes else "imported", subject, "; ".join([result, *notes]), **changes)
