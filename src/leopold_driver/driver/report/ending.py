"""The end of the night: the checks on the final code, and the final review."""

from dataclasses import dataclass

from leopold_driver.driver.journal.history import History
from leopold_driver.driver.journal.records import FinalReviewed
from leopold_driver.driver.journal.values import Criterion, Outcome
from leopold_driver.text import counted, listed


@dataclass(frozen=True)
class Ending:
    outcomes: tuple[Outcome, ...]
    review: FinalReviewed | None

    @property
    def failed(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if not outcome.check.passed]

    @property
    def blocking(self) -> list[Outcome]:
        return [outcome for outcome in self.failed if outcome.blocks]

    @property
    def tolerated(self) -> list[Outcome]:
        return [outcome for outcome in self.failed if not outcome.blocks]

    @property
    def named(self) -> list[Outcome]:
        """Each final check, and those of the items' own that did not simply pass."""
        return [one for one in self.outcomes if not one.items or not one.check.passed or one.check.flaky]

    @property
    def held(self) -> str:
        held = len(self.outcomes) - len(self.failed)
        return f"{held} of {counted(len(self.outcomes), 'check')} held on the final code."

    @property
    def met(self) -> list[Criterion]:
        if self.review is None:
            return []
        return [criterion for criterion in self.review.criteria if criterion.met]

    @property
    def unmet(self) -> list[Criterion]:
        if self.review is None:
            return []
        return self.review.unmet

    @property
    def verdict(self) -> str:
        """Empty if there was no final review."""
        if self.review is None:
            return ""
        if not self.review.criteria:
            return "The final reviewer gave no verdict."
        return f"The final reviewer found {len(self.met)} of {criteria(len(self.review.criteria))} met."


def ending_of(history: History) -> Ending:
    return Ending(history.outcomes, history.final_review)


def criteria(number: int) -> str:
    if number == 1:
        return "1 criterion of done"
    return f"{number} criteria of done"


def outcome_line(outcome: Outcome) -> str:
    check = outcome.check
    subject = f"The final check `{check.command}`"
    if outcome.items:
        subject = f"The check `{check.command}` of item {listed([str(number) for number in outcome.items])}"
    if not check.passed:
        return f"{subject} fails on the final code ({check.result})"
    if check.flaky:
        return f"{subject} is flaky: it passed only when run again"
    return f"{subject} passed"
