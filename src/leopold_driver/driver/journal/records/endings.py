"""The records of how an item ends: landed, set aside or cut short."""

from leopold_driver.driver.journal.records.event import Announcement, Event, StateChange
from leopold_driver.driver.journal.values import Edits, NewCommit, Round, Work
from leopold_driver.driver.states import State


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


class ItemReset(Announcement, frozen=True):
    """The driver has reopened it."""

    why: str = ""
