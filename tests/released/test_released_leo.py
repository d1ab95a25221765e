"""A leo.yaml and a leo.db that the release wrote, by make_leo.py, open whole."""

import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

from leo_rig import Leo
from leopold_driver.leo.chat.ledger import Ledger
from leopold_driver.leo.spending.usage import usage_of
from leopold_driver.leo.tasks import runs
from leopold_driver.leo.tasks.health import trouble
from leopold_driver.telegram import Address

STORED = Path(__file__).with_name("leo")


@pytest.fixture
def leo(home, telegram):
    def stored(name):
        text = (STORED / name).read_text().replace("@HOME@", str(home))
        return text.replace("@API_URL@", telegram.api_url).replace("@TOKEN@", telegram.token)

    leo = Leo(home)
    leo.write("leo.yaml", stored("leo.yaml"))
    leo.config.state.mkdir(mode=0o700)
    with closing(sqlite3.connect(leo.config.database)) as db:
        db.executescript(stored("leo.sql"))
    return leo


def test_its_tasks_runs_and_conversation_are_there(leo):
    config = leo.config
    memory = Ledger(config.database).memory(Address("4242"))

    assert (list(config.tasks), config.broken) == (["heartbeat", "pills", "club"], {})
    assert [run.outcome for run in runs.recent(config)] == ["failed", "reported", "silent", "reported"]
    assert trouble(config, "heartbeat").startswith("failing since")
    assert (memory.session_id, memory.cost_usd) == ("74a98f7e-e75b-4670-a490-4ac659893d99", 0.004)


def test_what_its_tasks_spent_counts_once(leo):
    then = runs.recent(leo.config)[0].started
    for _ in range(2):
        spent = usage_of(leo.config, then).by_source
        assert {name: each.today_usd for name, each in spent.items()} == {"heartbeat": 0.008, "club": 0.004}


def test_what_it_had_not_sent_goes_out_with_the_next_report(leo, telegram, monkeypatch):
    then = runs.recent(leo.config)[0].started
    monkeypatch.setattr(time, "time", lambda: then + 60)
    leo.write("leo.yaml", leo.read("leo.yaml") + "  tide: {schedule: '@daily', message: Low water.}\n")

    assert leo.run("tide").delivered
    assert sorted(telegram.texts) == ["Low water.", "Not sent yet."]
