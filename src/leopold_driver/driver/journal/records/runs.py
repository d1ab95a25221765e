"""The records of a run and its drives."""

from leopold_driver.driver.journal.records.event import Announcement, Event
from leopold_driver.driver.journal.values import Check, Edits, NewCommit, Work
from leopold_driver.driver.states import StopReason


class RunStarted(Event, frozen=True):
    plan: str
    workspace: str
    # Whether the ticks that only the journal keeps are dropped.
    starts_over: bool = False

    def words(self) -> str:
        return "a new run"


class ProjectMoved(Event, frozen=True):
    plan: str
    workspace: str


class BranchStarted(Event, frozen=True):
    """The run lands on this branch, which left the base at `base_commit`."""

    name: str
    # Empty if HEAD was on no branch.
    base_branch: str
    base_commit: str
    # None if an earlier run has made it, and this one goes on there.
    start: NewCommit | None = None

    def words(self) -> str:
        return f"finished items go to the branch {self.name}"

    def edits(self) -> Edits:
        return Edits(advance=self.start)


class DriveStarted(Event, frozen=True):
    lock: str
    has_git: bool
    open: tuple[str, ...]
    # As the owner set it, which a resumed run keeps. The default is not recorded.
    budget_usd: float | None
    # The name of each brief file's copy.
    originals: dict[str, str]
    finished: tuple[str, ...] = ()
    # Who pays, in words. Empty for a drive of the first release.
    payer: str = ""
    is_billed: bool = True
    budget_was_in_file: bool = False
    plan_format: str = "checklist"
    # What `--check` and `--only` gave, which a resumed run keeps.
    checks: tuple[str, ...] = ()
    only: tuple[str, ...] = ()

    def words(self) -> str:
        return f"lock: {self.lock}"


class DriveEnded(Event, frozen=True):
    reason: StopReason
    detail: str
    # If so, its ticks have not reached the plan.
    plan_was_away: bool = False
    # It finished the items that it was limited to, and the run has others.
    leaves_items: bool = False

    def words(self) -> str:
        return f"ended ({self.reason}): {self.detail}"


class Notice(Announcement, frozen=True):
    """Something for the owner to read. It changes no state."""


class GitChanged(Announcement, frozen=True):
    """The owner's git was changed, and not by the run."""


class CheckoutLeft(Event, frozen=True):
    """The checkout has gone elsewhere, and work waits for it to come back here."""

    branch: str
    commit: str


class Baseline(Event, frozen=True):
    check: Check

    def words(self) -> str:
        return f"baseline {'green' if self.check.passed else 'red'}: {self.check.command}"


class BoxesAdded(Event, frozen=True):
    boxes: tuple[str, ...]


class BoxesReopened(Announcement, frozen=True):
    boxes: tuple[str, ...]

    def edits(self) -> Edits:
        return Edits(untick=self.boxes)


class BoxesRestored(Announcement, frozen=True):
    """An older plan came back without these ticks."""

    boxes: tuple[str, ...]

    def edits(self) -> Edits:
        return Edits(tick=self.boxes)


class FilesMoved(Event, frozen=True):
    move: Work

    def edits(self) -> Edits:
        return Edits(move=self.move)


class Applied(Event, frozen=True):
    """The last record's edits have been made."""
