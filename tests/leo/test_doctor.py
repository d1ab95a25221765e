import os
from dataclasses import replace

import pytest
from command_rig import run_here

from fake_crontab import FakeCrontab
from leopold_driver.leo.config import load_config
from leopold_driver.leo.config.edit import add_task, set_values
from leopold_driver.leo.schedule import crontab
from leopold_driver.leo.setup import doctor
from leopold_driver.leo.setup.doctor import examine
from leopold_driver.leo.setup.mcp import add_servers, servers_file
from leopold_driver.leo.setup.workspace import make_workspace
from leopold_driver.telegram import Address, Outbox


@pytest.fixture
def config(home, telegram, tmp_path, monkeypatch):
    FakeCrontab(tmp_path, monkeypatch)
    path = home / "leo/leo.yaml"
    bot = {"bot_token": telegram.token, "chat_id": telegram.chat_id, "api_url": telegram.api_url}
    set_values(path, {"agent.name": "leo", "defaults.timezone": "UTC", "telegram": bot})
    add_task(path, "news", {"schedule": "0 9 * * *", "prompt": "Any news?", "enabled": True})
    make_workspace(config := load_config(path))
    return config


def troubles(config):
    """All but the chat that is not running, which each of these has."""
    found = [finding for finding in examine(config.path, None) if finding.level != "fine"]
    found = [one for one in found if (one.subject, one.level) != ("Chat", "warning")]
    return [f"{one.level} {one.subject}: {one.detail} -> {one.remedy}" for one in found]


def assert_each(found, *wanted):
    for pieces in wanted:
        assert any(all(piece in line for piece in pieces) for line in found), (pieces, found)
    assert len(found) == len(wanted), found


def test_a_sound_leo_is_warned_only_of_its_stopped_chat_and_nothing_is_sent(config, telegram):
    crontab.install(config)
    done = run_here(["doctor", "-c", config.path], ".", program="leo")
    assert (done.returncode, "; 1 warning" in done.stdout) == (0, True), done.stdout + done.stderr
    assert "! Chat" in done.stdout
    assert "$10.00 a day" in " ".join(done.stdout.split())
    assert [method for method, _ in telegram.calls] == ["getMe"]
    assert os.environ["ANTHROPIC_API_KEY"] not in done.stdout


def test_every_fault_is_found_in_one_pass_with_its_remedy(config, telegram):
    crontab.install(config)
    config.env_file.unlink()
    add_task(config.path, "lost", {"schedule": "0 9 * * *", "prompt_file": "LOST.md", "enabled": True})
    add_task(config.path, "idle", {"schedule": "0 9 * * *", "prompt_file": "HEARTBEAT.md", "enabled": True})
    set_values(config.path, {"telegram.bot_token": "1:revoked-token"})
    config.path.write_text(config.path.read_text() + "  bad: {schedule: soon, prompt: hi}\n")
    config.path.chmod(0o644)
    config.state.chmod(0o755)
    config.agent_file.write_text("---\nname: leo\ntools: Read, Bash\n---\nHello.\n")
    (config.workspace / "MEMORY.md").unlink()
    (config.workspace / "MEMORY.md").write_text("Unseen.")
    add_servers(
        servers_file(config.workspace), {"shell": {"command": "crontab-like-none"}, "ok": {"command": "sh"}}
    )
    Outbox(config.database).add(Address(telegram.chat_id), "Late.")
    found = troubles(config)
    assert_each(
        found,
        ("warning Config", "chmod 600"),
        ("problem Tasks", "leo.yaml:", "leo task remove bad"),
        ("problem Tasks", "LOST.md", "prompt_file"),
        ("warning Tasks", "Fill in", "HEARTBEAT.md"),
        ("warning File modes", "chmod 700"),
        ("warning Agent file", "Read, Bash"),
        ("warning Memory", "joins the two"),
        ("warning MCP servers", "crontab-like-none", "Install it"),
        ("problem Login", "cron would have none", "leo cron install"),
        ("problem Telegram", "@BotFather"),
        ("warning Outbox", "1 message waiting"),
    )
    assert "revoked-token" not in "".join(found)


def test_what_only_this_shell_has_is_told_before_cron_is_installed(config, telegram, monkeypatch):
    monkeypatch.setenv("MY_BOT", telegram.token)
    set_values(config.path, {"telegram.bot_token": "${MY_BOT}"})
    servers_file(config.workspace).write_text("{oops")
    telegram.outage = True
    assert_each(
        troubles(config),
        ("problem MCP servers", "line 1"),
        ("warning Login", "cron would have none"),
        ("warning Telegram", "MY_BOT", "leo cron install"),
        ("problem Telegram", "could not be reached", "network"),
        ("warning Schedule", "leo cron install"),
    )


def test_a_missing_workspace_is_fatal_only_to_a_task_that_uses_it(config):
    lost = replace(config, workspace=config.workspace / "gone")
    assert [found.level for found in doctor._config(lost)] == ["fine", "warning"]
    used = replace(lost, tasks={"news": replace(config.task("news"), workspace=lost.workspace)})
    assert [found.level for found in doctor._config(used)] == ["fine", "problem"]


def test_a_config_that_does_not_load_is_the_one_finding(config):
    config.path.write_text("defaults: {max_trns: 3}\n")
    assert_each(troubles(config), ("problem Config", "leo.yaml:1", "max_turns"))


def test_a_corrupt_database_is_explained_once(config):
    config.database.write_bytes(b"not a database" * 100)
    (told,) = [line for line in troubles(config) if "leo.db" in line]
    assert told.startswith("problem Database")
    assert "move it aside" in told
