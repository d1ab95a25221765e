"""A task's files and follow-ups."""

import time
from dataclasses import replace

import anyio
import pytest

from leo_rig import Leo
from leopold_driver import UsageError
from leopold_driver.leo.agent import prepare_agent
from leopold_driver.leo.config import edit
from leopold_driver.leo.documents.tool import tool_for_task
from leopold_driver.leo.permissions.audience import OWNER_ALONE, Audience
from leopold_driver.leo.reminders import visible_tasks
from leopold_driver.leo.schedule import claims
from leopold_driver.leo.tasks import follow_ups
from leopold_driver.leo.tasks.attempts import Attempts
from leopold_driver.leo.tasks.preview import preview
from leopold_driver.leo.tasks.tools import TaskTools
from leopold_driver.testing import Call, Fail, Say

PARCEL = {"title": "Parcel", "message": "Fetch the parcel.", "at": "2090-01-31 17:00"}
NAME = "chat-reminder-follow-up-parcel"


def offered(tools):
    permissions = prepare_agent(tools.config, tools.task, tools.audience).permissions
    return {tool.name: tool for tool in tools.offered(permissions)}


def tools_of(leo, audience=OWNER_ALONE):
    config = leo.config
    return TaskTools(config, config.task("heartbeat"), audience)


async def call(tools, name, **fields):
    tool = offered(tools)[name]
    return await tool.run(tool.input_type(**fields))


def use(tools, name, **fields):
    return anyio.run(lambda: call(tools, name, **fields))


@pytest.fixture
def agent_does(monkeypatch):
    """Stands in for the conversation: it attaches a file, asks for a follow-up, and ends as it is told."""

    def script(end):
        async def answer(self, prompt):
            self.tools = TaskTools(self._config, self._task, self.audience)
            await call(self.tools, "attach_file", path="HEARTBEAT.md")
            await call(self.tools, "set_follow_up", **PARCEL)
            return end()

        monkeypatch.setattr(Attempts, "answer", answer)

    return script


def test_a_retried_run_sends_its_file_once_as_it_was_and_sets_one_follow_up(
    home, model, telegram, monkeypatch
):
    monkeypatch.setenv("CLAUDE_CODE_MAX_RETRIES", "0")
    leo = Leo.with_bot(home, telegram, topic="alerts", retries=1, workspace="shared")
    leo.write("shared/HEARTBEAT.md", "Check the tide.")
    leo.write("shared/tides.csv", "high,6")
    attach = Call("mcp__leopold__attach_file", {"path": "tides.csv", "caption": "Tides"})
    steps = [attach, Call("mcp__leopold__set_follow_up", PARCEL)]

    def script(request):
        if len(model.requests) <= 3:
            return [*steps, Fail(529, "overloaded_error")]
        if len(model.requests) == 6:
            leo.write("shared/tides.csv", "changed")
        return [*steps, Say("High tide at six.")]

    model.script = script
    assert leo.run().ok

    report, file = telegram.sent
    assert (report.text, file.text) == ("High tide at six.", "Tides")
    assert (file.file_name, file.content) == ("tides.csv", b"high,6")
    assert (file.chat_id, file.thread_id) == (telegram.group_id, 3)
    (reminder,) = visible_tasks(leo.config, str(telegram.group_id), is_private=False)
    assert (reminder.message, reminder.topic_id, reminder.calls_model) == ("Fetch the parcel.", 3, False)


def test_a_failed_run_leaves_nothing_and_a_silent_one_only_its_follow_up(home, telegram, agent_does):
    leo = Leo.with_bot(home, telegram)
    agent_does(lambda: "")
    assert (leo.run().outcome, list(leo.config.tasks)) == ("failed", ["heartbeat"])
    agent_does(lambda: "NO_REPLY")
    assert (leo.run().outcome, len(leo.config.tasks), telegram.sent) == ("silent", 2, [])


def test_without_telegram_the_report_names_the_file_and_a_follow_up_that_was_not_set(home, agent_does):
    leo = Leo(home)

    def take_the_name():
        edit.add_task(leo.path, NAME, {"schedule": "@daily", "message": "Mine."})
        return "Here."

    agent_does(take_the_name)
    result = leo.run()
    assert f"Here.\n\nAttached: {leo.workspace.resolve() / 'HEARTBEAT.md'}" in result.text
    assert '"Parcel" may not have been set' in result.text
    assert "already a task" in result.detail


def test_a_file_that_the_task_may_not_read_is_refused(home, telegram):
    leo = Leo.with_bot(home, telegram, chat_id=555)
    (home / "diary.txt").write_text("Dear diary")
    (leo.workspace / "link").symlink_to(home / "diary.txt")
    leo.write("big.log", "x" * (1 << 20) + telegram.token)
    tools = tools_of(leo)
    refusals = {"link": "outside", "leo.yaml": "credentials", "big.log": "credentials", "gone": "not a file"}
    for path, why in refusals.items():
        with pytest.raises(UsageError, match=why):
            use(tools, "attach_file", path=path)
    with pytest.raises(UsageError, match="Others may be able to read"):
        use(tools, "attach_file", path="USER.md")
    with pytest.raises(UsageError, match="private to the owner"):
        use(replace(tools, audience=Audience("-100", False, "all")), "attach_file", path="USER.md")
    assert not tools.files


def test_a_follow_up_is_not_set_again_even_after_the_owner_cancels_it(home, agent_does, monkeypatch):
    leo = Leo(home)
    agent_does(lambda: "NO_REPLY")
    leo.run()
    other = {"title": "Post", "message": "Go to the post office.", "at": "2090-02-01 09:00"}
    for key, value in PARCEL.items():
        with pytest.raises(UsageError, match="No second one"):
            use(tools_of(leo), "set_follow_up", **other | {key: value.upper()})
    task = leo.config.task("heartbeat")
    assert "waiting: Parcel" in preview(leo.config, task)
    assert follow_ups.recent(leo.config, task, Audience("", False, "all")) == []
    due = leo.config.task(NAME).at
    edit.remove_task(leo.path, NAME)
    with pytest.raises(UsageError, match="cancelled"):
        use(tools_of(leo), "set_follow_up", **PARCEL)
    for hours, states in ((7, ["sent"]), (9, [])):
        monkeypatch.setattr(time, "time", lambda hours=hours: due + hours * 3600)
        assert [each.state for each in follow_ups.recent(leo.config, task, OWNER_ALONE)] == states


def test_follow_ups_are_capped(home):
    tools = tools_of(Leo(home))
    for day in "12345":
        use(tools, "set_follow_up", title=day, message=day, at=f"2090-01-0{day} 09:00")
    with pytest.raises(UsageError, match="the most"):
        use(tools, "set_follow_up", **PARCEL)


def test_leo_yaml_can_take_the_tools_away(home):
    leo = Leo(home, permission_mode="plan", disallowed_tools=["mcp__leopold__attach_file"])
    assert offered(tools_of(leo)) == {}
    tools = tools_of(Leo(home, disallowed_tools=["mcp__leopold__read_document", "mcp__*"]))
    agent = prepare_agent(tools.config, tools.task, tools.audience)
    names = [tool.name for tool in tools.offered(agent.permissions, tool_for_task(agent, print))]
    assert names == ["attach_file", "set_follow_up"]


def test_a_sent_follow_up_makes_way_for_the_next_days_without_the_chat(home, agent_does):
    leo = Leo(home)
    edit.add_task(leo.path, NAME, {"at": "2020-01-31 17:00", "message": PARCEL["message"], "enabled": True})
    leo.config.state.mkdir()
    with claims.TABLES.transaction(leo.config.database) as db:
        claim = claims.claim_due(db, leo.config.task(NAME), time.time())
    claims.settle(leo.config, claim)
    agent_does(lambda: "NO_REPLY")
    assert leo.run().outcome == "silent"
    assert list(leo.config.tasks) == ["heartbeat", f"{NAME}-2"]
