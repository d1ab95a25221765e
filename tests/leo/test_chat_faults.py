"""The chat through crashes, outages, limits and a broken leo.yaml."""

import json
import threading
import time

import psutil
import pytest

from chat_rig import Talk, chatting, claude_codes, conversation_of, eventually
from leo_rig import Leo
from leopold_driver.leo import schedule
from leopold_driver.leo.assistant import setbacks
from leopold_driver.leo.assistant.store import Memory
from leopold_driver.leo.chat import polling
from leopold_driver.leo.chat.incoming import refusals
from leopold_driver.leo.chat.ledger import Entry, Ledger
from leopold_driver.leo.chat.upkeep import chores, undelivered
from leopold_driver.leo.config import edit
from leopold_driver.leo.service.health import read_health
from leopold_driver.leo.tasks import runs
from leopold_driver.session import Outcome
from leopold_driver.telegram import Address, Outbox, Update, parse_update
from leopold_driver.testing import Call, Fail, Hang, Say


@pytest.fixture
def leo(home, telegram, monkeypatch):
    monkeypatch.setattr(polling, "FIRST_PAUSE", 0.005)
    return Leo.with_bot(home, telegram)


@pytest.fixture
def talk(telegram, model):
    return Talk(telegram, model)


def stored(ledger, update):
    raw = json.dumps(update)
    return ledger.store([(Update(update["update_id"], raw), parse_update(raw))])[0]


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_kill_between_receiving_and_answering_loses_nothing(leo, telegram, talk, model):
    note = Call("Write", {"file_path": str(leo.workspace / "note.md"), "content": "Half done"})
    update = talk.say("Is the tide in?", note, Hang(), Say("It is."))
    transcripts = leo.home / ".claude/projects"
    with leo.start("chat") as process:
        try:
            eventually(lambda: len(model.requests) == 2 and not telegram.pending)
            eventually(
                lambda: any("tool_result" in path.read_text() for path in transcripts.glob("*/*.jsonl"))
            )
            children = psutil.Process(process.pid).children(recursive=True)
        finally:
            process.kill()
    assert [entry.tries for entry, _ in Ledger(leo.config.database).unfinished()] == [1]
    eventually(lambda: all(map(has_ended, children)))
    telegram.pending.append(update)
    with chatting(leo):
        telegram.wait_for_text("It is.")
        assert "was cut off" in model.requests[-1].latest
        assert conversation_of(model.requests[-1]) == conversation_of(model.requests[0])
        assert "note.md" in model.requests[-1].text
        telegram.inject(update)
        talk.turn("Thanks")
    assert telegram.texts == ["It is.", "Answer 1."]
    assert len(model.requests) == 4


def test_a_restart_sends_each_stored_reply_once_and_gives_up_on_what_keeps_killing_it(leo, telegram, model):
    ledger = Ledger(leo.config.database)
    unqueued, queued, deadly = (stored(ledger, telegram.say(text)) for text in ("a", "b", "The deadly one"))
    ledger.finish([queued], "Already queued.", None)
    Outbox(leo.config.database).add(queued.address, "Already queued.", key=f"chat:{queued.number}")
    ledger.finish([unqueued], "Not yet queued.", None)
    ledger.count_try([Entry(deadly.number, deadly.event, refusals.MOST_DEATHS - 1)], under_way=True)
    with chatting(leo):
        assert "set it aside" in telegram.wait_for_text("The deadly one").text
        telegram.wait_until(lambda: not telegram.pending)
    assert telegram.texts[:-1] == ["Already queued.", "Not yet queued."]
    assert not ledger.unfinished()
    assert not model.requests


def test_a_message_that_may_be_the_killer_is_tried_alone(leo, telegram, talk, model):
    ledger = Ledger(leo.config.database)
    suspect, _ = (stored(ledger, talk.say(text, Say(f"To {text}."))) for text in ("suspect", "bystander"))
    ledger.count_try([Entry(suspect.number, suspect.event, refusals.MOST_DEATHS - 2)], under_way=True)
    with chatting(leo):
        telegram.wait_for_text("To bystander.")
    assert "bystander" not in model.requests[0].text


def test_a_stop_lets_a_send_finish_so_that_it_is_not_repeated(leo, telegram):
    arrived, send = threading.Event(), telegram.sendMessage

    def slow_to_answer(fields):
        arrived.set()
        time.sleep(0.3)
        return send(fields)

    telegram.sendMessage = slow_to_answer
    with chatting(leo):
        telegram.say("/help")
        assert arrived.wait(30)
    assert not Outbox(leo.config.database).undelivered()


def test_telegrams_faults_are_ridden_out_and_a_rival_is_told_of_once(leo, telegram):
    telegram.fail(429, method="getUpdates")
    telegram.fail(409, method="getUpdates", times=5, description="terminated by other getUpdates request")
    with chatting(leo):
        telegram.wait_for_text("I may miss what you write")
        telegram.wait_until(lambda: telegram.polling)
        telegram.outage = True
        eventually(lambda: "could not be reached" in read_health(leo.config).trouble)
        telegram.say("/help")
        telegram.fail(502)
        telegram.outage = False
        telegram.wait_for_text("Write to me")
        assert not read_health(leo.config).trouble

        telegram.wait_until(lambda: telegram.polling)
        telegram.next_update_id = 7000  # As after a quiet week.
        telegram.say("/status")
        telegram.wait_for_text("Idle")
    assert len(telegram.sent) == 3


def test_the_owner_is_told_once_of_replies_that_telegram_turns_away(leo, telegram, monkeypatch):
    monkeypatch.setattr(chores, "TICK_SECONDS", 0.05)
    telegram.fail(400, chat_id=telegram.group_id, description="something is odd")
    telegram.fail(403, chat_id=telegram.group_id, times=99, description="bot was kicked")
    with chatting(leo):
        telegram.say("/help", thread_id=3)
        assert "is odd" in telegram.wait_for_text("did not take one of my replies").text.lower()
        telegram.say("/help", thread_id=3)
        eventually(lambda: undelivered.turned_away(leo.config).forbidden)
        undelivered.tell(leo.config, Address(telegram.chat_id))
        telegram.say("/status")
        status = telegram.wait_for_text("Up for").text
        assert len(telegram.sent) == 2
        monkeypatch.setattr(undelivered, "FORBIDDEN_SECONDS", 0)
        assert "kicked" in telegram.wait_for_text("I may not write in chat").text
    undelivered.tell(leo.config, Address(telegram.chat_id))
    assert [each.address.chat_id for each in Outbox(leo.config.database).since(0)].count(
        telegram.chat_id
    ) == 3
    assert "may not write: 1." in status
    assert "in the last week: 1 message." in status


def test_a_group_is_still_heard_once_it_has_become_a_supergroup(home, telegram):
    bot = {"bot_token": telegram.token, "api_url": telegram.api_url, "chat_id": telegram.chat_id}
    leo = Leo(home, bot | {"group_id": "-55", "allow_from": ["808"]})
    with chatting(leo):
        telegram.migrate("-55", "-10055")
        telegram.say("/help", chat_id="-10055", sender="808")
        assert telegram.wait_for_text("Write to me").chat_id == "-10055"


def test_claude_codes_faults_are_ridden_out(leo, telegram, talk, model, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_MAX_RETRIES", "0")
    monkeypatch.setitem(setbacks.PAUSES, Outcome.OVERLOADED, (0.0, 0.0))
    gone = Memory("00000000-0000-4000-8000-000000000000", time.time())
    Ledger(leo.config.database).remember(Address(telegram.chat_id), gone)

    def crash(_):
        for process in claude_codes():
            process.kill()
        return Hang()

    with chatting(leo):
        first = talk.turn("Remember the anchor")
        assert "could not take up our last conversation" in telegram.texts[0]
        assert conversation_of(talk.turn("Crash", crash)) == conversation_of(first)

        talk.turn("Busy", *[Fail(500)] * 2)
        assert "will keep trying" in telegram.texts[-2]

        def overflow(request):
            if conversation_of(request) != conversation_of(first):
                return Say("Roomy.")
            talk.steps.append(overflow)
            return Fail(400, "invalid_request_error", "prompt is too long: 250000 tokens > 200000 maximum")

        talk.say("One more thing", overflow)
        telegram.wait_for_text("Roomy.")
        assert "grown too long" in telegram.texts[-2]
        assert "One more thing" in model.requests[-1].text
        assert "anchor" in model.requests[-1].prompt.partition("This is a new conversation")[2]
    assert len(telegram.sent) == 7


def test_a_message_waits_for_a_usage_limit_to_reset(leo, telegram, talk, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    monkeypatch.setenv("CLAUDE_CODE_OAUTH_TOKEN", "made-up")
    monkeypatch.setattr(setbacks, "SHORTEST_LIMIT", 0.0)
    resets = []

    def limit(_):
        resets.append(int(time.time()) + 2)
        limits = {"status": "rejected", "reset": resets[0], "representative-claim": "five_hour"}
        headers = {f"anthropic-ratelimit-unified-{name}": str(value) for name, value in limits.items()}
        return Fail(429, "rate_limit_error", headers=headers)

    with chatting(leo):
        talk.say("Hello", limit, lambda _: Say("After." if time.time() >= resets[0] else "Too soon."))
        notice, answer = telegram.wait_for_sent(2)
    assert "usage limit is reached until" in notice.text
    assert answer.text == "After."


def test_edits_are_taken_up_and_a_broken_one_is_told_of_once(leo, telegram, talk, monkeypatch):
    monkeypatch.setattr(chores, "TICK_SECONDS", 0.05)
    good, ticking, tick = leo.path.read_text(), threading.Event(), schedule.tick
    # Held back at first, so that the reminder falls due only once leo.yaml is broken.
    monkeypatch.setattr(schedule, "tick", lambda *a, **k: tick(*a, **k) if ticking.is_set() else [])
    rounds = []
    monkeypatch.setattr(undelivered, "tell", lambda *_: rounds.append(ticking.is_set()))
    with chatting(leo):
        at = time.strftime("%Y-%m-%d %H:%M:%S+00:00", time.gmtime())
        edit.add_task(leo.path, "chat-reminder-sail", {"at": at, "prompt": "Remind me", "enabled": True})
        config, planned = leo.config, leo.path.read_text()
        telegram.say("/tasks")
        telegram.wait_for_text("chat-reminder-sail")
        leo.path.write_text(planned + "tasks: [\n")
        assert "reminders wait" in telegram.wait_for_text("keeping its last good version").text
        ticking.set()
        eventually(lambda: sum(rounds) > 2)
        telegram.say("/tasks")
        assert "due now\n\nScheduled tasks and reminders wait" in telegram.wait_for_sent(3)[-1].text
        assert not runs.recent(config)

        talk.steps.append(Say("Time to sail."))
        leo.path.write_text(planned)
        telegram.wait_for_text("Time to sail.")
        eventually(lambda: "chat-reminder-sail" not in leo.config.tasks)

        telegram.token = "987654321:another-made-up-token"
        leo.path.write_text(good.replace(type(telegram).token, telegram.token))
        telegram.say("/help")
        telegram.wait_for_text("Write to me")
    assert len(telegram.sent) == 5
