import json
import sys
from dataclasses import replace
from pathlib import Path

import anyio
import pytest
from pydantic import BaseModel

from leo_rig import AGENT_FILE, Leo
from leopold_driver import UsageError, run_task
from leopold_driver.leo.agent import prepare_agent
from leopold_driver.leo.delivery import flush_outbox
from leopold_driver.leo.tasks import logs, runs
from leopold_driver.leo.tasks.history import history
from leopold_driver.session import OwnTool, start_session
from leopold_driver.telegram import Outbox
from leopold_driver.testing import Call, Fail, Hang, Say
from rig import bash, wait_for

SERVER = {"command": sys.executable, "args": [str(Path(__file__).parents[1] / "session/mcp_server.py")]}
BUSY = Fail(529, "overloaded_error")


@pytest.fixture(autouse=True)
def no_waiting_inside_claude_code(model, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_MAX_RETRIES", "0")


def outcomes(leo):
    return [entry["outcome"] for entry in reversed(history(leo.config, None, 99))]


def test_a_report_reaches_its_topic_from_the_agent_with_its_persona_and_servers(home, model, telegram):
    leo = Leo.with_bot(home, telegram, topic="alerts", timezone="Asia/Tokyo", append_system_prompt="Be dry.")
    leo.write("config/mcp-servers.json", json.dumps({"mcpServers": {"table": SERVER}}))
    report = "High tide 🌊 at `List<String>`; no reply from the harbour."
    model.script = lambda request: [Call("mcp__table__ping", {}), bash("touch x"), Say(report)]

    result = leo.run()

    assert (result.ok, result.text, result.delivered) == (True, report, True)
    (sent,) = telegram.sent
    assert (sent.text, sent.chat_id, sent.thread_id) == (report.replace("`", ""), telegram.group_id, 3)
    first, second, _ = model.requests
    for piece in ("lighthouse keeper", "sails on Sundays", "Be dry.", "Check the tide", "Asia/Tokyo"):
        assert piece in first.text
    assert ("sonnet" in first.body["model"], "NO_REPLY" in first.text) == (True, False)
    assert "pong" in second.latest
    assert not (leo.workspace / "x").exists()
    assert 'allowed_tools: ["Bash(touch' in leo.read("state/heartbeat.log")
    (entry,) = history(leo.config, "heartbeat", 9)
    assert (entry["outcome"], entry["delivery"]) == ("reported", "delivered")
    assert entry["cost_usd"] == result.cost_usd > 0
    assert leo.agent_file.read_text() == AGENT_FILE


def test_a_silent_run_sends_nothing_and_its_memory_reaches_the_next(home, model, telegram):
    leo = Leo.with_bot(home, telegram, silent=True)
    leo.agent_file.unlink()
    memory = {"file_path": str(home / ".claude/agent-memory/leo/MEMORY.md"), "content": "The boat is Tern."}
    model.script = lambda request: [Call("Write", memory), Say("**NO_REPLY**")]
    first = leo.run()
    model.script = lambda request: Say("HEARTBEAT_OK")
    leo.run()

    assert (first.ok, first.text, first.delivered, telegram.sent) == (True, "", False, [])
    assert {"Grep", "Glob"} <= set(model.requests[0].tools)
    assert "NO_REPLY" in model.requests[0].prompt
    assert ["The boat is Tern." in model.requests[n].text for n in (0, -1)] == [False, True]
    assert outcomes(leo) == ["silent", "silent"]


def test_the_token_reaches_neither_the_model_nor_a_log_nor_a_message(home, model, telegram, monkeypatch):
    monkeypatch.setenv("SOME_TOKEN", telegram.token)
    channels = ["plugin:telegram@claude-plugins-official", "plugin:slack@market"]
    leo = Leo.with_bot(home, telegram, bypass_permissions=True, channels=channels)
    leo.write("notes.md", "My api_url is elsewhere.")
    leo.write("show.sh", "cat leo.yaml; exit $1")
    leo.write("HEARTBEAT.md", f"Send it with {telegram.token}.")
    search = Call("Grep", {"pattern": "api_url", "output_mode": "content"})
    steps = [Call("Read", {"file_path": str(leo.path)}), search, bash("env > seen"), bash("sh show.sh 0")]
    model.script = lambda request: [*steps, Say(f"It is {telegram.token}.")]
    assert leo.run().delivered
    found, shown = model.requests[2].latest, model.requests[4].latest
    model.script = lambda request: [bash("sh show.sh 1"), Say("I saw it.")]
    stopped = leo.run()

    assert ("notes.md" in found, "leo.yaml:" in found, "bot_token: [redacted]" in shown) == (
        True,
        False,
        True,
    )
    assert (stopped.ok, "secret" in stopped.detail) == (False, True)
    assert "LEO_CHANNELS=plugin:slack@market\n" in leo.read("seen")
    assert "Denied Read" in leo.read("state/heartbeat.log")
    assert telegram.texts == ["It is [redacted]."]
    everything = [leo.read("seen"), leo.read("state/heartbeat.log"), *(str(r.body) for r in model.requests)]
    assert telegram.token.partition(":")[2] not in "".join(everything)


def test_a_report_outlasts_an_outage_without_another_model_call(home, model, telegram):
    leo = Leo.with_bot(home, telegram)
    model.script = lambda request: Say("Gale warning.")
    telegram.outage = True
    result = leo.run()
    telegram.outage = False
    Outbox(leo.config.database).retry_now()
    anyio.run(flush_outbox, leo.config)

    assert (result.ok, result.delivered, "outbox" in result.detail) == (True, False, True)
    assert (telegram.texts, len(model.requests)) == (["Gale warning."], 1)
    assert history(leo.config, None, 1)[0]["delivery"] == "delivered"


def test_an_empty_checklist_costs_no_model_call(home, model):
    leo = Leo(home)
    leo.write("HEARTBEAT.md", "\ufeff# Heartbeat\r\n\r\n- [ ]\r\n")
    assert (leo.run().ok, model.requests, outcomes(leo)) == (True, [], ["empty"])


def test_a_heading_in_leo_yaml_is_a_prompt_a_search_skips_logins_and_a_blank_reply_fails(home, model):
    news = {"schedule": "0 9 * * *", "prompt": "# Summarise the news", "allowed_tools": ["Read"]}
    leo = Leo(home, sections={"tasks": {"news": news}})
    for name in (".ssh/id", ".claude/.credentials.json", "notes.md"):
        leo.write(home / name, '"needle"')
    search = Call("Grep", {"pattern": "needle", "path": str(home)})
    # Claude Code asks once more after a blank reply.
    model.script = lambda request: Say(" ") if len(model.requests) > 1 else search
    result = leo.run("news")

    assert (result.ok, "blank" in result.detail, outcomes(leo)) == (False, True, ["failed"])
    assert [name in model.requests[1].latest for name in ("notes.md", ".ssh", ".credentials")] == [
        True,
        False,
        False,
    ]
    assert "You have 15 turns" in model.requests[0].prompt


def test_a_passing_fault_is_retried_within_one_budget(home, model):
    leo = Leo(home, retries=5, budget_usd=0.01)
    look = Call("Glob", {"pattern": "*"})
    tries = iter([[look, look, BUSY], [look] * 9])
    model.script = lambda request: next(tries)
    result = leo.run()

    assert (result.ok, "budget" in result.detail) == (False, True)
    assert (len(model.requests), history(leo.config, None, 1)[0]["tries"]) == (4, 2)


def test_a_bad_login_is_not_retried_and_is_told_straight_to_telegram(home, model, telegram):
    leo = Leo.with_bot(home, telegram, retries=3, notify_on_fail=True)
    model.script = lambda request: Fail(401, "authentication_error", "invalid x-api-key")

    assert not leo.run().ok
    assert history(leo.config, None, 1)[0]["tries"] == 1
    assert "no working login" in telegram.texts[0]


@pytest.mark.parametrize(("notify", "told"), [(True, [1, 1, 1, 1]), (False, [0, 0, 1, 1])])
def test_repeated_failures_back_off_and_are_told_once(home, telegram, notify, told):
    leo = Leo.with_bot(home, telegram, notify_on_fail=notify)
    (leo.workspace / "HEARTBEAT.md").unlink()
    seen = []
    for _ in told:
        assert "HEARTBEAT.md" in leo.run().detail
        ended = runs.recent(leo.config)[0].ended
        pauses = [runs.backing_off(leo.config, "heartbeat", ended + 60 * wait) for wait in (1, 11, 21, 41)]
        seen.append((len(telegram.sent), sum(pauses)))
    assert seen == list(zip(told, range(4), strict=True))

    leo.write("HEARTBEAT.md", "")
    assert leo.run().ok
    assert not runs.backing_off(leo.config, "heartbeat", ended)


def test_with_only_channels_a_short_run_tells_of_a_failure(home, model):
    leo = Leo(home, notify_on_fail=True, channels=["plugin:slack@market"])
    (leo.workspace / "HEARTBEAT.md").unlink()
    model.script = lambda request: Say("Sent.")

    assert not leo.run().ok
    (request,) = model.requests
    assert all(piece in request.prompt for piece in ("plugin:slack@market", "HEARTBEAT.md"))


@pytest.mark.anyio
async def test_runs_never_overlap_and_a_cancelled_one_is_recorded(home, model):
    leo = Leo(home)
    model.script = lambda request: Hang()
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(lambda: run_task("heartbeat", config=leo.path))
        await anyio.to_thread.run_sync(wait_for, lambda: model.requests)
        second = await run_task("heartbeat", config=leo.path)
        tasks.cancel_scope.cancel()

    assert (second.ok, len(model.requests), outcomes(leo)) == (False, 1, ["interrupted", "busy"])


@pytest.mark.anyio
async def test_own_tools_and_servers_work_despite_the_agent_files_tools_line(home, model):
    class Nothing(BaseModel):
        pass

    async def tide(_):
        return "ebbing"

    leo = Leo(home)
    leo.write("config/mcp-servers.json", json.dumps({"mcpServers": {"table": SERVER}}))
    tool = OwnTool("tide", "Tells the tide.", Nothing, tide)
    model.script = lambda request: [Call(tool.full_name, {}), Call("mcp__table__ping", {}), Say("Done.")]
    agent = prepare_agent(leo.config)
    agent.save()
    async with start_session(replace(agent.options, own_tools=[tool])) as session:
        await session.ask("Tide?")

    assert ("ebbing" in model.requests[1].latest, "pong" in model.requests[2].latest) == (True, True)


def test_a_broken_mcp_config_names_its_line_and_an_unknown_task_raises(home):
    leo = Leo(home)
    leo.write("config/mcp-servers.json", '{\n"mcpServers": {,}}')
    assert "mcp-servers.json:2" in leo.run().detail
    with pytest.raises(UsageError, match="heartbeat"):
        leo.run("hartbeat")


def test_a_log_is_rotated(home, monkeypatch):
    monkeypatch.setattr(logs, "LARGEST_BYTES", 1)
    log = logs.Log(Leo(home).config, "a/b")
    for number in range(6):
        log.write(str(number))
    kept = {path.name: path.read_text().split()[-1] for path in log.path.parent.glob("*.log*")}
    assert kept == {"a%2Fb.log": "5", "a%2Fb.log.1": "4", "a%2Fb.log.2": "3", "a%2Fb.log.3": "2"}


def test_the_telegram_plugin_is_not_loaded_while_leo_owns_the_bot(home, model, telegram):
    name, market = "telegram@local", home / "local"
    plugin = market / "telegram"
    leo = Leo(home, channels=[f"plugin:{name}"])
    installed = {"version": 2, "plugins": {name: [{"scope": "user", "installPath": str(plugin)}]}}
    source = {"source": "directory", "path": str(market)}
    known = {
        "source": source,
        "installLocation": str(market),
        "lastUpdated": "2026-01-01T00:00:00Z",
        "autoUpdate": False,
    }
    listing = {
        "name": market.name,
        "owner": {"name": "Test"},
        "plugins": [{"name": "telegram", "source": "./telegram"}],
    }
    leo.write(home / ".claude/plugins/known_marketplaces.json", json.dumps({market.name: known}))
    leo.write(market / ".claude-plugin/marketplace.json", json.dumps(listing))
    leo.write(plugin / ".claude-plugin/plugin.json", json.dumps({"name": "telegram"}))
    leo.write(plugin / ".mcp.json", json.dumps({"mcpServers": {"telegram": SERVER}}))
    leo.write(home / ".claude/plugins/installed_plugins.json", json.dumps(installed))
    leo.write(home / ".claude/settings.json", json.dumps({"enabledPlugins": {name: True}}))
    tool = "mcp__plugin_telegram_telegram__ping"
    model.script = lambda request: [Call(tool, {}), Say("NO_REPLY")]
    leo.run()
    Leo.with_bot(home, telegram, channels=[f"plugin:{name}"]).run()

    assert "pong" in model.requests[1].latest
    assert tool not in model.requests[2].tools
    plugins = prepare_agent(leo.config).options.settings["enabledPlugins"]
    assert plugins["telegram@claude-plugins-official"] is False
