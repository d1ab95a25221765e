"""Due times, against a person who watches the clock for a year and knows nothing of cronsim."""

from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from leopold_driver.leo.config import Task
from leopold_driver.leo.schedule import in_words, next_run
from leopold_driver.leo.schedule.due import last_due

# Changes at 02:00, of half an hour, at :45, at midnight (two kinds), of two hours, and none at all.
ZONES = [
    "America/New_York",
    "Australia/Lord_Howe",
    "Pacific/Chatham",
    "America/Santiago",
    "America/Havana",
    "Antarctica/Troll",
    "Asia/Kathmandu",
]
START, END = (int(datetime(year, 1, 1, tzinfo=UTC).timestamp()) for year in (2025, 2026))
# The schedules below, and every change of these clocks, fall on quarters of an hour.
STEP = 900


def task(schedule, zone="UTC", at=None):
    return Task("t", schedule, zone, Path("/"), None, "Hello", at=at)


def moment(text):
    return datetime.fromisoformat(text).timestamp()


@cache
def watched(zone):
    """For each glance: the time, what the clock shows, and the times of day reached for the first time."""
    glances = []
    clock = ZoneInfo(zone)
    furthest = datetime.fromtimestamp(START, clock).replace(tzinfo=None)
    for now in range(START + STEP, END + 1, STEP):
        shown = datetime.fromtimestamp(now, clock).replace(tzinfo=None)
        reached = []
        while furthest < shown:
            furthest += timedelta(seconds=STEP)
            reached.append(furthest)
        glances.append((now, [shown], reached))
    return glances


@cache
def near_changes(zone):
    """The glances within four days of a change of the clock, or of New Year where it has none."""
    glances = watched(zone)
    changes = [index for index, (_, _, reached) in enumerate(glances) if len(reached) != 1] or [0]
    reach = 4 * 86400 // STEP
    return [glances[max(0, index - reach) : index + reach] for index in sorted({changes[0], changes[-1]})]


def expected(glances, minutes, hours, weekdays):
    return sorted(
        {
            now
            for now, shown, reached in glances
            for wall in (reached if hours else shown)
            if wall.minute in minutes
            and (not hours or wall.hour in hours)
            and (not weekdays or wall.isoweekday() in weekdays)
        }
    )


def due_during(glances, subject):
    found = [glances[0][0] - STEP]
    while (due := next_run(subject, found[-1])) <= glances[-1][0]:
        found.append(due)
    return found[1:]


def written(*fields):
    minutes, hours, weekdays = (",".join(map(str, sorted(field))) or "*" for field in fields)
    return f"{minutes} {hours} * * {weekdays}"


@pytest.mark.parametrize("zone", ZONES)
@settings(max_examples=3)
@given(
    minutes=st.sets(st.sampled_from([0, 15, 30, 45]), min_size=1, max_size=2),
    hours=st.sets(st.sampled_from([0, 1, 2, 3, 9, 23]), max_size=4),
    weekdays=st.sampled_from([(), (), (7,), (6, 7), (1, 2, 3, 4, 5)]),
)
def test_the_week_of_a_clock_change_is_what_watching_the_clock_gives(zone, minutes, hours, weekdays):
    subject = task(written(minutes, hours, weekdays), zone)
    for week in near_changes(zone):
        assert due_during(week, subject) == expected(week, minutes, hours, weekdays)


@pytest.mark.parametrize("zone", ZONES)
def test_a_year_of_due_times_is_what_watching_the_clock_gives(zone):
    fields = (30,), (0, 2), (6, 7)
    assert due_during(watched(zone), task(written(*fields), zone)) == expected(watched(zone), *fields)


@pytest.mark.parametrize("zone", ZONES[:-1])
@pytest.mark.parametrize("hours", [(), (2,), (0, 1, 2, 3, 23)])
@pytest.mark.parametrize("minutes", [(0,), (15, 45)])
def test_any_moment_near_a_clock_change_sees_the_same_due_times(zone, minutes, hours):
    subject = task(written(minutes, hours, ()), zone)
    for week in near_changes(zone):
        change, _, reached = week[len(week) // 2]
        assert len(reached) != 1
        near = [due for due in expected(week, minutes, hours, ()) if abs(due - change) < 3 * 86400]
        for now in range(change - 9000, change + 9000, 900):
            assert next_run(subject, now + 0.5) == min(due for due in near if due > now)
            assert last_due(subject, change - 3 * 86400, now) == max(due for due in near if due <= now)


@pytest.mark.parametrize(
    ("schedule", "after", "then"),
    [
        ("30 2 * * *", "2025-03-09T00:00-05:00", "2025-03-09T03:00-04:00"),
        ("30 1 * * *", "2025-11-02T01:30-04:00", "2025-11-03T01:30-05:00"),
        ("0 30 1 * * *", "2025-11-02T01:30-04:00", "2025-11-03T01:30-05:00"),
        ("30 * * * *", "2025-11-02T01:30-04:00", "2025-11-02T01:30-05:00"),
        ("*/20 * * * * *", "2025-11-02T01:59:41-04:00", "2025-11-02T01:00-05:00"),
        ("0 9 29 2 *", "2025-01-01T00:00-05:00", "2028-02-29T09:00-05:00"),
        ("0 9 L * *", "2025-02-01T00:00-05:00", "2025-02-28T09:00-05:00"),
    ],
)
def test_the_next_run_in_new_york(schedule, after, then):
    assert next_run(task(schedule, "America/New_York"), moment(after)) == moment(then)


def test_a_one_off_task_has_one_next_run():
    at = moment("2025-06-06T09:00+02:00")
    reminder = task(None, "Europe/Berlin", at)
    assert (next_run(reminder, at - 1), next_run(reminder, at)) == (at, None)
    assert in_words(reminder) == "Once, on Fri 2025-06-06 09:00 (Europe/Berlin)"


def test_a_schedule_is_told_in_words_with_its_zone():
    assert in_words(task("0 9 * * 1", "Asia/Tokyo")) == "At 09:00 on Monday (Asia/Tokyo)"
