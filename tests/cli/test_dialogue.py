import io
import signal
import subprocess
import sys
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.console import Console

from leopold_driver.cli.dialogue import chosen
from leopold_driver.cli.prose import Stream, show_markdown
from pty_rig import ALT_ENTER, BACKSPACE, CTRL_C, CTRL_D, LEFT, Pty, pasted

PROGRAM = """
from leopold_driver.cli.dialogue import Terminal
from leopold_driver.cli.signals import run_until_signal
from leopold_driver.person import PersonLeft

async def talk():
    person = Terminal()
    try:
        print("got", repr(await person.ask("Name?", default="Ada")))
        print("length", len(await person.ask("Token?", secret=True)))
        with person.listening() as say:
            say("Some **bold")
            say("** words")
            print("got", repr(await person.choose("Which?", [("Tea", "Hot."), ("Milk", "")])))
        print("got", await person.confirm("Sure?"))
    except PersonLeft:
        return "left"
    return "finished"

print("ended:", run_until_signal(talk))
"""
COMMAND = (sys.executable, "-c", PROGRAM)


def test_a_keyboard_edits_pastes_hides_secrets_and_chooses():
    with Pty(*COMMAND) as screen:
        screen.answer("Name?", f"acx{BACKSPACE}{LEFT}b\x05{ALT_ENTER}" + pasted("one\ntwo"))
        screen.expect(r"got 'abc\none\ntwo'")
        screen.answer("Token?", "hunter2")
        screen.expect("length 7")
        screen.expect("Some bold words")
        screen.answer("2. Milk", "3")
        screen.answer("from 1 to 2", "2")
        screen.expect("got 'Milk'")
        screen.answer("Sure?", "maybe")
        screen.answer("Type y or n", "Y")
        screen.expect("got True")
        assert screen.finish() == 0
    assert "hunter2" not in screen.text


@pytest.mark.parametrize(("key", "ending"), [(CTRL_C, "None"), (CTRL_D, "left")])
def test_a_line_typed_ahead_answers_nothing_and_a_key_ends_the_talk(key, ending):
    with Pty(*COMMAND) as screen:
        screen.press("early\r")
        screen.answer("Name?", " bird")
        screen.expect("got 'early bird'")
        screen.type(key)
        screen.expect(f"ended: {ending}")
        assert screen.finish() == 0


def test_a_file_gives_one_answer_a_line_and_its_end_is_clean(tmp_path):
    (tmp_path / "answers").write_bytes(b"\xef\xbb\xbf\r\nhunter2\r\nwater, please")
    with (tmp_path / "answers").open() as answers:
        output = subprocess.run(COMMAND, stdin=answers, capture_output=True, text=True, check=True).stdout
    for words in ("got 'Ada'", "length 7", "Some **bold** words", "got 'water, please'", "ended: left"):
        assert words in output
    assert "hunter2" not in output


def test_waiting_on_a_silent_pipe_can_be_interrupted():
    with subprocess.Popen(COMMAND, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        assert "Name?" in process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert "ended: None" in process.stdout.read()


@pytest.mark.parametrize(
    ("reply", "multiple", "meaning"),
    [
        ("2", False, "Milk"),
        ("2.", False, "Milk"),
        ("TEA", False, "Tea"),
        ("2, 1 2", True, "Milk, Tea"),
        ("1 2", False, None),
        ("0", False, None),
        ("20", False, "20"),
        ("1, but cold", False, "1, but cold"),
        ("", False, ""),
    ],
)
def test_a_reply_is_a_choice_or_the_persons_own_words(reply, multiple, meaning):
    assert chosen(reply, ["Tea", "Milk", "20"], multiple=multiple) == meaning


@given(st.sets(st.integers(0, 60)))
def test_streamed_markdown_is_the_same_however_it_is_cut(cuts):
    text = "# Title\n\nOne\ntwo\n\n```\na\n\nb\n```\n\n1. x\n\n2. y\n\nThe end."
    output = io.StringIO()
    stream = Stream(Console(file=output, markup=False, force_terminal=False), "Thinking")
    edges = [0, *sorted(cuts), None]
    for start, end in pairwise(edges):
        stream.add(text[start:end])
    stream.pause()
    assert output.getvalue() == text + "\n\n"


def test_a_models_words_are_all_shown_and_none_is_obeyed():
    output = io.StringIO()
    show_markdown(Console(file=output, force_terminal=True), "Run <folder> \x1b[2J [red]now")
    assert "Run <folder> \ufffd[2J [red]now" in output.getvalue()
