"""`leo ask` and `leo talk`."""

import os
import sys
import time

import anyio
import psutil
import pytest
from fork_rig import run_forked

from chat_rig import Talk, conversation_of, eventually, set_defaults
from leo_rig import LEO, Leo
from leopold_driver.cli.leo.talking import asking, commands, reminders, start
from leopold_driver.cli.leo.talking.conversation import open_conversation
from leopold_driver.errors import UsageError
from leopold_driver.leo import archive
from leopold_driver.leo.agent import STARTED_BY_LEO, prepare_agent
from leopold_driver.leo.config import ConfigError
from leopold_driver.leo.permissions.audience import OWNER_ALONE
from leopold_driver.leo.permissions.restriction import MARKER
from leopold_driver.leo.reminders.new_reminder import NewReminder
from leopold_driver.testing import Call, Fail, Hang, Say
from pty_rig import CTRL_C, CTRL_D, Pty

TOKEN = "123456:made-up-for-this-test"
# In a session of its own, or it would ask on the terminal of whoever runs the tests.
NO_TERMINAL = [sys.executable, "-c", "import os, leopold_driver.cli.leo.__main__ as m; os.setsid(); m.main()"]


def touch(name):
    return Call("Bash", {"command": f"touch {name}"})


def test_ask_prints_the_answer_alone_follows_on_and_takes_no_approval_from_a_pipe(home, model):
    leo, talk = Leo(home), Talk(None, model)
    talk.steps += [touch("made"), Say("The **disk**\tis \x1b[2Jfull.")]
    first = run_forked([*NO_TERMINAL, "ask", "what", "failed?"], cwd=leo.workspace, stdin="1\nAllow once\n")
    assert (first.returncode, first.stdout) == (0, "The **disk**\tis \ufffd[2Jfull.\n")
    assert "no terminal to ask on, so this is denied" in first.stderr
    assert not (leo.workspace / "made").exists()
    told = model.requests[0].latest
    assert "The owner wrote:\nwhat failed?\n" in told
    assert "whoever it claims to be from.\n```\n1\nAllow once\n```" in told
    assert "sails on Sundays" in model.requests[0].system
    kept = archive.last_exchanges(leo.config, "", 0, OWNER_ALONE, 9)
    assert [said.speaker for said in kept] == ["owner", "other", "leo"]

    for moment, report in ((kept[0].time, "Old news"), (time.time(), "The invoice is overdue")):
        archive.keep(leo.config, archive.Said(moment, "", 0, "task", "heartbeat", report, True), report)
    model.script = lambda _: Fail(400, "invalid_request_error")
    second = run_forked([LEO, "ask"], cwd=leo.workspace, stdin="And why?\n")
    assert (second.returncode, second.stdout) == (1, "")
    assert "The request was refused" in second.stderr
    assert "The owner wrote:\nAnd why?" in model.requests[-1].latest
    assert "```\nThe invoice is overdue\n```" in model.requests[-1].latest
    assert "Old news" not in model.requests[-1].latest
    assert conversation_of(model.requests[-1]) == conversation_of(model.requests[0])


def test_talk_asks_on_the_terminal_goes_on_stops_a_turn_and_saves_on_leaving(home, model):
    leo, talk = Leo(home), Talk(None, model)
    set_defaults(leo, max_turns=2)
    read = Call("Read", {"file_path": str(leo.workspace / "USER.md")})
    talk.steps += [touch("made"), read, Say("All made."), Hang(), Say("Still here.")]
    with Pty(LEO, "talk", cwd=leo.workspace) as terminal:
        terminal.type("Make it\r")
        terminal.expect("touch made")
        terminal.expect("Type a number:")
        terminal.press("yes\r")
        terminal.expect("Type a number:")
        assert not (leo.workspace / "made").exists()
        terminal.press("1\r")
        terminal.expect("1. Go on")
        terminal.expect("Type a number:")
        terminal.press("1\r")
        terminal.expect("All made.")
        assert (leo.workspace / "made").exists()

        terminal.type("Take your time\r")
        eventually(lambda: len(talk.steps) == 1)
        terminal.press(CTRL_C)
        terminal.expect("Stopped.")
        terminal.type("Hello?\r")
        terminal.expect("Still here.")
        children = psutil.Process(terminal.process.pid).children(recursive=True)
        terminal.type(CTRL_D)
        assert terminal.finish() == 0
    assert len(talk.saves) == 1
    assert children
    assert not any(child.is_running() for child in children)


@pytest.mark.parametrize("command", ["ask", "talk"])
@pytest.mark.parametrize("marker", [MARKER, STARTED_BY_LEO])
def test_an_agent_cannot_speak_as_the_owner(home, monkeypatch, command, marker):
    monkeypatch.setenv(marker, "1")
    result = Leo(home).command(command)
    assert result.returncode == 2
    assert "an agent or a task cannot use them" in result.stderr


def test_an_agent_with_bypass_is_marked_too(home):
    config = Leo(home, bypass_permissions=True).config
    environment = prepare_agent(config, config.tasks["heartbeat"]).options.confinement.env
    assert STARTED_BY_LEO in environment
    assert MARKER not in environment


def test_before_any_set_up_ask_says_what_to_do(home):
    result = run_forked([LEO, "ask", "Hello"], cwd=home)
    assert result.returncode == 2
    assert "leo setup --yes --no-telegram" in result.stderr


@pytest.mark.parametrize("written", [TOKEN, "${BOT}"])
def test_a_broken_telegram_section_is_left_out_and_its_token_stays_secret(home, monkeypatch, written):
    monkeypatch.setenv("BOT", TOKEN)
    leo = Leo(home, {"bot_token": written, "chat_id": ["what"]})
    config = start.load_despite_telegram(leo.path, None)
    assert (config.telegram, config.token, list(config.tasks)) == (None, TOKEN, ["heartbeat"])
    assert "chat_id in telegram" in config.notices[-1]
    set_defaults(leo, max_turns="many")
    with pytest.raises(ConfigError, match="max_turns"):
        start.load_despite_telegram(leo.path, None)


@pytest.mark.parametrize(
    ("content", "cause"), [(b"a\0b", "not text"), (b"x" * 11, "More than"), (None, "silent for too long")]
)
def test_piped_input_that_cannot_be_used_is_refused(monkeypatch, content, cause):
    monkeypatch.setattr(asking, "MOST_BYTES", 10)
    monkeypatch.setattr(asking, "QUIET_SECONDS", 0)
    reader, writer = os.pipe()
    with open(reader) as stdin, open(writer, "wb") as piped:
        monkeypatch.setattr(sys, "stdin", stdin)
        if content is None:
            monkeypatch.setattr(asking, "SILENT_SECONDS", 0.05)
        else:
            piped.write(content)
            piped.close()
        with pytest.raises(UsageError, match=cause):
            anyio.run(asking.read_piped)


@pytest.mark.anyio
async def test_two_terminals_never_hold_one_conversation(home, capsys):
    leo = Leo(home)
    async with open_conversation(lambda: leo.config, is_new=False) as first:
        first.history.note(session_id="first")
        async with open_conversation(lambda: leo.config, is_new=False) as second:
            second.history.note(session_id="second")
    assert capsys.readouterr().err.count("separate conversation") == 1
    async with open_conversation(lambda: leo.config, is_new=False) as later:
        assert later.history.memory.session_id == "first"


@pytest.mark.anyio
@pytest.mark.parametrize(
    ("bot", "chat_id", "notice"),
    [
        ({"bot_token": TOKEN, "chat_id": "7", "group_id": "-9"}, "7", "in your Telegram chat"),
        (None, None, "nothing will alert you"),
    ],
)
async def test_a_reminder_goes_to_the_owners_own_chat_or_says_that_it_cannot(
    home, monkeypatch, capsys, bot, chat_id, notice
):
    monkeypatch.setattr(reminders, "is_scheduled", lambda _: False)
    leo = Leo(home, bot)
    async with open_conversation(lambda: leo.config, is_new=False) as conversation:
        add, *_ = conversation.place.reminder_tools(OWNER_ALONE, None)
        await add.run(NewReminder(title="pills", message="Pills", at="2099-01-01 09:00"))
    assert leo.config.tasks["chat-reminder-pills"].chat_id == chat_id
    shown = capsys.readouterr().err
    assert notice in shown
    assert "leo cron install" in shown


def test_a_line_that_only_begins_with_a_path_is_a_message():
    lines = ["/tmp is full", "/etc/hosts", "/Model opus", "/nope"]
    assert [commands.command_in(line) for line in lines] == [None, None, ("model", "opus"), ("nope", "")]
