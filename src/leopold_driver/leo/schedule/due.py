"""Due times, as seconds since the epoch.

cronsim is given wall-clock times only. Its own handling of zones steps by whole hours, which passes over
due times where the clocks move by half of one.
"""

from bisect import bisect_left
from collections.abc import Collection, Iterator
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from cronsim import CronSim

from leopold_driver.leo.config import Task


def next_run(task: Task, now: float) -> float | None:
    """The first due time after `now`, whether or not the task is enabled or that run is to be skipped."""
    due = _next_due(task, now)
    if due is None or (task.until is not None and due > task.until):
        return None
    return due


def coming_runs(task: Task, now: float, skipped: Collection[float] = ()) -> Iterator[float]:
    due = next_run(task, now)
    while due is not None:
        if due not in skipped:
            yield due
        due = next_run(task, due)


def is_due_at(task: Task, moment: float) -> bool:
    return next_run(task, moment - 1) == moment


def has_ended(task: Task, now: float) -> bool:
    """Whether its `until` leaves it no further run."""
    if task.until is None:
        return False
    if task.at is not None:
        return task.at > task.until
    return next_run(task, now) is None


def runs_a_day(task: Task) -> int:
    """On a day when it runs at all. None is counted for a task that runs once."""
    if task.schedule is None:
        return 0
    cron = CronSim(task.schedule, datetime.min)
    return len(cron.seconds) * len(cron.minutes) * len(cron.hours)


def _next_due(task: Task, now: float) -> float | None:
    if task.schedule is None:
        return task.at if task.at is not None and task.at > now else None
    zone = ZoneInfo(task.timezone)
    # In an hour that is about to be repeated, earlier wall times are still to come.
    offset = datetime.fromtimestamp(now, zone).replace(fold=1).utcoffset()
    assert offset is not None
    walls = CronSim(task.schedule, datetime.fromtimestamp(now, UTC).replace(tzinfo=None) + offset)
    every_hour = len(walls.hours) == 24
    ahead: list[float] = []
    for wall in walls:
        moments = _showing(wall, zone) if every_hour else [_reaching(wall, zone)]
        ahead += [moment for moment in moments if moment > now]
        if moments and moments[0] > now:
            break
    return min(ahead, default=None)


def last_due(task: Task, after: float, now: float) -> float | None:
    """The latest due time in (after, now]. A year's sleep costs little more than a minute's."""

    def nothing_since(moment: float) -> bool:
        due = next_run(task, moment)
        return due is None or due > now

    if nothing_since(after):
        return None
    seconds = range(int(after), int(now) + 1)
    return float(seconds[bisect_left(seconds, True, key=nothing_since)])


def in_words(task: Task) -> str:
    if task.schedule is None:
        assert task.at is not None
        return f"Once, on {local_time(task.at, task.timezone)} ({task.timezone})"
    words = f"{CronSim(task.schedule, datetime.min).explain()} ({task.timezone})"
    if task.until is None:
        return words
    return f"{words}, until {local_time(task.until, task.timezone)}"


def local_time(moment: float, timezone: str) -> str:
    return f"{datetime.fromtimestamp(moment, ZoneInfo(timezone)):%a %Y-%m-%d %H:%M}"


def _showing(wall: datetime, zone: ZoneInfo) -> list[float]:
    """Each moment when the clock shows this time: none if it is skipped, two if it is repeated."""
    first, second = _folds(wall, zone)
    return sorted({first, second}) if first <= second else []


def _reaching(wall: datetime, zone: ZoneInfo) -> float:
    """The first moment when the clock shows this time or has jumped past it."""
    first, second = _folds(wall, zone)
    if first <= second:
        return first
    gap = range(int(second), int(first) + 1)
    return float(gap[bisect_left(gap, wall, key=lambda at: _wall(at, zone))])


def _folds(wall: datetime, zone: ZoneInfo) -> tuple[float, float]:
    return wall.replace(tzinfo=zone, fold=0).timestamp(), wall.replace(tzinfo=zone, fold=1).timestamp()


def _wall(moment: float, zone: ZoneInfo) -> datetime:
    return datetime.fromtimestamp(moment, zone).replace(tzinfo=None)
