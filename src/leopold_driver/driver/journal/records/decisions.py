"""The records of decisions, and of the owner's commands."""

from leopold_driver.brief import Decision
from leopold_driver.driver.journal.records.event import Announcement, Event
from leopold_driver.driver.journal.values import Edits, NewCommit, Work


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


class Committed(Announcement, frozen=True):
    landing: str
    # Empty if there was nothing to commit.
    sha: str
    made_commit: bool = False
