"""The budget's two caps, and the day or month that each holds for."""

import math
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Literal
from zoneinfo import ZoneInfo

from leopold_driver.leo.config.times import day_of
from leopold_driver.leo.config.values import Budget

Period = Literal["day", "month"]

DEFAULT_DAILY_USD = 10.0
KEYS: dict[Period, str] = {"day": "budget.daily_usd", "month": "budget.monthly_usd"}


@dataclass(frozen=True)
class Cap:
    period: Period
    usd: float

    def __str__(self) -> str:
        return f"{dollars(self.usd)} a {self.period}"


def caps_of(budget: Budget, *, is_billed: bool) -> list[Cap]:
    """The month's comes first, since it holds the longer."""
    daily = budget.daily_usd
    if daily is None and is_billed:
        daily = DEFAULT_DAILY_USD
    amounts: dict[Period, float | None] = {"month": budget.monthly_usd, "day": daily}
    return [Cap(period, usd) for period, usd in amounts.items() if usd is not None and math.isfinite(usd)]


def span_of(period: Period, now: float, zone: str) -> tuple[float, float]:
    """When the day or month that holds `now` began, and when it ends."""
    today = day_of(now, zone)
    if period == "day":
        return midnight(today, zone), midnight(today + timedelta(days=1), zone)
    first = today.replace(day=1)
    next_first = (first + timedelta(days=31)).replace(day=1)
    return midnight(first, zone), midnight(next_first, zone)


def midnight(day: date, zone: str) -> float:
    return datetime(day.year, day.month, day.day, tzinfo=ZoneInfo(zone)).timestamp()


def dollars(usd: float) -> str:
    """A quiet run costs less than a cent, which is not nothing."""
    if 0 < usd < 0.01:
        return f"${usd:.4f}"
    return f"${usd:.2f}"
