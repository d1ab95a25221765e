"""Whether the budget has room, and telling the owner as it runs out."""

import math
import time
from dataclasses import dataclass
from functools import cached_property

from leopold_driver.leo.config.times import day_of
from leopold_driver.leo.config.values import Config
from leopold_driver.leo.login import is_on_subscription
from leopold_driver.leo.spending import ledger
from leopold_driver.leo.spending.caps import KEYS, Cap, caps_of, dollars, span_of
from leopold_driver.leo.spending.raising import button_for, command_for, doubled
from leopold_driver.telegram import Address, Outbox

_SOURCE = "(budget)"
_WARNING_SHARE = 0.8
_NOW = {"day": "today", "month": "this month"}
_NEXT = {"day": "midnight", "month": "the first of next month"}


@dataclass(frozen=True)
class Standing:
    cap: Cap
    began: float
    spent_usd: float

    @property
    def is_low(self) -> bool:
        return self.spent_usd >= round(self.cap.usd * _WARNING_SHARE, 6)

    @property
    def is_spent(self) -> bool:
        return self.spent_usd >= self.cap.usd


class Allowance:
    """Each question reads the ledger anew, so it sees what other processes spend."""

    def __init__(self, config: Config) -> None:
        self._config = config

    @cached_property
    def is_estimate(self) -> bool:
        """Finding out may start Claude Code, so it is put off until it matters."""
        return is_on_subscription(self._config)

    @property
    def caps(self) -> list[Cap]:
        budget = self._config.budget
        return caps_of(budget, is_billed=budget.daily_usd is None and not self.is_estimate)

    @property
    def has_cap(self) -> bool:
        return bool(self.caps)

    def has_room(self) -> bool:
        """It also queues what the owner is yet to be told: 80% of a cap, or all of it."""
        low = self._low()
        for standing in low:
            self._tell(standing)
        return not any(standing.is_spent for standing in low)

    def refusal(self) -> str:
        """Why no model is called, for the owner. Empty if there is room."""
        return next((self._news(standing) for standing in self._low() if standing.is_spent), "")

    def in_words(self) -> str:
        if not self.caps:
            return "There is no budget."
        words = f"The budget is {' and '.join(map(str, reversed(self.caps)))}, for tasks and chat together."
        if self.is_estimate:
            return f"{words} On a subscription it caps an estimate at API prices."
        return words

    def _low(self) -> list[Standing]:
        return [each for each in _standings(self._config) if each.is_low and each.cap in self.caps]

    def _tell(self, standing: Standing) -> None:
        config, cap = self._config, standing.cap
        if not (config.telegram and config.telegram.owners_chat):
            return
        # With the amount in it, a cap that was raised is told of afresh.
        key = f"budget:{cap.period}:{day_of(standing.began, config.timezone)}:{cap.usd}:{standing.is_spent}"
        if ledger.is_done(config, key):
            return
        owner = Address(config.telegram.owners_chat)
        buttons = [button_for(doubled(cap, standing.spent_usd))]
        Outbox(config.database).add(owner, self._news(standing), source=_SOURCE, buttons=buttons, key=key)
        ledger.mark_done(config, key)

    def _news(self, standing: Standing) -> str:
        cap = standing.cap
        spent = f"{dollars(standing.spent_usd)} {_NOW[cap.period]}"
        if self.is_estimate:
            spent = f"an estimated {spent}, at API prices"
        remedy = self._remedy(standing)
        if not standing.is_spent:
            return f"80% of the budget of {cap} is used: {spent}. At 100%, tasks and chat stop. {remedy}"
        return (
            f"The budget of {cap} is used up: {spent}. No task or chat calls a model until "
            f"{_NEXT[cap.period]} ({self._config.timezone}); plain reminders still arrive. {remedy}"
        )

    def _remedy(self, standing: Standing) -> str:
        """It may be read in a terminal, which has no `/budget`."""
        setting = f"set `{KEYS[standing.cap.period]}` in leo.yaml"
        if not self._config.telegram:
            return f"To raise it, {setting}."
        command = command_for(doubled(standing.cap, standing.spent_usd))
        return f"To raise it, send `{command}` in Telegram, or {setting}."


def record(config: Config, source: str, usd: float) -> None:
    """Add to what was spent. If that passes 80% of a cap, or the cap, the owner's notice is queued."""
    if usd <= 0 or not math.isfinite(usd):
        return
    ledger.add(config, ledger.Charge(time.time(), source, usd))
    if any(_was_passed(standing, usd) for standing in _standings(config)):
        Allowance(config).has_room()


def _was_passed(after: Standing, usd: float) -> bool:
    before = Standing(after.cap, after.began, round(after.spent_usd - usd, 6))
    return (before.is_low, before.is_spent) != (after.is_low, after.is_spent)


def _standings(config: Config) -> list[Standing]:
    """Against each cap that may hold, whoever pays."""
    now, standings = time.time(), []
    for cap in caps_of(config.budget, is_billed=True):
        began, ends = span_of(cap.period, now, config.timezone)
        standings.append(Standing(cap, began, ledger.total(config, began, ends)))
    return standings
