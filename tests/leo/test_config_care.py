"""Mistyped models, logins saved for cron, and what is kept for a leo.yaml that stops loading."""

import os

import pytest

from leopold_driver.leo.config import ConfigError, load_config
from leopold_driver.leo.config.env import (
    agent_environment,
    capture_env,
    read_env,
    remarks_on_capture,
    save_env,
)
from leopold_driver.leo.config.models import misspelling, unknown_alias
from leopold_driver.leo.config.redaction import redact
from leopold_driver.leo.config.salvage import keep_last_good, salvage
from leopold_driver.leo.config.values import Budget

TOKEN = "123456789:made-up_token-made-up_token-made-up"
SECRET = "q8Zr2Lk9Vx4Tb7Nw1Hs6Jd3F"
AWS_KEYS = {"AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": SECRET, "AWS_SESSION_TOKEN": "brief"}
BEDROCK = {"CLAUDE_CODE_USE_BEDROCK": "1", **AWS_KEYS}


@pytest.fixture
def load(home):
    def load(text=""):
        (home / "leo.yaml").write_text(text)
        (home / "leo.yaml").chmod(0o600)
        config = load_config(home / "leo.yaml")
        config.state.mkdir(parents=True, exist_ok=True)
        return config

    return load


@pytest.fixture
def shell(home, monkeypatch):
    return lambda **variables: monkeypatch.setattr(os, "environ", {"HOME": str(home), **variables})


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("sonet", "sonnet"),
        ("opsu[1m]", "opus"),
        ("claude-hiaku-4-5", "claude-haiku-4-5"),
        ("claud-opus-5", "claude-opus-5"),
    ],
)
def test_a_near_miss_names_the_model_that_was_meant(name, meant):
    assert misspelling(name) == f'; did you mean "{meant}"?'


def test_aliases_and_the_ids_of_clouds_and_gateways_pass():
    names = """Sonnet opus[1m] opusplan claude-3-5-haiku-latest claude-fable-5 claude-opus-4-6@20260101
    us.anthropic.claude-opus-4-6-v1:0 arn:aws:bedrock:us-east-1:1:x/y openai/gpt-4o cloud-large o3
    qwen-plus"""
    assert [name for name in names.split() if misspelling(name) or unknown_alias(name)] == []


def test_an_unknown_alias_is_mistyped_only_without_a_gateway_and_stops_no_task(load, shell):
    text = "defaults: {model: fast}\ntasks:\n  a: {schedule: '@daily', prompt: x, model: sonet}"
    shell()
    config = load(text)
    assert [message.split(":")[1] for message in config.mistyped] == ["1", "3"]
    assert list(config.tasks) == ["a"]
    save_env(config, {"ANTHROPIC_BASE_URL": "http://127.0.0.1:1"})
    assert [message.split(":")[1] for message in load(text).mistyped] == ["3"]


def test_sections_that_were_the_owners_own_still_open_and_a_cap_that_is_unclear_does_not(load):
    config = load("budget: {monthly: 20, daily_usd: 2, food: {a: 1}}\nlogin: {user: me}\noverage: {a: b}")
    assert (config.budget, config.login, config.overage) == (Budget(daily_usd=2), "auto", "wait")
    assert all(word in "".join(config.notices) for word in ('mean "monthly_usd"', '"food"', '"login"'))
    assert load("login: Key").login == "key"
    for text in ("budget: 20", "budget: {daily_usd: lots}"):
        with pytest.raises(ConfigError, match="budget"):
            load(text)


def test_a_clouds_keys_are_saved_only_if_that_cloud_is_on(load, shell, home):
    config = load()
    shell(**AWS_KEYS)
    assert capture_env(config) == []
    (home / ".claude").mkdir(exist_ok=True)
    (home / ".claude/settings.json").write_text('{"env": {"CLAUDE_CODE_USE_BEDROCK": "1"}}')
    capture_env(config)
    assert read_env(config) == AWS_KEYS
    assert "will expire" in remarks_on_capture(config)[0]


def test_a_new_login_drops_the_old_one_and_leaves_the_owners_lines(load, shell, home, monkeypatch):
    config = load()
    mine = {"HTTP_PROXY": "http://127.0.0.1:1"}
    save_env(config, mine)
    shell(**BEDROCK, ALL_PROXY="socks5://127.0.0.1:1")
    assert "ALL_PROXY" in capture_env(config)
    shell()
    capture_env(config)
    assert read_env(config) == mine | BEDROCK
    assert "Kept CLAUDE_CODE_USE_BEDROCK" in remarks_on_capture(config)[0]

    monkeypatch.chdir(home)
    (home / "key.json").touch()
    vertex = {"CLAUDE_CODE_USE_VERTEX": "1", "VERTEX_REGION_CLAUDE_5_OPUS": "global"}
    shell(**vertex, GOOGLE_APPLICATION_CREDENTIALS="key.json")
    capture_env(config)
    assert read_env(config) == mine | vertex | {"GOOGLE_APPLICATION_CREDENTIALS": os.path.abspath("key.json")}


def test_a_login_in_the_process_is_not_mixed_with_the_saved_one(load, shell):
    config = load()
    save_env(config, BEDROCK)
    shell(ANTHROPIC_API_KEY="made-up")
    assert "CLAUDE_CODE_USE_BEDROCK" not in agent_environment(config)[0]
    shell(AWS_ACCESS_KEY_ID="other", AWS_SECRET_ACCESS_KEY="other")
    assert agent_environment(config)[0] == {"CLAUDE_CODE_USE_BEDROCK": "1"}


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("AWS_SECRET_ACCESS_KEY", SECRET),
        ("all_proxy", f"socks5://me:{SECRET}@proxy:1080"),
        ("ANTHROPIC_CUSTOM_HEADERS", f"X-Api-Key: {SECRET}"),
    ],
)
def test_a_saved_secret_is_blanked_and_a_region_is_not(load, name, value):
    config = load()
    save_env(config, {name: value, "AWS_REGION": "eu-central-1"})
    shown = redact(config, f"eu-central-1 refused {value}")
    assert (SECRET in shown, shown.startswith("eu-central-1 refused")) == (False, True)


def test_the_last_good_load_finds_the_bot_and_a_workspace_elsewhere(load, home):
    config = load(f"agent: {{workspace: far}}\ntelegram: {{bot_token: '{TOKEN}', chat_id: 42}}")
    keep_last_good(config)
    holders = {file for file in home.rglob("*") if file.is_file() and TOKEN.encode() in file.read_bytes()}
    assert holders == {config.path, config.env_file}
    assert TOKEN not in str(agent_environment(load("agent: {workspace: far}")))
    for broken in ("agent: [", "agent: {workspace: far}\ntelegram: {chatid: 42}"):
        config.path.write_text(broken)
        found = salvage(config.path, None)
        assert (found.state, found.telegram) == (config.state, config.telegram)
