import json
import re
import stat
import sys
from pathlib import Path

import anyio
import pytest
from fork_rig import run_forked

from fake_crontab import FakeCrontab
from leopold_driver.errors import UsageError
from leopold_driver.leo.config import load_config
from leopold_driver.leo.config.edit import set_values
from leopold_driver.leo.config.env import read_env
from leopold_driver.leo.setup.answers import Answers
from leopold_driver.leo.setup.questions import Questions
from leopold_driver.leo.setup.wizard import set_up
from leopold_driver.person import PersonLeft
from leopold_driver.testing import Say
from pty_rig import CTRL_C, Pty

LEO = Path(sys.executable).with_name("leo")
CODE = r"\b[2-9A-Z]{8}\b"


@pytest.fixture(autouse=True)
def crontab(tmp_path, home, monkeypatch):
    monkeypatch.chdir(home)
    return FakeCrontab(tmp_path, monkeypatch)


def test_set_up_closes_a_profile_that_was_there_to_other_users(home):
    profile = home / "leo/USER.md"
    profile.parent.mkdir()
    profile.write_text("I sail.\n")
    profile.chmod(0o644)
    anyio.run(set_up, Questions(Owner(), asking=False), Answers(workspace=profile.parent))
    assert stat.S_IMODE(profile.stat().st_mode) == 0o600


class Owner:
    """Gives each reply once, to the first question that holds its words, and Enter to any other."""

    def __init__(self, *replies, on_code=None):
        self.replies, self.on_code, self.heard = list(replies), on_code, ""

    def tell(self, markdown):
        self.heard += markdown + "\n"
        if self.on_code and "Waiting for the code" in markdown:
            self.on_code(re.search(CODE, markdown)[0])

    def reply(self, question, default):
        self.heard += question + "\n"
        assert len(self.heard) < 20_000, "it asks without end"
        if not self.replies or self.replies[0][0] not in question:
            return default
        reply = self.replies.pop(0)[1]
        if isinstance(reply, Exception):
            raise reply
        return reply

    async def ask(self, question, *, default="", secret=False):
        assert secret == ("token" in question)
        return self.reply(question, default)

    async def choose(self, question, options, *, multiple=False, closed=False):
        assert closed
        return self.reply(question, "")

    async def confirm(self, question, *, default=False):
        # A chat that was started would outlive the test.
        return self.reply(question, default and "Start the chat" not in question)


def run(owner=None, **flags):
    person = owner or Owner()
    worked = anyio.run(set_up, Questions(person, asking=owner is not None), Answers(**flags))
    assert not person.replies, person.heard
    return worked, person.heard


def bot(telegram, **more):
    return {"api_url": telegram.api_url, "bot_token": telegram.token, **more}


def files(folder):
    return {
        path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and "leo.db" not in path.name
    }


def shown_code(pty):
    pty.expect("Waiting for the code")
    return re.findall(CODE, pty.text)[-1]


def test_from_setup_on_a_terminal_through_cron_to_a_message_in_the_topic(home, telegram, model, crontab):
    with Pty(LEO, "setup", "--api-url", telegram.api_url) as pty:
        pty.answer("assistant's name", "ada")
        pty.answer("workspace? [~/ada]", "~/my 100% ada")
        pty.answer("Which personality", "2")
        pty.answer("time zone", "asia/kathmandu")
        pty.answer("call you", "Sam")
        pty.answer("know about you", "I keep bees.")
        pty.answer("token", telegram.token)
        code = shown_code(pty)
        telegram.stranger("/start")
        telegram.say(f"/start {code}")
        pty.answer("group with topics", "y")
        for name, number in (("news", 3), ("alerts", 7)):
            pty.answer("name for a topic", name)
            telegram.say(f"/topic@leo_test_bot {shown_code(pty)}", thread_id=number)
        pty.answer("name for a topic", "")
        pty.answer("server to add", "")
        pty.answer("Which tasks", "")
        pty.answer("checklist?", "Is the hive too warm?")
        pty.answer("checklist?", "")
        pty.answer("crontab line?", "")
        pty.answer("test message?", "")
        pty.answer("Start the chat", "n")
        assert pty.finish() == 0, pty.text
    assert telegram.token not in pty.text
    path = home / "my 100% ada" / "leo.yaml"
    assert load_config(path).telegram.chat_id == telegram.chat_id
    assert [(sent.chat_id, sent.thread_id) for sent in telegram.sent] == [(telegram.group_id, 7)]

    requests = []
    model.script = lambda request: requests.append(request.text) or Say("The hive is at **39 °C**.")
    set_values(path, {"tasks.heartbeat.schedule": "* * * * *"})
    assert crontab.fire().returncode == 0
    report = telegram.wait_for_text("The hive is at 39 °C.", timeout=60)
    assert (report.chat_id, report.thread_id) == (telegram.group_id, 7)
    for words in ("You are ada, the engineer", "I keep bees.", "Is the hive too warm?", "Asia/Kathmandu"):
        assert words in requests[0]
    assert telegram.token not in requests[0]


def test_ctrl_c_while_waiting_for_the_code_keeps_the_answers_and_the_token(home, telegram):
    flags = ("--name", "leo", "-w", home / "leo", "--personality", "skeleton", "--timezone", "UTC")
    with Pty(LEO, "setup", *flags, "--user-name", "Sam", "--about", "", "--api-url", telegram.api_url) as pty:
        pty.answer("token", telegram.token)
        shown_code(pty)
        pty.press(CTRL_C)
        assert pty.finish() == 130
    assert "Traceback" not in pty.text
    assert run(Owner(on_code=telegram.say))[0]
    assert load_config().telegram.chat_id == telegram.chat_id
    assert "Sam" in (home / "leo/USER.md").read_text()
    assert "without a set role" in (home / ".claude/agents/leo.md").read_text()


def test_with_flags_and_no_terminal_it_asks_nothing_and_leaves_cron_alone(home, telegram, crontab):
    (home / "token").write_bytes(b"\xef\xbb\xbf%b\r\n" % telegram.token.encode())
    flags = ["--bot-token-file", "token", "--api-url", telegram.api_url, "--chat-id", telegram.chat_id]
    flags += [
        "--group-id",
        telegram.group_id,
        "--topic",
        "briefing=5",
        "--mcp",
        "notes=KEY=1 serve 'my notes'",
    ]
    flags += ["--task", "briefing", "--task", "review", "--task", "heartbeat"]
    done = run_forked([LEO, "setup", *flags])
    assert done.returncode == 0, done.stdout + done.stderr
    assert "?" not in done.stdout
    assert not crontab.file.exists()
    leo, config = home / "leo", load_config()
    assert all((leo / folder).is_dir() for folder in ("daily", "reports", "scripts", "state"))
    assert (leo / "MEMORY.md").readlink() == home / ".claude/agent-memory/leo/MEMORY.md"
    assert all(task.enabled and task.prompt_file.is_file() for task in config.tasks.values())
    assert (list(config.tasks), config.notices) == (["briefing", "review", "heartbeat"], ())
    servers = json.loads((leo / "config/mcp-servers.json").read_text())["mcpServers"]
    assert servers == {"notes": {"command": "serve", "args": ["my notes"], "env": {"KEY": "1"}}}
    assert {
        stat.S_IMODE((leo / name).stat().st_mode) for name in ("leo.yaml", "config/mcp-servers.json")
    } == {0o600}
    assert telegram.sent[0].thread_id == 5


@pytest.mark.parametrize("owner", [None, Owner()], ids=["unasked", "Enter to everything"])
def test_running_it_again_changes_no_byte(home, telegram, owner):
    run(**bot(telegram, chat_id=telegram.chat_id), about="I keep bees.", checks=("The hive",), cron=True)
    for name in ("leo/leo.yaml", "leo/USER.md", "leo/MEMORY.md", "leo/HEARTBEAT.md", ".claude/agents/leo.md"):
        with (home / name).open("a") as file:
            file.write("# mine\n")
    before = files(home)
    assert run(owner)[0]
    assert run(**bot(telegram), about="I keep bees.", checks=("The hive",), tasks=("heartbeat",))[0]
    assert files(home) == before


def test_a_new_personality_keeps_the_old_agent_file(home):
    for personality in ("skeleton", "dev-assistant", "chief-of-staff"):
        run(personality=personality)
    agents = home / ".claude/agents"
    assert "without a set role" in (agents / "leo.md.1.bak").read_text()
    assert "the engineer" in (agents / "leo.md.2.bak").read_text()
    assert "chief of staff" in (agents / "leo.md").read_text()


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ({"name": "../x"}, "cannot be the name"),
        ({"workspace": Path("~")}, "folder of its own"),
        ({"timezone": "new york"}, 'did you mean "America/New_York"'),
        ({"personality": "butler"}, "chief-of-staff"),
        ({"tasks": ("nap",)}, "heartbeat"),
        ({"mcp": ("x=a 'b",)}, "unclosed quote"),
        ({"topics": ("a.b=1",)}, "one word"),
        ({"chat_id": "me"}, "is a number"),
        ({"bot_token": "hunter2"}, "not a bot token"),
        ({"telegram": False, "chat_id": "1"}, "--no-telegram"),
    ],
)
def test_a_bad_flag_is_refused_before_anything_is_written(home, flags, words):
    before = list(home.iterdir())
    with pytest.raises(UsageError, match=words):
        run(**flags)
    assert list(home.iterdir()) == before


def test_another_agents_workspace_is_not_taken_over(home):
    run()
    _, heard = run(Owner(("name?", "ada"), ("workspace?", "~/leo"), ("Connect Telegram", False)))
    assert 'belongs to "leo"' in heard
    assert [load_config(workspace=home / name).name for name in ("leo", "ada")] == ["leo", "ada"]


def test_only_the_code_in_a_private_chat_makes_an_owner(telegram):
    def crowd(code):
        telegram.stranger("/start")
        telegram.stranger(f"AAAAAAAA {code}")
        telegram.stranger(code, chat_id=telegram.group_id)
        telegram.say(f" {code.lower()} ")
        telegram.stranger(code)

    run(Owner(on_code=crowd), **bot(telegram))
    assert load_config().telegram.chat_id == telegram.chat_id
    assert [str(update["message"]["from"]["id"]) for update in telegram.pending] == [telegram.stranger_id]


def test_with_no_code_there_is_no_owner_and_the_other_steps_are_done(telegram):
    telegram.stranger("hello")
    worked, heard = run(**bot(telegram), wait=0)
    assert not worked
    assert "the code did not arrive" in heard.lower()
    assert (load_config().telegram, list(load_config().tasks)) == (None, ["heartbeat"])


def test_each_of_telegrams_errors_gets_its_remedy_and_another_try(telegram):
    telegram.fail("drop", method="getMe")
    telegram.fail(409, method="getUpdates", description="terminated by other getUpdates request")
    replies = ("token?", "nonsense"), ("token?", "1:wrong-token-here"), ("token?", telegram.token)
    worked, heard = run(Owner(*replies, on_code=telegram.say), api_url=telegram.api_url)
    assert worked
    for remedy in ("not a bot token", "Check the network", "/token to @BotFather", "Stop the other program"):
        assert remedy in heard
    assert "wrong-token" not in heard
    assert telegram.token not in heard
    assert [sent.chat_id for sent in telegram.sent] == [telegram.chat_id]


def test_a_webhook_is_named_and_left_alone_and_telegram_can_be_skipped(telegram):
    telegram.webhook = "https://example.invalid/hook"
    worked, heard = run(Owner(("Try again", False)), **bot(telegram))
    assert worked
    assert "Remove the webhook" in heard
    assert telegram.webhook
    assert load_config().telegram is None


def test_a_test_message_that_is_refused_is_a_failure(telegram, monkeypatch):
    monkeypatch.setenv("TELEGRAM_BOT_TOKEN", telegram.token)
    worked, heard = run(api_url=telegram.api_url, chat_id="999")
    assert not worked
    assert "chat not found" in heard.lower()


def test_a_token_that_is_kept_in_a_variable_stays_out_of_the_config(home, telegram):
    run()
    set_values(home / "leo/leo.yaml", {"telegram.bot_token": "${MY_BOT}"})
    assert run(**bot(telegram, chat_id=telegram.chat_id))[0]
    assert telegram.token not in (home / "leo/leo.yaml").read_text()
    assert read_env(load_config())["MY_BOT"] == telegram.token


def test_a_server_of_claude_codes_is_copied_by_name_and_a_taken_name_is_kept(home):
    mail = {"type": "http", "url": "https://example.invalid/mcp"}
    (home / ".claude.json").write_text(json.dumps({"mcpServers": {"mail": mail}}))
    replies = ("Connect Telegram", False), ("server to add", "mail"), ("server to add", "mail=other")
    assert "another server already" in run(Owner(*replies))[1]
    assert json.loads((home / "leo/config/mcp-servers.json").read_text())["mcpServers"] == {"mail": mail}


def test_the_end_of_the_input_installs_nothing(crontab):
    with pytest.raises(PersonLeft):
        run(Owner(("Connect Telegram", False), ("Which tasks", PersonLeft())))
    assert not crontab.file.exists()


def test_a_checklist_that_was_lying_there_is_not_scheduled_unasked(home):
    (home / "leo").mkdir()
    (home / "leo/HEARTBEAT.md").write_text("- Read all my mail\n")
    assert run(cron=True)[0]
    assert not load_config().tasks


def test_a_second_workspace_for_one_name_is_warned_of_and_never_mixed_with_the_first(home):
    assert "share their persona" not in run()[1]
    assert "share their persona" in run(workspace=home / "other")[1]
    with pytest.raises(UsageError, match="Leave out -w"):
        run(config=home / "leo/leo.yaml", workspace=home / "other")


def test_set_up_says_what_the_schedule_costs_and_to_delete_the_tokens_file(home, telegram):
    (file := home / "token").write_text(telegram.token)
    bot = {"bot_token": telegram.token, "chat_id": telegram.chat_id, "api_url": telegram.api_url}
    _, heard = run(**bot, token_file=file, cron=True, test_message=False)

    for piece in ("32 model runs a day", "API key in ANTHROPIC_API_KEY", "caps each run", "Delete `~/token`"):
        assert piece in heard
    assert "The budget is $10.00 a day" in heard
    assert "Nobody reads your messages until `leo chat start`" in heard
