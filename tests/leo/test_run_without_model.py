"""`message`, `command` and `precheck`."""

import pytest

from leo_rig import Leo
from leopold_driver.leo import spending
from leopold_driver.leo.config.env import save_env
from leopold_driver.leo.tasks.attempts import Attempts
from leopold_driver.leo.tasks.health import trouble

TEXT = "# Take *two* <b>pills</b>\n  1. [a](b) __now__"


def with_task(home, telegram, **task):
    sections = {"budget": {"daily_usd": 1}, "tasks": {"heartbeat": {"schedule": "0 9 * * *", **task}}}
    return Leo.with_bot(home, telegram, sections=sections)


def test_a_message_arrives_as_it_is_with_no_budget_or_persona(home, telegram):
    leo = with_task(home, telegram, message=TEXT)
    leo.agent_file.write_text("---\n[\n---\n")
    spending.record(leo.config, "chat", 5)

    assert leo.run().delivered
    assert TEXT in telegram.texts
    assert TEXT in leo.command("run", "heartbeat", "--dry-run").stdout


def test_a_command_has_the_saved_environment_without_the_token_and_only_stdout_is_sent(home, telegram):
    leo = with_task(home, telegram, command='echo "*$TIDE* [$BOT]"; echo careful >&2')
    save_env(leo.config, {"TIDE": "high", "BOT": telegram.token})
    leo.run()
    assert telegram.texts == ["*high* []"]


@pytest.mark.parametrize(
    ("task", "why"),
    [
        ({"precheck": "echo no route >&2; exit 3", "prompt": "Go."}, "no route"),
        ({"command": "sleep 60", "timeout": "1s"}, "had not ended"),
    ],
)
def test_a_command_that_fails_is_a_failure_told_to_the_owner_alone(home, telegram, task, why):
    telegram.members[telegram.group_id] = {telegram.chat_id, telegram.stranger_id}
    leo = with_task(home, telegram, notify_on_fail=True, **task)

    assert leo.run().outcome == "failed"
    (sent,) = telegram.sent
    assert (why in sent.text, sent.chat_id) == (True, telegram.chat_id)
    assert trouble(leo.config, "heartbeat").startswith("failing since")


def test_only_a_precheck_with_news_wakes_the_agent_which_knows_who_reads(home, telegram, monkeypatch):
    prompts = []

    async def answer(self, prompt):
        prompts.append(prompt)
        return "NO_REPLY"

    monkeypatch.setattr(Attempts, "answer", answer)
    telegram.members[telegram.group_id] = {telegram.chat_id, telegram.stranger_id}
    leo = with_task(home, telegram, precheck="cat news; echo careful >&2", prompt="Go.")
    leo.write("news", "\n")
    assert (leo.run().outcome, prompts) == ("empty", [])
    leo.write("news", "```\nGale")
    assert leo.run().outcome == "silent"
    assert prompts[0].endswith("````\n```\nGale\n````")
    assert "can be read by everyone" in prompts[0]


def test_a_mistyped_workspace_is_not_created(home):
    leo = Leo(home)
    done = leo.command("run", "heartbeat", "-c", str(leo.path), "-w", str(home / "typo"))
    assert (done.returncode, (home / "typo").exists()) == (2, False)
