"""Held and blind runs, a turn's real answer, and a report that outlasts the database."""

import json
import sqlite3
import time

import anyio
import pytest

from leo_rig import Leo
from leopold_driver import database
from leopold_driver.cli.leo.tick import run_tick
from leopold_driver.leo import spending
from leopold_driver.leo.schedule import ticking
from leopold_driver.leo.spending import ledger
from leopold_driver.leo.tasks import holds, reporting, runs, sight
from leopold_driver.leo.tasks.answer import answer_in
from leopold_driver.leo.tasks.attempts import Attempts
from leopold_driver.leo.tasks.health import trouble
from leopold_driver.session import Denied, Outcome, Reply, ToolCall
from leopold_driver.testing import Call, Say

READ_PDF = ToolCall("mcp__leopold__read_document", {"path": "/bills/a.pdf"})
DF = Denied("Bash", {"command": "df -h"}, "Allow it.")


@pytest.fixture
def agent(monkeypatch):
    """Has a function of the run's `Attempts` stand in for the conversation."""

    def install(act):
        async def answer(self, prompt):
            return act(self)

        monkeypatch.setattr(Attempts, "answer", answer)

    return install


@pytest.fixture
def tick(monkeypatch):
    """A tick whose runs are made in this process."""
    claims = []
    monkeypatch.setattr(ticking, "launch", lambda config, line, *words: claims.extend(words[2:]))

    def tick(leo, now):
        ticking.tick(leo.config, now)
        while claims:
            anyio.run(ticking.run_claim, leo.config, int(claims.pop()))
        return [run.outcome for run in reversed(runs.recent(leo.config))]

    return tick


@pytest.mark.parametrize(
    ("earlier", "last", "answer"),
    [
        (("Gale at six.",), "ok", "Gale at six."),
        (("Let me look.", "Gale at six."), "Saved to memory.", "Gale at six.\n\nSaved to memory."),
        (("Let me look.",), "Done.", "Done."),
        (("Two feeds to read.",), "Gale at six.", "Gale at six."),
        (("Two feeds to read.",), "NO_REPLY", "NO_REPLY"),
    ],
)
def test_the_answer_is_found_behind_a_sign_off(earlier, last, answer):
    assert answer_in(Reply(Outcome.ANSWERED, last, earlier=earlier)) == answer


@pytest.mark.parametrize(
    ("calls", "is_blind"),
    [
        ([DF, ToolCall("Read", {"file_path": "a"}), ToolCall("Bash", {"command": "uptime"})], True),
        ([DF, ToolCall("Bash", {"command": "df"})], False),
        ([Denied("Bash", {"command": "ls daily"}, ""), ToolCall("Glob", {})], False),
        ([Denied("Write", {"file_path": "/a"}, "")], False),
        ([Denied("Bash", {"command": "pdftotext a.pdf -"}, ""), READ_PDF], False),
        ([DF, READ_PDF], True),
    ],
)
def test_a_denial_blinds_unless_it_was_a_write_or_was_made_up_for(calls, is_blind):
    assert bool(sight.unseen_by_denial(calls)) == is_blind


def test_a_blind_task_is_told_once_and_again_when_it_can_see(home, telegram, agent):
    leo = Leo.with_bot(home, telegram)
    agent(lambda attempts: attempts.calls.append(DF) or "NO_REPLY")
    assert [leo.run().outcome for _ in range(3)] == ["blind"] * 3
    assert trouble(leo.config, "heartbeat").startswith("blind since")
    assert not runs.backing_off(leo.config, "heartbeat", time.time())
    agent(lambda attempts: "NO_REPLY")
    leo.run()
    leo.run()

    blind, sees = telegram.texts
    assert ("Bash df" in blind, "can see again" in sees, trouble(leo.config, "heartbeat")) == (True, True, "")


def test_a_real_run_waits_for_its_job_and_knows_that_its_server_is_down(home, model, telegram):
    leo = Leo.with_bot(home, telegram, bypass_permissions=True)
    leo.write("config/mcp-servers.json", json.dumps({"mcpServers": {"mail": {"command": "/no/such"}}}))
    leo.write("job.sh", "until grep -q 'Waiting for its' state/heartbeat.log; do sleep 0.1; done")
    job = Call("Bash", {"command": "sh job.sh", "run_in_background": True})
    steps = iter([job, Say("Waiting for the job."), Say("It is built. NO_REPLY")])
    model.script = lambda request: next(steps)
    result = leo.run()

    assert (result.outcome, telegram.texts[0]) == ("blind", "It is built.")
    assert '"mail" failed to start' in telegram.texts[1]
    assert ledger.total(leo.config, 0, time.time()) == pytest.approx(result.cost_usd, abs=1e-6)


def test_a_one_off_waits_for_the_budget_and_is_not_lost(home, telegram, agent, tick):
    agent(lambda attempts: "Gale.")
    tasks = {"once": {"at": "2020-02-03 09:00", "prompt": "Go.", "enabled": True}}
    leo = Leo.with_bot(home, telegram, sections={"tasks": tasks, "budget": {"daily_usd": 1}})
    spending.record(leo.config, "chat", 2)
    assert [tick(leo, time.time()) for _ in range(2)] == [["held"]] * 2
    leo.write("leo.yaml", leo.read("leo.yaml").replace("daily_usd: 1", "daily_usd: 9"))

    assert [tick(leo, time.time()) for _ in range(2)] == [["held", "reported"]] * 2
    assert [text for text in telegram.texts if "budget" not in text] == ["Gale."]
    assert len(telegram.texts) == 2


def test_what_a_precheck_tells_only_once_outlasts_a_hold(home, monkeypatch):
    prompts = []

    async def answer(self, prompt):
        prompts.append(prompt)
        if len(prompts) == 1:
            raise holds.HeldError("Wait.")
        return "Gale."

    monkeypatch.setattr(Attempts, "answer", answer)
    leo = Leo(home, precheck="cat news; : > news")
    leo.write("news", "The glass is falling.")

    assert [leo.run().outcome for _ in range(3)] == ["held", "reported", "empty"]
    assert "The glass is falling." in prompts[1]


def test_at_the_limit_runs_wait_and_one_stands_for_them_all(home, telegram, agent, tick):
    now = time.time()

    def meet_limit(attempts):
        attempts.limit = holds.Limit.met(now + 3600, now)
        raise holds.HeldError("Wait.")

    leo = Leo.with_bot(home, telegram, schedule="* * * * *", enabled=True, notify_on_fail=True)
    agent(meet_limit)
    tick(leo, now)
    agent(lambda attempts: "Gale.")
    assert [tick(leo, now + late) for late in (60, 120)][-1] == ["held"] * 3
    holds.note_limit(leo.config, holds.Limit(0, ""))

    assert [tick(leo, now + 120) for _ in range(2)] == [["held"] * 3 + ["reported"]] * 2
    assert ("usage limit" in telegram.texts[0], telegram.texts[1:]) == (True, ["Gale."])


@pytest.mark.parametrize("patience", [20, 0])
def test_a_report_and_its_cost_outlast_a_lock(home, telegram, agent, monkeypatch, patience):
    leo = Leo(home, {"bot_token": telegram.token, "chat_id": telegram.chat_id, "api_url": telegram.api_url})
    monkeypatch.setattr(database, "_BUSY_SECONDS", 0.01)
    monkeypatch.setattr(reporting, "_REPORT_SECONDS", patience)
    leo.config.state.mkdir()
    other = sqlite3.connect(leo.config.database, isolation_level=None)
    sleep = anyio.sleep

    async def unlock(seconds):
        if seconds:
            other.close()
        await sleep(0)

    def lock(attempts):
        other.execute("BEGIN EXCLUSIVE")
        attempts._meter.reach(0.25)
        return "Gale."

    monkeypatch.setattr(anyio, "sleep", unlock)
    agent(lock)

    assert leo.run().delivered
    report, fault = telegram.texts
    assert (report, "Close the other program" in fault) == ("Gale.", True)
    assert runs.recent(leo.config)[0].cost_usd == ledger.total(leo.config, 0, time.time()) == 0.25


def test_with_a_corrupt_database_the_report_arrives_and_ticks_tell_of_it_once(home, telegram, agent):
    leo = Leo.with_bot(home, telegram)
    agent(lambda attempts: leo.write("state/leo.db", "rubbish" * 999) and "Gale.")
    result = leo.run()
    assert [run_tick(leo.path) for _ in range(2)] == [1, 1]

    assert (result.delivered, telegram.texts[0]) == (True, "Gale.")
    assert ["move it aside" in text for text in telegram.texts[1:]] == [True, True]
