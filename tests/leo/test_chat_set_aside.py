"""A private group's conversation when Telegram does not say who is in the group."""

from chat_rig import Talk, chatting, conversation_of
from leo_rig import Leo
from leopold_driver.leo.assistant import privacy, setbacks
from leopold_driver.leo.assistant.store import Memory
from leopold_driver.leo.chat import place
from leopold_driver.leo.chat.ledger import Ledger
from leopold_driver.telegram import Address
from leopold_driver.testing import Call


def test_the_conversation_outlasts_an_outage_and_comes_back_after_no_count(
    home, telegram, model, monkeypatch
):
    monkeypatch.setattr(privacy, "SECOND_LOOK_SECONDS", 0)
    monkeypatch.setattr(place, "OUTAGE_PAUSE", 0)
    leo, talk, group = Leo.with_bot(home, telegram), Talk(telegram, model), telegram.group_id
    options = [{"label": label, "description": ""} for label in ("Yes", "No")]
    question = {"question": "Still 4711?", "header": "Safe", "multiSelect": False, "options": options}

    def ask_once_telegram_is_silent(_):
        telegram.fail(502, method="getChatMemberCount")
        return Call("AskUserQuestion", {"questions": [question]})

    with chatting(leo):
        first = talk.turn("The safe's code is 4711.", chat_id=group)
        # Telegram is asked whether the message is for Leo, and then who can read the answer.
        telegram.fail(502, method="getChatMemberCount", times=2)
        assert conversation_of(talk.turn("One blip", chat_id=group)) == conversation_of(first)
        telegram.fail(502, method="getChatMemberCount", times=5)
        telegram.fail(502, method="getMe", times=4)
        assert conversation_of(talk.turn("Nothing answers", chat_id=group)) == conversation_of(first)
        telegram.fail(502, method="getChatMemberCount", times=3)
        shared = talk.turn("No count", chat_id=group)
        assert conversation_of(shared) != conversation_of(first)
        back = talk.turn("Back", ask_once_telegram_is_silent, chat_id=group)
        assert conversation_of(back) == conversation_of(first)
    assert not any("4711" in text for text in telegram.texts)
    assert any(setbacks.PRIVATE_AGAIN.strip("_") in text for text in telegram.texts)


def test_new_ends_the_conversation_that_was_set_aside(home, telegram):
    leo, address = Leo.with_bot(home, telegram), Address(telegram.group_id)
    ledger = Ledger(leo.config.database)
    ledger.set_aside(address, Memory("earlier"))
    assert ledger.kept_aside(address) == Memory("earlier")
    with chatting(leo):
        telegram.say("/new", chat_id=telegram.group_id)
        telegram.wait_for_text("new conversation")
    assert ledger.kept_aside(address) is None
