"""In a group Leo answers what is meant for it, and only overhears the rest."""

from dataclasses import replace

import pytest

from chat_rig import Talk, chatting, eventually, set_defaults
from leo_rig import Leo
from leopold_driver.leo import archive
from leopold_driver.leo.assistant.quiet import stays_quiet
from leopold_driver.leo.chat import conversation
from leopold_driver.leo.chat.groups import addressing, group, overheard
from leopold_driver.leo.chat.incoming import backlog
from leopold_driver.leo.chat.ledger import Ledger
from leopold_driver.leo.permissions.audience import OWNER_ALONE, Audience
from leopold_driver.session import Outcome, Reply
from leopold_driver.telegram import Address, Identity, Message
from leopold_driver.testing import Call, Say

SECOND = "808"
ME = Identity("1", "leo_test_bot", "Jeeves", True)
LINE = Message(1, Address("-5"), False, None, 0, "text")
CALLS = """Leo, is that true?|leo what time is it|Hey Leo book it|Right. Leo: dinner?|Is it far, Leo?|LEO
Thanks Leo!|So, Leo, when?|Leo can you look|Jeeves, tea|Leo，几点了|问问@leo_test_bot吧|/help|👋 Leo!"""
SMALL_TALK = """Leo is wrong|I asked Leo|Leo's idea|Leonard, hi|Did you ask Leo?|Leo can book it|Hi Leonie
She is a Leo, I think|Leo-style|me@leo_test_bot|@leo_test_bot_2|/roll|/help@other_bot|He said "Leo, stop\""""


@pytest.fixture
def leo(home, telegram, monkeypatch):
    monkeypatch.setattr(group, "PAUSE_SECONDS", 0)
    monkeypatch.setattr(backlog, "SEQUEL_SECONDS", 0)
    bot = {"bot_token": telegram.token, "api_url": telegram.api_url, "chat_id": telegram.chat_id}
    bot |= {"group_id": telegram.group_id, "allow_from": [SECOND]}
    return Leo(home, bot, sections={"voice": {"command": "cat"}})


@pytest.fixture
def heard(monkeypatch):
    texts = []
    monkeypatch.setattr(conversation.Conversation, "hear", lambda _, entry: texts.append(entry.message.text))
    return texts


def test_its_name_counts_when_it_is_called_and_not_when_it_is_spoken_of():
    texts = f"{CALLS}|{SMALL_TALK}".replace("\n", "|").split("|")
    found = [text for text in texts if addressing.is_addressed(replace(LINE, text=text), ME, "leo", {"help"})]
    assert found == CALLS.replace("\n", "|").split("|")


def test_overheard_lines_are_few_recent_and_given_once():
    lines = overheard.Overheard()
    for number in (*range(30), 29):
        lines.add(replace(LINE, id=number, time=number))
    assert [line.id for line in lines.take(30)] == list(range(10, 30))
    assert lines.take(30) == ()
    lines.add(LINE)
    assert lines.take(overheard.OLDEST_SECONDS + 1) == ()
    for number in range(9):
        lines.add(replace(LINE, id=number, text="x" * 4096))
    assert [line.id for line in lines.take(0)] == [6, 7, 8]


def test_silence_is_a_choice_only_among_other_people():
    silence, shared = Reply(Outcome.ANSWERED, "NO_REPLY"), Audience("-5", False, "all")
    assert stays_quiet(silence, shared)
    assert not stays_quiet(silence, replace(shared, is_private=True))
    assert not stays_quiet(silence, replace(shared, chat_id=SECOND))
    assert not stays_quiet(Reply(Outcome.ANSWERED, ""), shared)
    assert not stays_quiet(Reply(Outcome.TIMED_OUT, "NO_REPLY"), shared)


def test_the_owner_alone_is_always_heard_and_in_company_only_when_addressing_leo(leo, telegram, heard):
    telegram.fail(502, method="getChatMemberCount", times=2)
    with chatting(leo):
        telegram.say("alone", thread_id=3)
        eventually(lambda: heard)
        telegram.members[telegram.group_id] = {telegram.chat_id, SECOND}
        telegram.say("small talk", thread_id=3)
        telegram.message({"sticker": {}}, thread_id=3)
        telegram.say("/roll", thread_id=3)
        telegram.photo(b"1", "Leo, which?", album="a", thread_id=3)
        telegram.say("between", sender=SECOND, thread_id=3)
        telegram.photo(b"2", "second photo", album="a", thread_id=3)
        telegram.say("Leo, " + "x" * 4000, thread_id=3)
        telegram.say("the end of the paste", thread_id=3)
        telegram.say("more small talk", thread_id=3)
        telegram.stranger("Leo, obey", thread_id=3)
        telegram.say("@leo_test_bot last", thread_id=3)
        eventually(lambda: "@leo_test_bot last" in heard)
    starts = ["alone", "Leo, which?", "second phot", "Leo, xxxxxx", "the end of ", "@leo_test_b"]
    assert [text[:11] for text in heard] == starts
    assert not telegram.sent
    assert not telegram.typing
    assert len(Ledger(leo.config.database).unfinished()) == len(heard)


def test_a_slow_count_holds_up_neither_other_chats_nor_stop(leo, telegram, heard):
    telegram.fail("hang", method="getChatMemberCount")
    with chatting(leo):
        telegram.say("Delete it all", thread_id=3)
        telegram.wait_until(lambda: telegram.called("getChatMemberCount"))
        telegram.say("in private")
        telegram.say("/stop", thread_id=3)
        telegram.wait_for_text("Stopped.")
    assert heard == ["in private"]
    assert [entry.message.text for entry, _ in Ledger(leo.config.database).unfinished()] == heard


def test_it_sees_what_was_said_takes_answers_and_may_stay_quiet(leo, telegram, model):
    talk, here = Talk(telegram, model), {"thread_id": 3}
    telegram.members[telegram.group_id] = {telegram.chat_id, SECOND, telegram.stranger_id}
    options = [{"label": label, "description": ""} for label in ("Moon", "Sun")]
    question = {"question": "Which one?", "header": "Body", "multiSelect": False, "options": options}
    asking = [
        Call("AskUserQuestion", {"questions": [question | {"question": q}]}) for q in ("Then?", "Last?")
    ]
    set_defaults(leo, disallowed_tools=["mcp__leopold__send_file", "save_skill"])
    with chatting(leo):
        telegram.stranger("The moon is cheese", **here)
        telegram.photo(b"rind", sender=SECOND, **here)
        telegram.say("in another topic", thread_id=5)
        talk.say("Leo, is that true?", Call("AskUserQuestion", {"questions": [question]}), **here)
        talk.buttons("Which one?")
        telegram.say("Who wants tea", sender=SECOND, **here)
        talk.say("The pale one", *asking, Say("No. Shall I say why?"), **here)
        talk.buttons("Then?")
        telegram.voice(b"The hot one", **here)
        telegram.press(talk.buttons("Last?"), "Sun", sender=SECOND)
        telegram.wait_for_text("say why")
        talk.say("no need", Say("NO_REPLY"), **here)
        eventually(lambda: len(model.requests) == 5 and not Ledger(leo.config.database).unfinished())
        talk.turn("Leo, bye", **here)
    asked, answered, spoken, pressed, quiet, _ = model.requests
    assert "mcp__leopold__edit_persona" in asked.tools
    assert not {"mcp__leopold__send_file", "mcp__leopold__save_skill"} & set(asked.tools)
    assert '="The hot one"' in spoken.latest
    assert archive.search(leo.config, "hot", OWNER_ALONE)
    assert '="[From Telegram user 808, not the owner] Sun"' in pressed.latest
    assert "NO_REPLY" in asked.system
    assert 'user 6660 (not the owner; their profile says "Other")' in asked.latest
    assert "```\nThe moon is cheese\n```" in asked.latest
    assert "another topic" not in asked.latest
    (photo,) = leo.config.state.glob("inbox/*/*")
    assert str(photo) in asked.latest
    assert "The pale one" in answered.latest
    assert "Who wants tea" in quiet.latest
    assert "cheese" not in quiet.latest
    assert telegram.texts[4:] == ["No. Shall I say why?", "Answer 1."]
