from datetime import datetime
from itertools import islice, pairwise

import pytest
from cronsim import CronSim
from hypothesis import given, settings
from hypothesis import strategies as st

from leopold_driver.leo.migrate.schedules import every, timing_of
from leopold_driver.leo.migrate.steps import Unfit

# Monday 2026-01-05, 09:10 UTC.
ANCHOR = 1_767_604_200_000


def timing(**schedule):
    return timing_of({"schedule": schedule}, host_zone="Asia/Tokyo", zone="UTC", now=ANCHOR / 1000)


def runs(schedule, count):
    return list(islice(CronSim(schedule, datetime(2026, 1, 1)), count))


@pytest.mark.parametrize(
    ("minutes", "schedule", "is_exact"),
    [
        (5, "*/5 * * * *", True),
        (60, "10 * * * *", True),
        (360, "10 3,9,15,21 * * *", True),
        (1440, "10 9 * * *", True),
        (10080, "10 9 * * 1", True),
        (45, "10 * * * *", False),
        (14 * 1440, "10 9 1,15 * *", False),
        (30 * 1440, "10 9 5 * *", False),
    ],
)
def test_an_interval_keeps_its_anchor_and_says_when_it_is_not_exact(minutes, schedule, is_exact):
    found = timing(kind="every", everyMs=minutes * 60_000, anchorMs=ANCHOR)
    assert (found.schedule, not found.differences) == (schedule, is_exact)


@settings(max_examples=40)
@given(st.integers(1, 1440) | st.integers(1, 28 * 1440), st.integers(0, 2**31))
def test_an_interval_of_up_to_four_weeks_never_gets_shorter(minutes, anchor):
    found = every(minutes * 60, "UTC", anchor)
    gaps = {(b - a).total_seconds() / 60 for a, b in pairwise(runs(found.schedule, 30))}
    assert min(gaps) >= minutes
    assert found.differences or gaps == {minutes}


@settings(max_examples=40)
@given(st.integers(1, 1440), st.integers(0, 1439), st.integers(1, 1439))
def test_nothing_runs_outside_the_active_hours(minutes, start, length):
    found = every(minutes * 60, "UTC", window=(start, (start + length) % 1440))
    assert all((due.hour * 60 + due.minute - start) % 1440 < length for due in runs(found.schedule, 50))


@pytest.mark.parametrize(
    ("expression", "schedule"),
    [
        ("15 30 7 * * MON-FRI", "15 30 7 * * MON-FRI"),
        ("0 9 ? * 1", "0 9 * * 1"),
        ("0 9 8-14 * +MON", "0 9 * * MON#2"),
        ("0 9 */2 * 1", "0 9 1-31/2 * 1"),
        ("@daily", "0 0 * * *"),
    ],
)
def test_an_expression_keeps_its_meaning_and_the_hosts_zone(expression, schedule):
    found = timing(cron=expression)
    assert (found.schedule, found.zone, found.hold) == (schedule, "Asia/Tokyo", None)


@pytest.mark.parametrize("schedule", [{"expr": "*/10 * * * * *"}, {"everyMs": 10_000}])
def test_what_ran_more_than_once_a_minute_is_held_back(schedule):
    assert "more than once a minute" in timing(**schedule).hold


@pytest.mark.parametrize(
    "schedule",
    [{"expr": "0 9 13 * +FRI"}, {"expr": "often"}, {"expr": "0 9 * * *", "tz": "Mars"}, {"at": "soon"}, {}],
)
def test_what_cannot_be_kept_is_refused_rather_than_guessed(schedule):
    with pytest.raises(Unfit):
        timing(**schedule)
