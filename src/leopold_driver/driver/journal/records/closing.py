"""The records of the end of the night."""

from leopold_driver.driver.journal.records.event import Event
from leopold_driver.driver.journal.values import Criterion, Edits, Outcome
from leopold_driver.text import counted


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
