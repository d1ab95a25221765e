"""What the commands show of tasks and money, and to whom."""

import pytest

from chat_rig import chatting
from leo_rig import Leo
from leopold_driver.leo.config.edit import add_task, set_values
from leopold_driver.leo.setup.readiness import examine_budget, examine_tasks
from leopold_driver.leo.spending import Allowance, record
from leopold_driver.leo.tasks import runs


@pytest.fixture
def leo(home, telegram):
    """Its heartbeat is blind, and its budget used up."""
    leo = Leo.with_bot(home, telegram, enabled=True, schedule="0 0 29 2 *")
    add_task(leo.path, "pills", {"schedule": "0 0 29 2 *", "message": "Take them.", "enabled": True})
    set_values(leo.path, {"telegram.allow_from": [telegram.stranger_id]})
    config = leo.config
    runs.finish(config, runs.begin(config, "heartbeat", None), runs.Ending.BLIND, "mail did not start")
    record(config, "heartbeat", 10)
    return leo


def reply(telegram, text, **where):
    before = len(telegram.sent)
    telegram.say(text, **where)
    telegram.wait_for_sent(before + 1)
    return telegram.sent[before].text


def test_the_terminal_shows_a_blind_task_and_a_spent_budget(leo):
    _, heartbeat, pills, why = leo.command("task", "list").stdout.splitlines()
    assert (heartbeat.split()[1], pills.split()[1]) == ("blind", "enabled")
    assert "sonnet" not in pills
    assert "mail did not start" in why

    blind, ready, budget = *examine_tasks(leo.config), *examine_budget(leo.config)
    assert (blind.level, ready.detail, budget.level) == ("problem", "Ready: pills", "problem")


def test_a_task_with_no_prompt_is_added_without_a_question(home):
    leo = Leo(home)
    add = ("task", "add", "disk", "--schedule", "0 9 * * *", "--command", "df -h")
    assert leo.command(*add, "--message", "Hello").returncode == 2
    assert leo.command(*add, "--precheck", "echo go").returncode == 0
    assert (leo.config.task("disk").command, leo.config.task("disk").precheck) == ("df -h", "echo go")


def test_only_the_owner_in_private_sees_the_tasks_and_the_money_and_raises_the_budget(leo, telegram):
    second = {"sender": telegram.stranger_id, "chat_id": telegram.stranger_id}
    telegram.members[telegram.group_id] = {telegram.chat_id, telegram.stranger_id}
    with chatting(leo):
        notice = telegram.wait_for_text("used up")
        for where in (second, {"chat_id": telegram.group_id}):
            for command in ("/tasks", "/status", "/usage", "/drives", "/run", "/run pills", "/budget 99"):
                said = reply(telegram, command, **where)
                assert not any(private in said for private in ("heartbeat", "pills", "$", "Take")), said
        for command in ("/tasks", "/status"):
            assert "mail did not start" in reply(telegram, command)
        assert "$10.00 today" in reply(telegram, "/usage")

        telegram.press(notice, "Raise it to $20.00 a day")
        telegram.wait_for_text("is now $20.00 a day")
        assert Allowance(leo.config).has_room()
        assert "is now $50.00 a month" in reply(telegram, "/budget month 50")
