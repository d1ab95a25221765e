"""The caps on one drive, each with what the owner is told when it is reached."""

import time
from dataclasses import dataclass
from datetime import datetime, timedelta

from leopold_driver.brief import Brief, Guardrails
from leopold_driver.driver.states import SATISFYING, State, Stop, StopReason
from leopold_driver.text import counted


def end_of_night(guardrails: Guardrails, start: float) -> float | None:
    """The earlier of `time_budget` and the next `until` on the local clock."""
    ends = [] if guardrails.time_budget is None else [start + guardrails.time_budget]
    if guardrails.until is not None:
        now = datetime.fromtimestamp(start)
        until = datetime.combine(now.date(), guardrails.until)
        ends.append((until if until > now else until + timedelta(days=1)).timestamp())
    return min(ends, default=None)


def iteration_cap(brief: Brief) -> int:
    open_items = sum(not item.ticked for item in brief.plan.items)
    return brief.guardrails.max_iterations or brief.guardrails.max_attempts * open_items


@dataclass
class Caps:
    guardrails: Guardrails
    max_iterations: int
    ends_at: float | None
    attempts: int = 0
    failures_in_a_row: int = 0

    @classmethod
    def of(cls, brief: Brief) -> "Caps":
        return cls(brief.guardrails, iteration_cap(brief), end_of_night(brief.guardrails, time.time()))

    def can_spend(self, spent: float) -> bool:
        return self.guardrails.budget_usd is None or round(spent, 9) < self.guardrails.budget_usd

    def out_of_budget(self, spent: float) -> Stop:
        return Stop(
            StopReason.BUDGET,
            f"${spent:.2f} is spent, of a budget of ${self.guardrails.budget_usd or 0:.2f}."
            " To go on, drive with a higher --budget-usd, or with --new-run to count from zero.",
        )

    def count(self, ending: State) -> None:
        if ending is State.FAILED:
            self.failures_in_a_row += 1
        elif ending in SATISFYING:
            self.failures_in_a_row = 0
        elif ending in (State.PARKED, State.WAITING):
            # An attempt that ended in a question was not used up.
            self.attempts -= 1

    def check_clock(self) -> None:
        if self.ends_at is not None and time.time() >= self.ends_at:
            raise Stop(StopReason.TIME, "The run's time is up (time_budget or until). Drive again to go on.")

    def take_item(self, spent: float) -> Stop | None:
        """Count an item's first attempt, or say why no item may start."""
        if not self.can_spend(spent):
            return self.out_of_budget(spent)
        if self.failures_in_a_row >= self.guardrails.max_failures:
            return Stop(
                StopReason.FAILURES,
                f"{counted(self.failures_in_a_row, 'item')} failed in a row (max_failures), so the cause may"
                " be common to all. See why they failed, then drive again.",
            )
        return self.take_attempt()

    def take_attempt(self) -> Stop | None:
        if self.attempts >= self.max_iterations:
            return Stop(
                StopReason.ITERATIONS,
                f"{counted(self.attempts, 'attempt')} made in all (max_iterations). Drive again to go on.",
            )
        self.attempts += 1
        return None
