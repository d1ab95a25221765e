"""OpenClaw's `cron`, `every` and `at` as a task's keys."""

import math
import re
from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from cronsim import CronSim

from leopold_driver.leo.config import ConfigError, parse_schedule
from leopold_driver.leo.config.times import parse_moment, parse_zone
from leopold_driver.leo.migrate.loose import Json, number, word
from leopold_driver.leo.migrate.steps import Unfit

DAY = 24 * 60
# In minutes, the intervals that cron keeps exactly.
_EXACT = (1, 2, 3, 4, 5, 6, 10, 12, 15, 20, 30, 60, 120, 180, 240, 360, 480, 720, DAY, 7 * DAY)
_WEEKS_OF_A_MONTH = ("1-7", "8-14", "15-21", "22-28")
_TOO_OFTEN = "it ran more than once a minute, which Leo cannot"


@dataclass(frozen=True)
class Timing:
    zone: str
    schedule: str | None = None
    at: datetime | None = None
    differences: tuple[str, ...] = ()
    # Why it should not start until the owner has looked at it.
    hold: str | None = None


def timing_of(job: Json, *, host_zone: str, zone: str, now: float) -> Timing:
    """A cron expression with no zone of its own ran in the host's, whatever the user's was."""
    given = job.get("schedule")
    expression = word(given, "expr") or word(given, "cron") or word(given)
    kind = word(given, "kind").lower()
    if kind in ("", "cron") and expression:
        return _cron(expression, zone_named(word(given, "tz") or host_zone))
    if kind in ("", "every") and (milliseconds := number(given, "everyMs")):
        anchor = number(given, "anchorMs") or number(job, "createdAtMs") or 0
        return every(milliseconds / 1000, zone, anchor / 1000)
    if kind in ("", "at") and (word(given, "at") or number(given, "atMs")):
        return _once(given, zone, now)
    if kind in ("on-exit", "stream"):
        raise Unfit(f"an event ({kind}) starts it, and Leo's tasks start by the clock")
    raise Unfit("it has no schedule that can be read")


def zone_named(name: str) -> str:
    try:
        return parse_zone(name)
    except ConfigError as error:
        raise Unfit(str(error)) from None


def every(seconds: float, zone: str, anchor: float = 0, window: tuple[int, int] | None = None) -> Timing:
    """An interval that cron cannot keep grows to one that it can, so that it costs no more.

    `window` is the minutes of the day from which, and until which, it may run."""
    minutes = seconds / 60
    start = datetime.fromtimestamp(anchor, ZoneInfo(zone)) if anchor else datetime(2024, 1, 1)
    first = window[0] if window else start.hour * 60 + start.minute
    step = next(step for step in _EXACT if step >= min(minutes, DAY))
    length = (window[1] - first) % DAY or DAY if window else DAY
    times = [divmod((first + offset) % DAY, 60) for offset in range(0, length, step)]
    # Cron has one list of minutes for all hours, so an hour that is only partly active drops out.
    by_hour = Counter(hour for hour, _ in times)
    fullest = by_hour.most_common(1)[0][0]
    past = sorted(minute for hour, minute in times if hour == fullest)
    wanted = set(times)
    hours = sorted(hour for hour in by_hour if all((hour, minute) in wanted for minute in past))
    schedule = f"{_field(past, 60)} {_field(hours, 24)} {_days(minutes, start)}"
    differences = []
    if minutes >= 1 and minutes not in _EXACT:
        differences.append(f"cron cannot keep its interval of {_length(minutes)}")
    if len(hours) * len(past) != len(times):
        differences.append("its active hours are cut to whole hours")
    return Timing(zone, schedule, differences=tuple(differences), hold=_TOO_OFTEN if minutes < 1 else None)


def runs_a_week(timing: Timing, now: float) -> int:
    """In the next seven days. A tick starts a task at most once a minute."""
    if timing.schedule is None:
        return int(timing.at is not None and timing.at.timestamp() < now + 7 * DAY * 60)
    start = datetime.fromtimestamp(now, ZoneInfo(timing.zone)).replace(tzinfo=None)
    runs = 0
    for due in CronSim(" ".join(timing.schedule.split()[-5:]), start):
        if (due - start).total_seconds() > 7 * DAY * 60:
            break
        runs += 1
    return runs


def _days(minutes: float, start: datetime) -> str:
    days = math.ceil(minutes / DAY)
    if days <= 1:
        return "* * *"
    if days == 7:
        return f"* * {start.isoweekday() % 7}"
    if days <= 14:
        # The last one leaves a whole interval before the next month's first, in February too.
        return f"{_field(list(range(1, 30 - days, days)), 0)} * *"
    if months := next((months for months in (1, 2, 3, 4, 6, 12) if days <= months * 31), None):
        chosen = [month for month in range(1, 13) if (month - start.month) % months == 0]
        return f"{min(start.day, 28)} {_field(chosen, 12)} *"
    raise Unfit("its interval is over a year, which cron cannot express")


def _field(values: list[int], whole: int) -> str:
    if len(values) == whole:
        return "*"
    if len(values) > 2 and values == list(range(values[0], values[-1] + 1)):
        return f"{values[0]}-{values[-1]}"
    if len(values) > 2 and values == list(range(0, whole, values[1])):
        return f"*/{values[1]}"
    return ",".join(map(str, values))


def _length(minutes: float) -> str:
    size, unit = next(
        pair for pair in ((DAY, "d"), (60, "h"), (1, "m")) if pair[0] == 1 or not minutes % pair[0]
    )
    return f"{minutes / size:g}{unit}"


def _cron(expression: str, zone: str) -> Timing:
    fields = expression.replace("?", "*").split()
    if len(fields) in (5, 6):
        fields[-3], fields[-1] = _day_and_weekday(fields[-3], fields[-1])
    try:
        schedule = parse_schedule(" ".join(fields))
    except ConfigError as error:
        raise Unfit(str(error).partition("; write")[0]) from None
    too_often = len(fields) == 6 and not fields[0].isdecimal()
    return Timing(
        zone,
        f"0 {schedule.partition(' ')[2]}" if too_often else schedule,
        hold=_TOO_OFTEN if too_often else None,
    )


def _day_and_weekday(day: str, weekday: str) -> tuple[str, str]:
    """In OpenClaw either one is enough, unless the weekday starts with +. In Leo a * at the start says so."""
    both, weekday = weekday.startswith("+"), weekday.removeprefix("+")
    if "*" in (day, weekday) or (both and "*" in (day[0], weekday[:1])):
        return day, weekday
    if not both:
        return re.sub(r"^\*", "1-31", day), re.sub(r"^\*", "0-6", weekday)
    if day in _WEEKS_OF_A_MONTH and weekday.isalnum():
        return "*", f"{weekday}#{_WEEKS_OF_A_MONTH.index(day) + 1}"
    raise Unfit("it needs both a day of the month and a weekday (+), which Leo's schedules cannot say")


def _once(given: object, zone: str, now: float) -> Timing:
    try:
        if milliseconds := number(given, "atMs") or number(given, "at"):
            moment = datetime.fromtimestamp(milliseconds / 1000, UTC)
        else:
            moment = datetime.fromisoformat(word(given, "at").upper())
        moment = moment.replace(tzinfo=moment.tzinfo or UTC, microsecond=0).astimezone(ZoneInfo(zone))
        if moment.timestamp() <= now:
            raise Unfit(f"its one time, {moment:%Y-%m-%d %H:%M} ({zone}), has passed")
        return Timing(zone, at=parse_moment(moment.isoformat()))
    except (ValueError, OverflowError, ConfigError):
        raise Unfit("its time cannot be read as a date") from None
