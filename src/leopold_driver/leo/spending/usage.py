"""What was spent, by task and by day, for `leo usage` and /usage."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

from leopold_driver.leo.config.times import day_of
from leopold_driver.leo.config.values import Config
from leopold_driver.leo.spending import ledger
from leopold_driver.leo.spending.allowance import Allowance
from leopold_driver.leo.spending.caps import Cap, dollars, midnight, span_of
from leopold_driver.text import one_line

_WEEK = timedelta(days=6)
_LONGEST_NAME = 40


@dataclass(frozen=True)
class Totals:
    today_usd: float
    week_usd: float
    """Today and the six days before it."""

    month_usd: float


@dataclass(frozen=True)
class Usage:
    totals: Totals
    by_source: dict[str, Totals]
    by_day: dict[date, float]
    """The newest first, for the days of the week and the month on which something was spent."""

    caps: list[Cap]
    is_estimate: bool
    timezone: str
    budget_in_words: str
    refusal: str
    """Empty while the budget has room."""


def usage_of(config: Config, now: float) -> Usage:
    zone, allowance = config.timezone, Allowance(config)
    today = day_of(now, zone)
    first = min(today - _WEEK, today.replace(day=1))
    everything: dict[date, float] = defaultdict(float)
    sources: dict[str, dict[date, float]] = defaultdict(lambda: defaultdict(float))
    for charge in ledger.charges(config, midnight(first, zone), span_of("day", now, zone)[1]):
        day = day_of(charge.time, zone)
        everything[day] += charge.usd
        sources[charge.source][day] += charge.usd
    dearest_first = sorted(sources, key=lambda source: -sum(sources[source].values()))
    return Usage(
        totals=_totals(everything, today),
        by_source={source: _totals(sources[source], today) for source in dearest_first},
        by_day={day: round(everything[day], 6) for day in sorted(everything, reverse=True)},
        caps=allowance.caps,
        is_estimate=allowance.is_estimate,
        timezone=zone,
        budget_in_words=allowance.in_words(),
        refusal=allowance.refusal(),
    )


def as_json(usage: Usage) -> dict[str, Any]:
    caps = {cap.period: cap.usd for cap in usage.caps}
    return {
        **vars(usage.totals),
        "cost_is_estimate": usage.is_estimate,
        "timezone": usage.timezone,
        "budget": {"daily_usd": caps.get("day"), "monthly_usd": caps.get("month")},
        "by_task": [{"task": source, **vars(totals)} for source, totals in usage.by_source.items()],
        "by_day": [{"day": day.isoformat(), "usd": usd} for day, usd in usage.by_day.items()],
    }


def summary(usage: Usage) -> list[str]:
    today, week, month = _amounts(usage.totals)
    spent = f"Spent: {today} today, {week} in the last 7 days, {month} this month."
    if usage.is_estimate:
        spent += " These are estimates at API prices: your subscription pays."
    return [spent, usage.refusal or usage.budget_in_words]


def tables(usage: Usage) -> list[list[str]]:
    """The lines of each, to be shown in a fixed width."""
    if not usage.by_day:
        return []
    sources = [(one_line(name, _LONGEST_NAME), *_amounts(each)) for name, each in usage.by_source.items()]
    days = [(f"{day:%a %Y-%m-%d}", dollars(usd)) for day, usd in usage.by_day.items()]
    return [_aligned([("TASK", "TODAY", "7 DAYS", "MONTH"), *sources]), _aligned([("DAY", "SPENT"), *days])]


def _totals(by_day: dict[date, float], today: date) -> Totals:
    def since(first: date) -> float:
        return round(sum((usd for day, usd in by_day.items() if day >= first), 0.0), 6)

    return Totals(since(today), since(today - _WEEK), since(today.replace(day=1)))


def _amounts(totals: Totals) -> Iterable[str]:
    return map(dollars, (totals.today_usd, totals.week_usd, totals.month_usd))


def _aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    first, *others = (max(map(len, column)) for column in zip(*rows, strict=True))
    return ["  ".join([name.ljust(first), *map(str.rjust, amounts, others)]) for name, *amounts in rows]
