"""What a report holds. Every string is plain text, which each rendering makes safe in its own way."""

from dataclasses import dataclass
from pathlib import Path

from leopold_driver.brief import Decision
from leopold_driver.driver.journal.trail import Span
from leopold_driver.driver.journal.values import Check, Work
from leopold_driver.driver.report.ending import Ending
from leopold_driver.driver.report.findings import ShownFinding
from leopold_driver.driver.report.status import ItemStatus, Status
from leopold_driver.driver.report.strength import Strength


@dataclass(frozen=True)
class Step:
    purpose: str
    command: str


@dataclass(frozen=True)
class Need:
    """Something that waits for the owner: an item, or with no `item` the run itself."""

    title: str
    why: str
    steps: tuple[Step, ...]
    item: ItemStatus | None = None
    # The check whose output explains it.
    check: Check | None = None


@dataclass(frozen=True)
class Entry:
    """A line of a receipt, with the lines that belong under it."""

    label: str
    text: str
    details: tuple[str, ...] = ()


@dataclass(frozen=True)
class Output:
    caption: str
    text: str


@dataclass(frozen=True)
class Doubt:
    decision: Decision
    grounds: str
    steps: tuple[Step, ...]


@dataclass(frozen=True)
class FileStat:
    path: str
    added: int
    removed: int
    ignored: bool = False


@dataclass(frozen=True)
class Diffstat:
    """`files` is None if the snapshots are gone."""

    where: str
    work: Work
    files: tuple[FileStat, ...] | None


@dataclass(frozen=True)
class Receipt:
    """The summary, checks and flags are the last attempt's. The rest covers the whole run."""

    item: ItemStatus
    strength: Strength
    # The proof, and the commands that were flaky.
    evidence: tuple[Entry, ...]
    standing: str
    effort: str
    summary: str
    changes: tuple[Diffstat, ...]
    checks: tuple[Check, ...]
    blind: tuple[str, ...]
    # What to say in place of the changes and of the checks, if there are none.
    no_change: str
    no_checks: str
    reviews: tuple[Entry, ...]
    flags: tuple[tuple[str, str], ...]
    denied: tuple[tuple[str, str], ...]
    setbacks: tuple[Entry, ...]
    outputs: tuple[Output, ...]
    decisions: tuple[str, ...]
    conversations: tuple[Step, ...]
    lost_conversations: int
    spans: tuple[Span, ...]


@dataclass(frozen=True)
class Report:
    workspace: Path
    status: Status
    headline: str
    # Label and value: when the run was, why it stopped, what became of git.
    facts: tuple[tuple[str, str], ...]
    # What to do with the work that has landed.
    next_steps: tuple[Step, ...]
    needs: tuple[Need, ...]
    doubts: tuple[Doubt, ...]
    findings: tuple[ShownFinding, ...]
    # A sentence on those that the list had no room for, if there are any.
    findings_left_out: str
    notices: tuple[str, ...]
    ending: Ending
    # The weakest first.
    receipts: tuple[Receipt, ...]
    not_begun: tuple[ItemStatus, ...]
    drives: tuple[Span, ...]
