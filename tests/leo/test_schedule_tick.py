"""What a tick decides. Its launches are noted here, and are real in test_schedule_cron.py."""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import pytest

from leopold_driver.leo.config import Config, Task, Telegram
from leopold_driver.leo.schedule import outlook, tick, ticking
from leopold_driver.leo.tasks import runs
from leopold_driver.telegram import Address, Outbox

NINE = datetime.fromisoformat("2025-06-06T09:00+09:00").timestamp()
HOUR, DAY = 3600, 86400
DAILY = Task("news", "0 9 * * *", "Asia/Tokyo", Path("/"), None, "Hello", enabled=True)
REMINDER = replace(DAILY, schedule=None, at=NINE)


class Launches(list):
    """Each launch holds its lifeline, as a process would, until `die`."""

    def __call__(self, config, lifeline, *arguments):
        self.append((arguments[1], os.dup(lifeline.fileno())))

    def die(self):
        while self:
            os.close(self.pop()[1])


@pytest.fixture(autouse=True)
def launches(monkeypatch):
    monkeypatch.setattr(ticking, "launch", noted := Launches())
    yield noted
    noted.die()


@pytest.fixture
def having(tmp_path):
    empty = Config(tmp_path / "leo.yaml", "ada", tmp_path, tmp_path / "ada.md", tmp_path / "state", "UTC")
    return lambda *tasks, **more: replace(empty, tasks={task.name: task for task in tasks}, **more)


def starts(config, *offsets):
    """Tick at these many seconds after nine, and give those at which something started."""
    return [offset for offset in offsets if tick(config, NINE + offset)]


def history(config):
    return [(run.outcome, run.due - NINE) for run in runs.recent(config)]


def test_a_task_starts_once_when_it_is_due_in_its_own_zone(having):
    config = having(DAILY, replace(DAILY, name="london", timezone="Europe/London"))
    assert starts(config, -60, -1, 0, 3, 60) == [0]
    assert tick(config, NINE + 8 * HOUR) == ["london"]
    assert history(config) == []


def test_ticks_at_the_same_moment_start_it_once(having, launches):
    config = having(DAILY, replace(REMINDER, name="once"))
    with ThreadPoolExecutor(8) as pool:
        started = [name for names in pool.map(tick, [config] * 16, [NINE] * 16) for name in names]
    assert sorted(started) == ["news", "once"]
    assert len(launches) == 2
    assert history(config) == []


def test_a_clock_that_is_set_back_repeats_nothing(having):
    config = having(DAILY)
    assert starts(config, 0, DAY, -60, 0, 60, DAY - 60, DAY + 2 * HOUR, 2 * DAY) == [0, DAY, 2 * DAY]
    assert history(config) == []


def test_a_clock_that_was_years_ahead_silences_nothing(having):
    assert starts(having(DAILY), -120, 3000 * DAY + 5 * HOUR, -60, 0) == [0]


def test_after_sleep_one_run_stands_for_all(having):
    config = having(replace(DAILY, schedule="*/10 * * * *"))
    assert starts(config, -60, 400 * DAY + 300, 400 * DAY + 360) == [400 * DAY + 300]


@pytest.mark.parametrize(
    ("catch_up", "late", "ran"), [(HOUR, HOUR, True), (HOUR, HOUR + 1, False), (0, 61, True), (0, 180, False)]
)
def test_a_run_that_is_too_late_is_recorded_as_missed_once(having, catch_up, late, ran):
    config = having(replace(DAILY, catch_up=catch_up))
    assert starts(config, -60, late, late + 60) == ([late] if ran else [])
    assert history(config) == ([] if ran else [("missed", 0)])


@pytest.mark.parametrize(("seen", "ran"), [(59, True), (60, False)])
@pytest.mark.parametrize(
    "before",
    [
        replace(DAILY, name="other", enabled=False),
        replace(DAILY, enabled=False),
        replace(DAILY, schedule="0 20 * * *"),
        replace(DAILY, timezone="Europe/London"),
    ],
    ids=["new", "enabled", "rescheduled", "moved"],
)
def test_a_changed_task_counts_from_the_minute_it_is_first_seen(having, before, seen, ran):
    assert starts(having(DAILY), -180) == starts(having(before), -120) == []
    assert starts(having(DAILY), seen) == ([seen] if ran else [])
    assert history(having()) == []


def test_switching_a_task_off_and_on_does_not_run_it_again(having):
    assert starts(having(DAILY), 0) + starts(having(), 10) + starts(having(DAILY), 20) == [0]


def test_a_one_off_task_runs_once_however_late(having):
    config = having(REMINDER)
    assert outlook(config, REMINDER, NINE - 60) == "next run Fri 2025-06-06 09:00"
    assert outlook(config, REMINDER, NINE + 60) == "due now"
    assert starts(config, -1, 9 * DAY, 9 * DAY + 5, 0, 400 * DAY) == [9 * DAY]
    assert outlook(config, REMINDER, NINE + 60) == "no further runs"


@pytest.mark.parametrize(
    ("task", "started"), [(replace(DAILY, schedule="* * * * *"), []), (REMINDER, ["news"])]
)
def test_backing_off_holds_back_a_recurring_task_only(having, task, started):
    config = having(task)
    for _ in range(3):
        runs.finish(config, runs.begin(config, "news", None), runs.Ending.FAILED)
    assert tick(config, time.time()) == started
    assert ("backing off" in runs.recent(config)[0].detail) == (not started)


def test_a_claim_whose_process_died_shows_in_the_history_once(having, launches):
    config = having(DAILY)
    assert starts(config, 0, HOUR) == [0]
    assert history(config) == []
    launches.die()
    assert starts(config, HOUR + 60, HOUR + 120) == []
    assert history(config) == [("missed", 0)]
    assert list((config.state / "started").iterdir()) == []


def test_a_run_that_died_after_it_began_is_not_called_missed(having, launches):
    config = having(DAILY)
    starts(config, 0)
    runs.finish(config, runs.begin(config, "news", NINE), runs.Ending.INTERRUPTED)
    launches.die()
    starts(config, 60)
    assert history(config) == [("interrupted", 0)]


def test_killed_runs_are_told_once_until_the_task_has_worked(having, launches):
    config = having(DAILY, telegram=Telegram("1:made-up", "42"))
    told = []
    for day, ending in enumerate(["running", "interrupted", "silent", "running"]):
        starts(config, day * DAY)
        runs.finish(config, runs.begin(config, "news", NINE + day * DAY), ending)
        launches.die()
        starts(config, day * DAY + 60)
        told.append(sum("killed" in message.text for message in Outbox(config.database).since(0)))
    assert told == [1, 1, 1, 2]


def test_each_lost_one_off_is_told_in_its_own_words_and_not_to_the_group(having, launches):
    for day in (0, DAY):
        reminder = replace(REMINDER, at=NINE + day, chat_id="-7")
        config = having(reminder, telegram=Telegram("1:made-up", "42", group_id="-9"))
        tick(config, NINE + day, flush=False)
        launches.die()
        for later in (60, 120):
            tick(config, NINE + day + later, flush=False)
    told = Outbox(config.database).since(0)
    assert [(m.address, "Hello" in m.text, "/run news" in m.text) for m in told] == [
        (Address("42"), True, True)
    ] * 2
    assert not launches


def test_a_task_that_cannot_be_started_is_recorded_and_stops_no_other(having, monkeypatch, launches):
    def fail_once(*arguments):
        monkeypatch.setattr(ticking, "launch", launches)
        raise OSError("Cannot allocate memory")

    monkeypatch.setattr(ticking, "launch", fail_once)
    config = having(DAILY, replace(DAILY, name="other"))
    assert tick(config, NINE) == ["other"]
    assert "Cannot allocate memory" in runs.recent(config, "news")[0].detail


def test_a_broken_task_is_logged_once_and_catches_up_when_mended(having):
    broken = having(broken={"news": "leo.yaml:7: a slip"})
    log = broken.state / "tick.log"
    assert starts(having(DAILY), -120) == starts(broken, -60, 0, 60) == []
    assert log.read_text().count("a slip") == 1
    assert starts(having(DAILY), 120) == [120]
    starts(broken, 180)
    assert log.read_text().count("a slip") == 2


def test_a_waiting_message_gets_one_flush_at_a_time(having, launches):
    config = having(telegram=Telegram("1:made-up", "42"))
    tick(config)
    assert launches == []
    Outbox(config.database).add(Address("42"), "Hello")
    for _ in range(2):
        tick(config)
        tick(config)
        assert [command for command, _ in launches] == ["flush"]
        launches.die()
