"""What the roles may spend between them."""

from leopold_driver.driver.journal.history import History
from leopold_driver.driver.states import Stop, StopReason


class Budget:
    """What the history had spent when this was made counts too, unless `afresh`."""

    def __init__(self, limit_usd: float | None, history: History, *, afresh: bool = False) -> None:
        self._limit_usd = limit_usd
        self._history = history
        self._uncounted = history.cost_usd if afresh else 0.0

    @property
    def spent(self) -> float:
        return self._history.cost_usd - self._uncounted

    def is_set(self) -> bool:
        return self._limit_usd is not None

    def has_room(self) -> bool:
        return self._limit_usd is None or round(self.spent, 9) < self._limit_usd

    def used_up(self) -> Stop:
        spent = f"${self.spent:.2f}"
        if self._history.cost_is_estimate:
            spent = f"An estimated {spent}"
        return Stop(
            StopReason.BUDGET,
            f"{spent} is spent, of a budget of ${self._limit_usd or 0:.2f}."
            " To go on, drive with a higher --budget-usd, or with --new-run to count from zero.",
        )

    def cannot_be_kept(self, why: str) -> Stop:
        return Stop(
            StopReason.BUDGET,
            f"The cost cannot be read from Claude Code ({why}), so the budget of ${self._limit_usd or 0:.2f}"
            " cannot be kept. Upgrade or reinstall Leopold, which brings a Claude Code that it can read."
            " To go on with no budget, drive with --budget-usd none.",
        )
