"""What Leo asks the owner in the middle of a turn."""

import time
from copy import deepcopy

import pytest

from chat_rig import Talk, chatting, set_defaults
from leo_rig import Leo
from leopold_driver.leo.assistant.approvals import CONVERSATION, DENY, ONCE
from leopold_driver.leo.chat.buttons import asking
from leopold_driver.testing import Call, Say


@pytest.fixture
def leo(home, telegram):
    return Leo.with_bot(home, telegram)


@pytest.fixture
def talk(telegram, model):
    return Talk(telegram, model)


def bash(command):
    return Call("Bash", {"command": command, "description": "Something harmless"})


def decide(talk, command, label):
    talk.say("Do it", bash(command), ending := talk.ending())
    asked = talk.buttons(command)
    shown = deepcopy(asked)
    talk.telegram.press(asked, label)
    talk.telegram.wait_for_text(ending.text)
    talk.telegram.wait_until(lambda: not asked.buttons)
    return shown


def test_a_call_that_is_not_allowed_waits_for_the_owner(leo, telegram, talk, model, monkeypatch):
    def made():
        return {path.name for path in leo.workspace.glob("made-*")}

    with chatting(leo):
        once = decide(talk, "touch made-1 # ``` **x**", ONCE)
        assert once.styled("pre")[0] == "Bash\ntouch made-1 # ``` **x**"
        assert "harmless" not in once.text
        assert made() == {"made-1"}

        talk.say("Again", bash("touch ./made-2"), talk.ending())
        asked = talk.buttons("made-2")
        telegram.press(asked, ONCE, sender=telegram.stranger_id)
        telegram.press(once, ONCE)
        telegram.wait_until(lambda: "That question is no longer open." in telegram.answers)
        talk.say("yes", queued := talk.ending())
        telegram.say("hello??")
        telegram.say("/status")
        telegram.wait_for_text("Queued here: 2")
        telegram.press(asked, DENY)
        telegram.wait_for_text(queued.text)
        assert "denied it" in model.requests[-2].latest
        assert sum("Press one of the buttons" in text for text in telegram.texts) == 1

        assert decide(talk, "touch ./made-3", CONVERSATION).styled("pre")[1] == "Bash(touch:*)"
        talk.turn("No need to ask", bash("touch made-4"))
        decide(talk, "touch made-5 && mkdir made-6", DENY)

        count = len(telegram.sent)
        last = talk.turn(
            "Never", bash("touch leo.yaml"), bash("cat leo.yaml"), Call("Read", {"file_path": str(leo.path)})
        )
        assert len(telegram.sent) == count + 1
        assert telegram.token not in last.text

        talk.say("Stop while it asks", bash("mkdir made-7"))
        asked = talk.buttons("made-7")
        telegram.say("/stop")
        telegram.wait_until(lambda: not asked.buttons)

        monkeypatch.setattr(asking, "PATIENCE", 0.2)
        telegram.say("/new")
        assert "did not answer in time" in talk.turn("Forgotten", bash("touch made-8")).latest
    assert made() == {"made-1", "made-3", "made-4"}


def test_questions_take_a_press_several_presses_or_words_and_stop_the_clock(leo, telegram, talk, model):
    def question(text, multiple=False):
        options = [{"label": label, "description": f"{label} things"} for label in ("Red", "Green", "Blue")]
        return {"question": text, "header": "Colour", "options": options, "multiSelect": multiple}

    set_defaults(leo, timeout="3s")
    questions = [question("Which hull?"), question("Which sails?", True), question("Which flag?")]
    with chatting(leo):
        talk.say("Ask me", Call("AskUserQuestion", {"questions": questions}), Say("Thanks."), thread_id=3)
        hull = talk.buttons("Which hull?")
        assert hull.thread_id == 3
        time.sleep(3)  # The wait is what is being tested.
        telegram.press(hull, "Green")
        sails = talk.buttons("Which sails?")
        for label in ("Red", "Green", "Blue", "Green", "Done"):
            telegram.press(sails, label)
        talk.buttons("Which flag?")
        telegram.say("A skull", thread_id=3)
        telegram.wait_for_text("Thanks.")
    for answer in ('hull?"="Green"', 'sails?"="Red, Blue"', 'flag?"="A skull"'):
        assert answer in model.requests[-1].latest
    assert len(model.requests) == 2
