"""What outlasts a conversation: the save before it ends, the recap after, and the archive's copy."""

import time
from dataclasses import replace

import pytest

from chat_rig import Talk, chatting, conversation_of, eventually, is_saving, set_defaults
from leo_rig import Leo
from leopold_driver.leo import archive
from leopold_driver.leo.archive import Said, store
from leopold_driver.leo.assistant.store import Memory
from leopold_driver.leo.chat.incoming import archiving
from leopold_driver.leo.chat.ledger import Ledger
from leopold_driver.leo.handover import saving
from leopold_driver.leo.handover.recap import Recap, fitted
from leopold_driver.leo.memory import history
from leopold_driver.leo.permissions.audience import OWNER_ALONE, Audience
from leopold_driver.telegram import Address, Attachment, Message, User
from leopold_driver.testing import Call, Say


@pytest.fixture
def leo(home, telegram):
    return Leo.with_bot(home, telegram)


def said(text, speaker="owner", *, chat="-5", ago=60, is_private=False):
    return Said(time.time() - ago, chat, 0, speaker, "Sam", text, is_private)


def texts(entries):
    return [each.text for each in entries]


def test_after_13_hours_the_second_option_is_understood(leo, telegram, model, monkeypatch):
    monkeypatch.setattr(saving, "QUIET_SECONDS", 0)
    talk, ledger, owner = Talk(telegram, model), Ledger(leo.config.database), Address(telegram.chat_id)
    memory = leo.home / ".claude/agent-memory/leo/MEMORY.md"
    archive.keep(leo.config, said("Rain at noon.", "task", chat=owner.chat_id, is_private=True), "report")
    talk.saving_steps += [
        Call("mcp__leopold__send_file", {"path": str(leo.write("chart.csv", "a,b\n"))}),
        Call("Write", {"file_path": str(leo.home / "elsewhere"), "content": "This would take a button."}),
        Call("Write", {"file_path": str(memory), "content": "Is off to Lyon.\n"}),
    ]
    with chatting(leo):
        talk.say("How do I get to Lyon?", Say("1. Fly. 2. The night train. Which?"))
        eventually(lambda: ledger.memory(owner).is_saved)
    assert (len(telegram.sent), len(talk.saves)) == (1, 1)
    assert history.changes(leo.config)[0].author == f"chat {owner.chat_id}"

    monkeypatch.setattr(saving, "QUIET_SECONDS", 600)
    ledger.remember(owner, replace(ledger.memory(owner), active=time.time() - 13 * 3600))
    with store.tables(leo.config).transaction(leo.config.database) as db:
        db.execute("UPDATE archive SET time = time - 13 * 3600")
    with chatting(leo):
        later = talk.turn("yes, go with the second option")
        assert conversation_of(later) != conversation_of(talk.saves[0])
        assert all(words in later.prompt for words in ("get to Lyon", "2. The night train", "Rain at noon"))
        assert later.prompt.count("second option") == 1
        assert "off to Lyon" in later.system
        assert len(talk.saves) == 1

        clean = talk.turn("/new Hello")
        assert conversation_of(talk.saves[1]) == conversation_of(later)
        assert "second option" not in clean.text
        eventually(lambda: archive.search(leo.config, "Answer 2", OWNER_ALONE))
    kept = archive.last_exchanges(leo.config, owner.chat_id, 0, OWNER_ALONE, 10)
    assert [each.speaker for each in kept] == ["owner", "leo"] * 3


def test_what_matters_is_saved_before_a_compaction_and_the_last_words_follow_it(
    leo, telegram, model, monkeypatch
):
    monkeypatch.setenv("CLAUDE_CODE_AUTO_COMPACT_WINDOW", "200000")
    talk = Talk(telegram, model)
    set_defaults(leo, model="sonnet")
    look = Call("Glob", {"pattern": "*.md"}, input_tokens=168_000)
    talk.saving_steps.append(Say("Done", input_tokens=170_000))
    with chatting(leo):
        talk.turn("The ferry leaves at nine.")
        talk.say("Look around", look, Say("Red or blue?", input_tokens=169_000))
        eventually(lambda: talk.saves)
        after = talk.turn("The second", Say("<summary>They talked.</summary>"))
    assert [is_saving(request) for request in model.requests] == [False, False, False, True, False, False]
    assert "ferry leaves" in talk.saves[0].prompt
    assert "They talked." in after.prompt
    assert "ferry leaves" in after.text.partition("shortened to a summary")[2]


def test_a_group_is_handed_only_what_all_could_read_since_the_slate_was_wiped(leo):
    entries = [
        said("before the newcomer", ago=500),
        said("an old report", "task", ago=500),
        said("private", is_private=True),
        said("a private report", "task", is_private=True),
        said("another group's report", "task", chat="-6"),
        said("yesterday's report", "task", ago=25 * 3600),
        said("shared"),
        said("a shared report", "task"),
    ]
    for each in entries:
        archive.keep(leo.config, each, each.text)
    recap = Recap.read(leo.config, "-5", 0, Audience("-5", False, "all"), time.time() - 100)
    assert texts([*recap.exchanges, *recap.reports]) == ["shared", "a shared report"]
    recap = Recap.read(leo.config, "-5", 0, Audience("-5", True, "the owner"), time.time())
    assert texts([*recap.exchanges, *recap.reports]) == [
        "an old report",
        "a private report",
        "a shared report",
    ]


def test_the_recap_leaves_out_what_the_prompt_has_but_not_an_earlier_yes():
    recap = Recap(
        [said("yes"), said("Sure?", "leo"), said("yes")], [said("Rain", "task"), said("Bins", "task")]
    )
    rest = recap.without(messages=["yes "], news=["Bins"])
    assert texts([*rest.exchanges, *rest.reports]) == ["yes", "Sure?", "Rain"]


def test_the_latest_messages_get_the_room_and_keep_both_ends():
    kept = fitted([said("old" * 100), said(f"Options{'x' * 5000}Which?")], 1200, longest=1000)
    assert [(text[:7], text[-6:]) for text in texts(kept)] == [("Options", "Which?")]


@pytest.mark.parametrize("length", [1, 150, 400, 50_000])
def test_the_recap_fits_in_what_can_follow_a_compaction(leo, length):
    entry = replace(said("x" * length, "other"), name="n" * 200)
    words = Recap([entry] * 12, [entry] * 40).in_words(leo.config, is_saved=False, is_compacted=True)
    assert 500 < len(words) < 10_000


@pytest.mark.parametrize(
    ("left", "idle", "expected"), [(0.3, 240, True), (0.2, 240, False), (2, 9000, False), (3, 9000, True)]
)
def test_a_save_leaves_room_in_the_budget_for_the_next_message(left, idle, expected):
    assert (
        saving.is_affordable(left_usd=left, idle_seconds=idle, turn_usd=0.1, conversation_usd=2) is expected
    )


def test_a_file_is_kept_by_name_and_forwarded_words_are_not_the_owners(leo, telegram):
    owner, file = User(telegram.chat_id, "Ada"), Attachment("id", "lease.pdf", 1)
    message = Message(1, Address(telegram.chat_id), True, owner, 5.0, "document", "Sign it", file)
    own = archiving.said_in(leo.config, message, Memory(active=9.0))
    assert (own.speaker, own.text, own.time) == ("owner", "Sign it\n[document: lease.pdf]", 9.0)
    assert (
        archiving.said_in(leo.config, replace(message, forwarded_from="Mallory"), Memory()).speaker == "other"
    )
