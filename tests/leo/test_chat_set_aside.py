"""A private group's conversation when Telegram does not say who is in the group."""

from chat_rig import Talk, chatting, conversation_of
from leo_rig import Leo
from leopold_driver.leo.chat import setbacks, turns
from leopold_driver.leo.chat.ledger import Ledger, Memory
from leopold_driver.telegram import Address


def test_the_conversation_outlasts_a_blip_and_comes_back_after_an_outage(home, telegram, model, monkeypatch):
    monkeypatch.setattr(turns, "SECOND_LOOK_SECONDS", 0)
    leo, talk, group = Leo.with_bot(home, telegram), Talk(telegram, model), telegram.group_id
    with chatting(leo):
        first = talk.turn("The safe's code is 4711.", chat_id=group)
        telegram.fail(502, method="getChatMemberCount")
        assert conversation_of(talk.turn("One blip", chat_id=group)) == conversation_of(first)
        telegram.fail(502, method="getChatMemberCount", times=2)
        shared = talk.turn("An outage", chat_id=group)
        assert conversation_of(shared) != conversation_of(first)
        assert conversation_of(talk.turn("Back", chat_id=group)) == conversation_of(first)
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
