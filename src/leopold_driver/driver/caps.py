"""The caps on one drive's time, attempts and failures, each with what the owner is then told."""

import time
from datetime import datetime, timedelta

from leopold_driver.brief import Guardrails
from leopold_driver.driver.states import SATISFYING, State, Stop, StopReason
from leopold_driver.session import Login
from leopold_driver.text import cost_in_words, counted


def end_of_night(guardrails: Guardrails, start: float) -> float | None:
    """The earlier of `time_budget` and the next `until` on the local clock."""
    ends = []
    if guardrails.time_budget is not None:
        ends.append(start + guardrails.time_budget)
    if guardrails.until is not None:
        now = datetime.fromtimestamp(start)
        until = datetime.combine(now.date(), guardrails.until)
        if until <= now:
            until += timedelta(days=1)
        ends.append(until.timestamp())
    return min(ends, default=None)


def budget_in_words(guardrails: Guardrails, login: Login) -> str:
    budget = guardrails.budget(is_billed=login.is_billed)
    if budget is None:
        return "no budget"
    if guardrails.budget_usd is None:
        return f"${budget:.2f} (the default budget_usd)"
    return cost_in_words(budget, is_estimate=not login.is_billed)


class Caps:
    def __init__(self, guardrails: Guardrails) -> None:
        self._guardrails = guardrails
        self._ends_at = end_of_night(guardrails, time.time())
        self._attempts = 0
        self._failures_in_a_row = 0

    def count(self, ending: State) -> None:
        if ending is State.FAILED:
            self._failures_in_a_row += 1
        elif ending in SATISFYING:
            self._failures_in_a_row = 0
        elif ending in (State.PARKED, State.WAITING):
            # An attempt that ended in a question was not used up.
            self._attempts -= 1

    def count_kept_round(self) -> None:
        """Work has landed, so whatever failed the items before it is not common to all."""
        self._failures_in_a_row = 0

    def check_clock(self) -> None:
        if self._ends_at is not None and time.time() >= self._ends_at:
            raise Stop(StopReason.TIME, "The run's time is up (time_budget or until). Drive again to go on.")

    def take_item(self) -> Stop | None:
        """Count an item's first attempt, or say why no item may start."""
        if self._failures_in_a_row >= self._guardrails.max_failures:
            return Stop(
                StopReason.FAILURES,
                f"{counted(self._failures_in_a_row, 'item')} failed in a row (max_failures), so the cause may"
                " be common to all. See why they failed, then drive again.",
            )
        return self.take_attempt()

    def take_attempt(self) -> Stop | None:
        most = self._guardrails.max_iterations
        if most is not None and self._attempts >= most:
            return Stop(
                StopReason.ITERATIONS,
                f"{counted(self._attempts, 'attempt')} made in all (max_iterations). Drive again to go on.",
            )
        self._attempts += 1
        return None
