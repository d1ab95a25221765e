"""Every step of a run, as a type. The journal keeps the records, and listeners hear of every event."""

import re
import time
from datetime import datetime
from typing import Any

from msgspec import Struct, convert, field

from leopold_driver.brief import Decision
from leopold_driver.driver.journal.values import (
    Check,
    Claim,
    Criterion,
    Edits,
    Flag,
    Goal,
    NewCommit,
    Outcome,
    Proof,
    Round,
    Work,
)
from leopold_driver.driver.states import State, StopReason
from leopold_driver.text import counted, duration, listed, one_line


def _snake_case(name: str) -> str:
    return re.sub(r"(?<!^)(?=[A-Z])", "_", name).lower()


class Event(Struct, frozen=True, kw_only=True, omit_defaults=True, tag_field="kind", tag=_snake_case):
    """`kind`, `item` (its number, or None), `time` (seconds since the epoch) and `str()` are public."""

    time: float = field(default_factory=time.time)
    item: int | None = None
    key: str = ""

    @property
    def kind(self) -> str:
        return str(self.__struct_config__.tag)

    def words(self) -> str:
        return self.kind.replace("_", " ")

    def edits(self) -> Edits | None:
        return None

    def __str__(self) -> str:
        words = one_line(self.words(), 600)
        if self.item is None:
            return words
        return f"item {self.item}: {words}"


class _Message(Event, frozen=True):
    message: str

    def words(self) -> str:
        return self.message


class StateChange(Event, frozen=True):
    state: State
    why: str

    def words(self) -> str:
        return ": ".join(filter(None, (self.state, self.why)))


# The run and its drives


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


class Notice(_Message, frozen=True):
    """Something for the owner to read. It changes no state."""


class GitChanged(_Message, frozen=True):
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


class BoxesReopened(_Message, frozen=True):
    boxes: tuple[str, ...]

    def edits(self) -> Edits:
        return Edits(untick=self.boxes)


class BoxesRestored(_Message, frozen=True):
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


# An item's life


class ItemStarted(Event, frozen=True):
    text: str
    checks: tuple[str, ...]
    # Its `tree` holds the set-aside work that came back.
    work: Work
    # Set-aside work that no longer applies.
    patch: Work | None = None
    copy: str | None = None

    def words(self) -> str:
        return f"started: {self.text}"


class ItemRebased(Event, frozen=True):
    work: Work
    # The work as it was, if parts of it conflicted and were dropped.
    dropped: Work | None = None

    def words(self) -> str:
        return "other changes came meanwhile, and it is now on top of them"


class AttemptStarted(Event, frozen=True):
    attempt: int
    of: int

    def words(self) -> str:
        return f"attempt {self.attempt} of {self.of}"


class AttemptFailed(Event, frozen=True):
    why: str
    feedback: str
    blameless: bool = False

    def words(self) -> str:
        return f"{'back to the worker' if self.blameless else 'attempt failed'}: {self.why}"


class Reported(Event, frozen=True):
    status: str
    summary: str
    claim: Claim | None = None

    def words(self) -> str:
        return f"the worker says {self.status}: {self.summary}"


class Checked(Event, frozen=True):
    check: Check

    def words(self) -> str:
        if self.check.flaky:
            return f"check passed when run again, so it is flaky: {self.check.command}"
        return f"check {'passed' if self.check.passed else 'failed'}: {self.check.command}"


class Proved(Event, frozen=True):
    proof: Proof

    def words(self) -> str:
        return ": ".join(filter(None, ("proof", self.proof.verdict, self.proof.why)))


class Flagged(Event, frozen=True):
    flags: tuple[Flag, ...]

    def words(self) -> str:
        return "flagged: " + listed([f"{flag.path} ({flag.why})" for flag in self.flags])


class Reviewed(Event, frozen=True):
    approved: bool
    findings: tuple[str, ...]

    def words(self) -> str:
        if self.approved:
            return "review approved"
        return f"not approved: {'; '.join(self.findings)}"


class Found(Event, frozen=True):
    """What a role noticed outside its item, and left alone."""

    role: str
    texts: tuple[str, ...]

    def words(self) -> str:
        return f"the {self.role} noticed: {'; '.join(self.texts)}"


class Delivering(Event, frozen=True):
    """The work is going into the checkout. Unless the item lands, it is taken out again."""

    work: Work


class TakenBack(Event, frozen=True):
    move: Work

    def edits(self) -> Edits:
        return Edits(move=self.move)


class ItemLanded(StateChange, frozen=True):
    landing: str
    text: str
    fingerprint: str
    work: Work
    notes: str
    green: tuple[str, ...]
    boxes: tuple[str, ...]
    commit_message: str = ""
    # The commands that passed without seeing the work, and so count for nothing.
    blind: tuple[str, ...] = ()
    # Empty if it landed in the checkout.
    branch: str = ""
    commit: NewCommit | None = None
    # Of a @repeat item. Until its goal is met, `state` is open and there is no tick.
    round: Round | None = None

    def words(self) -> str:
        words = super().words()
        if self.round and self.state is State.OPEN:
            words = f"round {self.round.number} is kept"
        if self.commit:
            return f"{words} ({self.commit.sha[:7]})"
        return words

    def edits(self) -> Edits:
        return Edits(tick=self.boxes, advance=self.commit)


class RoundStarted(Event, frozen=True):
    round: int
    of: int
    # Where the round starts from.
    goal: Goal

    def words(self) -> str:
        return f"round {self.round} of {self.of}"


class RoundDropped(Event, frozen=True):
    round: Round

    def words(self) -> str:
        return f"round {self.round.number} is not kept: {self.round.why}"


class ItemVerified(StateChange, frozen=True):
    """A pending item's checks pass at last."""

    green: tuple[str, ...]
    boxes: tuple[str, ...]

    def edits(self) -> Edits:
        return Edits(tick=self.boxes)


class ItemSetAside(StateChange, frozen=True):
    text: str
    fingerprint: str
    fork: str = ""
    options: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()
    work: Work | None = None
    spoiled: bool = False
    move: Work | None = None

    def edits(self) -> Edits | None:
        return Edits(move=self.move) if self.move else None


class ItemPaused(Event, frozen=True):
    """It was cut short in the checkout itself, and its edits stay there. After a kill, `tree` is unknown."""

    tree: str | None = None

    def words(self) -> str:
        return "cut short; its edits stay in the checkout"


class ItemReset(_Message, frozen=True):
    """The driver has reopened it."""

    why: str = ""


# The end of the night


class SentBack(Event, frozen=True):
    """Its work has broken these commands. It keeps that work, and has no tick until they pass."""

    why: str
    feedback: str
    broken: tuple[str, ...]
    boxes: tuple[str, ...]

    def words(self) -> str:
        return f"sent back: {self.why}"

    def edits(self) -> Edits:
        return Edits(untick=self.boxes)


class NightChecked(Event, frozen=True):
    outcomes: tuple[Outcome, ...]

    def words(self) -> str:
        passed = sum(outcome.check.passed for outcome in self.outcomes)
        return f"on the final code, {passed} of {counted(len(self.outcomes), 'check')} passed"


class FinalReviewed(Event, frozen=True):
    # A digest of the mission and the change that it speaks of.
    subject: str
    # Empty if the reviewer gave no verdict.
    criteria: tuple[Criterion, ...]
    found: tuple[str, ...] = ()

    @property
    def unmet(self) -> list[Criterion]:
        return [criterion for criterion in self.criteria if not criterion.met]

    def words(self) -> str:
        if not self.criteria:
            return "the final reviewer gave no verdict"
        return (
            f"final review: {len(self.criteria) - len(self.unmet)} of {len(self.criteria)} criteria are met"
        )


# Conversations


class TurnStarted(Event, frozen=True):
    role: str
    session: str | None

    def words(self) -> str:
        return f"the {self.role} is at work"


class TurnEnded(Event, frozen=True):
    role: str
    outcome: str
    cost_known: bool

    def words(self) -> str:
        return f"the {self.role}'s turn ended: {self.outcome}"


class Spent(Event, frozen=True):
    role: str
    usd: float

    def words(self) -> str:
        return f"the {self.role} spent ${self.usd:.4f}"


class Denied(Event, frozen=True):
    tool: str
    subject: str
    why: str

    def words(self) -> str:
        return f"denied: {self.tool} {self.subject}"


class Waiting(Event, frozen=True):
    until: float
    cause: str
    why: str

    def words(self) -> str:
        until = datetime.fromtimestamp(self.until)
        return f"{self.why}; waiting until {until:%a %H:%M:%S} ({duration(self.until - self.time)})"


# Decisions, and the owner's commands


class _Decision(Event, frozen=True):
    decision: Decision

    def words(self) -> str:
        doubt = " (for your review)" if self.decision.review else ""
        return f"D{self.decision.number} by the {self.decision.by}{doubt}: {self.decision.decision}"

    def edits(self) -> Edits:
        return Edits(decision=self.decision)


class Decided(_Decision, frozen=True):
    overrules: int | None = None
    # The fork's general form, in the words of whoever decided it.
    kind_of_fork: str = ""


class Answered(_Decision, frozen=True):
    message_id: str
    # A @human item's, which the answer ticks.
    boxes: tuple[str, ...] = ()

    def edits(self) -> Edits:
        return Edits(decision=self.decision, tick=self.boxes)


class ItemReopened(Event, frozen=True):
    """The owner has undone the item, or overruled one of its decisions."""

    boxes: tuple[str, ...]
    undone: tuple[str, ...] = ()
    move: Work | None = None
    decision: Decision | None = None
    overrules: int | None = None
    feedback: str = ""
    revert: NewCommit | None = None

    def edits(self) -> Edits:
        return Edits(move=self.move, untick=self.boxes, decision=self.decision, advance=self.revert)


class ItemRevised(_Decision, frozen=True):
    """The owner keeps the item's work and asks for a change to it. It has no tick until that lands."""

    message_id: str
    boxes: tuple[str, ...]
    feedback: str

    def words(self) -> str:
        return f"to be revised, by the owner's D{self.decision.number}: {self.decision.decision}"

    def edits(self) -> Edits:
        return Edits(decision=self.decision, untick=self.boxes)


class RuleWorded(Event, frozen=True):
    """The line for the charter that was made of an overruling, whether or not the owner added it."""

    decision: int
    line: str

    def words(self) -> str:
        return f"D{self.decision} as a rule: {self.line.removeprefix('- ')}"


class DecisionAccepted(Event, frozen=True):
    decision: int
    message_id: str

    def words(self) -> str:
        return f"the owner accepted D{self.decision}"


class FindingAccepted(Event, frozen=True):
    """The finding is in the plan, as this item."""

    finding: int
    message_id: str
    is_open: bool

    def words(self) -> str:
        return f"the owner added it to the plan, from F{self.finding}"


class Committed(_Message, frozen=True):
    landing: str
    # Empty if there was nothing to commit.
    sha: str
    made_commit: bool = False


Record = (
    RunStarted
    | ProjectMoved
    | BranchStarted
    | DriveStarted
    | DriveEnded
    | Notice
    | GitChanged
    | CheckoutLeft
    | Baseline
    | BoxesAdded
    | BoxesReopened
    | BoxesRestored
    | FilesMoved
    | Applied
    | ItemStarted
    | ItemRebased
    | AttemptStarted
    | AttemptFailed
    | Reported
    | Checked
    | Proved
    | Flagged
    | Reviewed
    | Found
    | Delivering
    | TakenBack
    | ItemLanded
    | RoundStarted
    | RoundDropped
    | ItemVerified
    | ItemSetAside
    | ItemPaused
    | ItemReset
    | SentBack
    | NightChecked
    | FinalReviewed
    | TurnStarted
    | TurnEnded
    | Spent
    | Denied
    | Waiting
    | Decided
    | Answered
    | ItemReopened
    | ItemRevised
    | RuleWorded
    | DecisionAccepted
    | FindingAccepted
    | Committed
)


class _Line(Struct):
    """msgspec works a union out afresh for each call, unless it is a struct's field."""

    record: Record


def record_from(fields: dict[str, Any]) -> Record:
    return convert({"record": fields}, _Line).record
