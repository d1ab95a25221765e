"""Whatever stops Leo, or its reports, must reach the owner."""

import time
from functools import partial

import anyio
import pytest

from leo_rig import Leo
from leopold_driver import UsageError
from leopold_driver.cli.leo.tick import run_tick
from leopold_driver.leo.config.redaction import redact
from leopold_driver.leo.delivery import send_now
from leopold_driver.leo.schedule import ticking
from leopold_driver.leo.setup import doctor
from leopold_driver.leo.tasks import runs
from leopold_driver.leo.tasks.attempts import Attempts
from leopold_driver.leo.tasks.run import run_configured
from leopold_driver.telegram import Address, BotClient, Forbidden, Outbox
from rig import wait_for


@pytest.fixture
def launched(monkeypatch):
    commands = []
    monkeypatch.setattr(ticking, "launch", lambda config, lifeline, *words: commands.append(words[1]))
    return commands


@pytest.fixture
def gale(monkeypatch):
    async def answer(self, prompt):
        return "Gale warning.\n\nNO_REPLY"

    monkeypatch.setattr(Attempts, "answer", answer)


@pytest.mark.parametrize("forbidden", [False, True])
def test_reports_that_a_chat_does_not_take_come_to_the_owner_and_back_off(
    home, telegram, gale, monkeypatch, forbidden
):
    send = BotClient.send

    async def barred(self, address, *more, **options):
        if forbidden and address.chat_id == "999":
            raise Forbidden("the bot cannot start a conversation")
        return await send(self, address, *more, **options)

    monkeypatch.setattr(BotClient, "send", barred)
    leo = Leo.with_bot(home, telegram, chat_id="999")
    assert [leo.run().ok for _ in range(3)] == [False] * 3

    assert [text.endswith("Gale warning.") for text in telegram.texts] == [True] * 3
    assert ["does not take" in text for text in telegram.texts] == [True, False, False]
    assert runs.backing_off(leo.config, "heartbeat", runs.recent(leo.config)[0].ended)
    assert [found.level for found in doctor._outbox(leo.config)] == ["problem", "warning"]


def test_a_late_one_off_knows_when_it_was_due_and_its_failure_carries_its_words(home, telegram, monkeypatch):
    prompts = []

    async def fail(self, prompt):
        prompts.append(prompt)
        raise UsageError("No login.")

    monkeypatch.setattr(Attempts, "answer", fail)
    pills = {"at": "2020-02-03 09:00", "prompt": "Take the blue pill"}
    config = Leo.with_bot(home, telegram, sections={"tasks": {"pills": pills}}).config
    task = config.task("pills")
    for due in (task.at, time.time()):
        anyio.run(partial(run_configured, config, task, due=due))

    assert "it was due on Monday, 2020-02-03, 09:00" in prompts[0]
    assert "was due" not in prompts[1]
    assert all(piece in telegram.texts[0] for piece in ("Take the blue pill", "No login.", "/run pills"))


@pytest.mark.parametrize(
    "slip", ["defaults: {max_trns: 3}", "defaults: [oops", "  bad: {schedule: soon, prompt: hi}"]
)
def test_each_new_fault_in_leo_yaml_is_told_once(home, telegram, launched, slip):
    leo = Leo.with_bot(home, telegram)
    sound, config = leo.read("leo.yaml"), leo.config
    run_tick(leo.path)
    told = []
    for text in (f"{sound}{slip}\n", f"{sound}{slip}\n", sound, f"{sound}{slip}\n"):
        leo.write("leo.yaml", text)
        run_tick(leo.path)
        told.append(sum("leo.yaml:" in message.text for message in Outbox(config.database).since(0)))
    assert (told, set(launched)) == ([1, 1, 1, 2], {"flush"})


def test_a_leo_yaml_that_is_not_yaml_still_gets_its_message_out(home, telegram):
    leo = Leo.with_bot(home, telegram)
    run_tick(leo.path)
    leo.write("leo.yaml", (leo.read("leo.yaml") + "defaults: [oops\n").replace("\n", "\r\n"))
    assert run_tick(leo.path, log=leo.workspace / "state/tick.log") == 2
    wait_for(lambda: telegram.texts)
    assert "not valid YAML" in telegram.texts[0]


def test_what_the_chat_has_just_told_is_not_told_again(home, telegram, launched):
    leo = Leo.with_bot(home, telegram, max_trns=3)
    outbox = Outbox(leo.config.database)
    outbox.add(Address(telegram.chat_id), f"Mend this:\n{leo.config.broken['heartbeat']}", source="chat")
    run_tick(leo.path)
    assert len(outbox.since(0)) == 1


def test_without_its_token_a_message_waits_and_no_flush_is_tried(home, telegram, launched):
    leo = Leo(home, {"bot_token": "${UNSET}", "chat_id": telegram.chat_id, "api_url": telegram.api_url})
    sent = anyio.run(send_now, leo.config, "Hello")
    run_tick(leo.path)

    assert (sent.state, "UNSET" in sent.detail, launched, telegram.calls) == ("waiting", True, [], [])
    assert [message.text for message in Outbox(leo.config.database).since(0)] == ["Hello"]


def test_without_its_chat_nothing_is_queued_and_the_token_stays_secret(home, telegram, gale):
    leo = Leo(home, {"bot_token": telegram.token, "chat_id": "${UNSET}", "api_url": telegram.api_url})
    with pytest.raises(UsageError, match="UNSET"):
        anyio.run(send_now, leo.config, "Hello")
    result = leo.run()

    assert (result.ok, result.text, "UNSET" in result.detail) == (False, "Gale warning.", True)
    assert Outbox(leo.config.database).since(0) == []
    assert redact(leo.config, f"It is {telegram.token}") == "It is [redacted]"
