from leopold_driver.session import SessionOptions
from leopold_driver.session.progress import Progress
from leopold_driver.session.watch import Watch


def test_a_turn_keeps_what_the_main_agent_said_before_its_last_words():
    progress = Progress(SessionOptions(cwd=".", policy=None), Watch())
    turn = progress.begin_turn()
    turn.sent = True
    for text, parent in (("Gale at six.", None), ("A subagent's words.", "call"), ("ok", None)):
        message = {"content": [{"type": "text", "text": text}]}
        progress.follow({"type": "assistant", "message": message, "parent_tool_use_id": parent})

    assert (turn.earlier, turn.said) == (["Gale at six."], "ok")
