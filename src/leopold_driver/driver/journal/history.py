"""What the journal adds up to. `fold/` is the only code that changes it."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from leopold_driver.brief import Decision
from leopold_driver.driver.journal.findings import Findings
from leopold_driver.driver.journal.progress import Aside, Landing, Progress
from leopold_driver.driver.journal.records import CheckoutLeft, Delivering, FinalReviewed
from leopold_driver.driver.journal.values import Check, Edits, Outcome, Work
from leopold_driver.driver.states import State, StopReason


@dataclass(frozen=True)
class Logged:
    """A decision, with its item's key and how many landings came before it."""

    decision: Decision
    key: str
    landings_before: int
    kind_of_fork: str = ""


@dataclass
class RunBranch:
    name: str
    # Empty if HEAD was on no branch.
    base_branch: str
    base_commit: str
    # The driver's latest commit there.
    tip: str
    # How many landings came before it was made. They are on an older branch, perhaps of the same name.
    landings_before: int = 0


@dataclass
class Drive:
    start: float
    end: float
    lock: str
    has_git: bool
    payer: str = ""
    is_billed: bool = True
    # None if it is running, or was killed.
    reason: StopReason | None = None
    detail: str = ""


@dataclass
class History:
    """The state of a brief's latest run, and the work and decisions that outlive runs."""

    plan_path: Path | None = None
    workspace: Path | None = None
    logged: dict[int, Logged] = field(default_factory=dict)
    overruled: set[int] = field(default_factory=set)
    # The decisions that the owner has agreed with.
    accepted: set[int] = field(default_factory=set)
    # The line for the charter that each overruling was worded as.
    rules: dict[int, str] = field(default_factory=dict)
    findings: Findings = field(default_factory=Findings)
    # The inbox's messages that have been acted on.
    messages: set[str] = field(default_factory=set)
    # The owner's answers, by when the question was asked.
    answers: dict[float, str] = field(default_factory=dict)
    aside: dict[str, Aside] = field(default_factory=dict)
    landings: list[Landing] = field(default_factory=list)
    # The last record's edits, until the journal says that they were made.
    unapplied: Edits | None = None
    # Work that may be in the checkout, though its item has not landed.
    delivering: Delivering | None = None

    # Each box that the driver has ticked, with its fingerprint then if that is known.
    ticks: dict[str, str] = field(default_factory=dict)

    # The latest that any of the brief's runs has landed on.
    last_branch: RunBranch | None = None

    # The latest run
    # None if it lands in the checkout.
    branch: RunBranch | None = None
    items: defaultdict[str, Progress] = field(default_factory=lambda: defaultdict(Progress))
    drives: list[Drive] = field(default_factory=list)
    decisions: list[Decision] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    # Every box that the run has seen.
    known_boxes: set[str] = field(default_factory=set)
    # The boxes that it has reopened, and not ticked since.
    reopened: set[str] = field(default_factory=set)
    baseline: dict[str, bool] = field(default_factory=dict)
    # Commands that have been red since the baseline, with their output.
    red: dict[str, str] = field(default_factory=dict)
    latest_checks: dict[str, Check] = field(default_factory=dict)
    cost_usd: float = 0.0
    # Turns that are under way, or that were killed before their cost was known.
    uncosted_turns: int = 0
    commits: int = 0
    git_changed: bool = False
    checkout_left: CheckoutLeft | None = None
    # These two are of the code as it now is: a landing or an undo clears them.
    outcomes: tuple[Outcome, ...] = ()
    final_review: FinalReviewed | None = None
    # Whether work has landed since a drive last finished.
    has_unchecked_work: bool = False

    # The latest drive
    plan_format: str | None = None
    added_checks: tuple[str, ...] = ()
    # The items that it is limited to, until it has finished them.
    only: tuple[str, ...] = ()
    leaves_items: bool = False
    budget_usd: float | None = None
    budget_was_in_file: bool = False
    # The boxes that it has seen open, and has not ticked.
    unearned: set[str] = field(default_factory=set)
    # The copies of the brief's files that it began with.
    originals: Mapping[str, str] = field(default_factory=dict)
    stop_reason: StopReason | None = None
    detail: str = ""
    plan_was_away: bool = False

    @property
    def is_over(self) -> bool:
        """Whether the run has finished its whole plan."""
        return self.stop_reason is StopReason.FINISHED and not self.leaves_items

    @property
    def cost_is_estimate(self) -> bool:
        """Whether a subscription paid for every drive."""
        return bool(self.drives) and not any(drive.is_billed for drive in self.drives)

    def awaits_review(self, decision: Decision) -> bool:
        is_settled = decision.number in self.overruled or decision.number in self.accepted
        return decision.review and not is_settled

    def landing(self, landing_id: str) -> Landing | None:
        return next((landing for landing in reversed(self.landings) if landing.id == landing_id), None)

    def landings_of(self, key: str) -> list[Landing]:
        """The item's work that stands. An older plan's item of the same text is not part of it."""
        own = [landing for landing in self.landings if landing.key == key]
        return [landing for landing in own if landing.first == own[-1].first and not landing.undone]

    def standing_work(self) -> list[Landing]:
        """What the latest run has landed and not undone, oldest first."""
        keys = [key for key, progress in self.items.items() if progress.trail.landed]
        landings = [landing for key in keys for landing in self.landings_of(key)]
        return sorted(landings, key=lambda landing: landing.order)

    def unlanded(self, key: str) -> list[tuple[str, Work]]:
        """The item's work that is set aside or half done, with where it is in words."""
        progress = self.items[key]
        found = []
        if progress.left_work:
            found.append(("unfinished, in the workspace", progress.left_work))
        if aside := self.aside.get(key):
            found.append(("discarded" if aside.discarded else "set aside", aside.work))
        elif progress.state is State.RUNNING and progress.settled not in (None, progress.base):
            found.append(("unfinished", Work(progress.base, progress.settled or "")))
        return found

    def running(self) -> dict[str, Progress]:
        return {key: progress for key, progress in self.items.items() if progress.state is State.RUNNING}
