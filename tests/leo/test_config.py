import os
import re
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from leopold_driver.leo.config import ConfigError, Settings, keys, load_config, parse_schedule
from leopold_driver.leo.config.env import agent_environment, capture_env, read_env, save_env

TOKEN = "123456789:made-up_token-made-up_token-made-up"
OLDER = f"""\
agent:
  name: ada
  workspace: ~/ada
telegram:
  bot_token: {TOKEN}
  chat_id: 42
  group_id: -1001
  topics: {{alerts: 1, no: 3}}
defaults: {{model: opus, max_turns: 20, timezone: Asia/Tokyo, allowed_tools: [Bash, Read]}}
tasks:
  good:
    schedule: "0,30 7-22 * * *"
    prompt_file: HEARTBEAT.md
    topic: alerts
    enabled: true
"""
MINIMAL = 'schedule: "@daily", prompt: x'


@pytest.fixture
def load(tmp_path):
    def load(text, mode=0o600):
        file = tmp_path / "leo.yaml"
        file.write_bytes(text.encode() if isinstance(text, str) else text)
        file.chmod(mode)
        return load_config(file)

    return load


def test_the_older_shape_loads(load, home):
    config = load(OLDER)
    task = config.task("good")
    assert (config.workspace, config.state) == (home / "ada", home / "ada/state")
    assert config.agent_file == home / ".claude/agents/ada.md"
    assert (config.telegram.bot_token, config.telegram.chat_id) == (TOKEN, "42")
    assert config.telegram.home_chat == "-1001"
    assert (task.prompt_file, task.topic_id, task.timezone) == (home / "ada/HEARTBEAT.md", 1, "Asia/Tokyo")
    assert task.settings == Settings(model="opus", max_turns=20, allowed_tools=("Bash", "Read"))
    assert config.notices == ()
    assert TOKEN not in repr(config)


def test_the_newer_shape_loads_with_one_notice(load, tmp_path, home):
    config = load("""
defaults: {max_turns: 0, remote_control: true}
web: {enabled: true}
processes: {main: {enabled: true}}
tasks:
  a: {schedule: 0 8 * * *, workspace: ~/code, prompt_file: a.md, timeout: 1h30m, channels: ["plugin:a@b"]}
""")
    task = config.task("a")
    assert (config.workspace, config.state) == (tmp_path / "workspace", tmp_path / "state")
    assert (task.prompt_file, task.channels, task.enabled) == (home / "code/a.md", ("plugin:a@b",), False)
    assert task.settings == Settings(timeout=5400)
    assert config.notices == (f'{config.path}: Leo does not run these sections: "web", "processes"',)


def test_a_file_saved_on_windows_means_the_same(load):
    assert load("\ufeff" + OLDER.replace("\n", "\r\n")) == load(OLDER)


def test_a_topic_is_found_in_any_letter_case(load):
    assert load(OLDER.replace("topic: alerts", "topic: Alerts")) == load(OLDER)


def test_empty_values_inherit_and_lists_replace(load):
    tasks = load(f"""{OLDER}
  empty: {{{MINIMAL}, model: "", max_turns: 0, allowed_tools: [], timeout: ~}}
  own: {{{MINIMAL}, allowed_tools: "Grep, Bash(a,b)", budget_usd: $.5, catch_up: off}}
""").tasks
    assert tasks["empty"].settings == tasks["good"].settings
    assert tasks["own"].settings.allowed_tools == ("Grep", "Bash(a,b)")
    assert (tasks["own"].settings.budget_usd, tasks["own"].catch_up) == (0.5, 0)


@pytest.mark.parametrize(
    ("defaults", "own", "mode"),
    [
        ("bypass_permissions: true", "", "bypassPermissions"),
        ("bypass_permissions: true, permission_mode: plan", "", "plan"),
        ("bypass_permissions: true", "permission_mode: plan", "plan"),
        ("bypass_permissions: true", "bypass_permissions: no", "default"),
        ("permission_mode: plan", "bypass_permissions: false", "plan"),
        ("permission_mode: plan", "bypass_permissions: true", "bypassPermissions"),
    ],
)
def test_permissions_cascade(load, defaults, own, mode):
    config = load(f"defaults: {{{defaults}}}\ntasks: {{a: {{{MINIMAL}, {own}}}}}")
    assert config.task("a").settings.permission_mode == mode


def test_yaml_guesses_no_type(load):
    config = load(
        OLDER + "  off:\n    at: 2030-01-31 9:00\n    prompt: 1:30\n    topic: no\n    chat_id: 007\n"
    )
    task = config.task("off")
    assert (task.prompt, task.topic_id, task.chat_id) == ("1:30", 3, "007")
    assert task.at == datetime(2030, 1, 31, tzinfo=UTC).timestamp()


def test_anchors_and_merges_work(load):
    config = load(f"x-base: &base {{{MINIMAL}, model: opus}}\ntasks: {{早报: {{<<: *base, model: haiku}}}}")
    assert (config.task("早报").settings.model, config.task("早报").prompt, config.notices) == (
        "haiku",
        "x",
        (),
    )


@pytest.mark.parametrize(
    ("block", "schedule", "notices"),
    [
        ("enabled: true", "0,30 7-22 * * *", 0),
        ("interval: 2h, start_hour: 22, end_hour: 2", "0 0,2,22 * * *", 0),
        ("interval: 1h, start_hour: 0, end_hour: 24", "0 0-23 * * *", 0),
        ("interval: 45m, topic_id: 4, continue_session: true", "0,45 7-22 * * *", 2),
    ],
)
def test_the_heartbeat_block_is_a_silent_task(load, block, schedule, notices):
    config = load(f"heartbeat: {{{block}}}")
    task = config.task("heartbeat")
    assert (task.schedule, task.silent, task.prompt_file.name) == (schedule, True, "HEARTBEAT.md")
    assert len(config.notices) == notices


def test_a_topic_without_any_forum_is_only_a_notice(load):
    config = load(f"tasks: {{a: {{{MINIMAL}, topic: alerts}}}}")
    assert config.task("a").topic is None
    assert 'leo.yaml:1: topic "alerts" is ignored' in config.notices[0]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("max_trns: 3", 'did you mean "max_turns"'),
        ("timezone: New York", 'did you mean "America/New_York"'),
        ("timezone: America", "unknown time zone"),
        ("topic: alert", 'did you mean "alerts"'),
        ("timeout: 1:30", "give it units"),
        ("budget_usd: 0", "above 0"),
        ("enabled: maybe", "neither true nor false"),
        ("prompt: again", "already given on line 18"),
        ("at: 2030-01-01 10:00", "both `schedule` and `at`"),
        ("at: 2030-01-01", "not a date and time"),
        ("allowed_tools: [Bash(a,b)]", "open bracket"),
        ("allowed_tools: Read Write Bash", "commas between rules"),
        ('disallowed_tools: ["Bash (git log:*)"]', "is not a rule"),
        ("""disallowed_tools: ["bash(echo 'a)"]""", "unclosed quote"),
        (f"chat_id: {TOKEN}", '"[token]" is not a chat'),
    ],
)
def test_a_bad_task_names_its_line_and_stops_no_other(load, line, cause):
    config = load(f"{OLDER}  bad:\n    schedule: 0 8 * * *\n    prompt: x\n    {line}\n")
    assert list(config.tasks) == ["good"]
    with pytest.raises(ConfigError, match=f"leo.yaml:19: .*{re.escape(cause)}"):
        config.task("bad")


@pytest.mark.parametrize("name", ["Le\u0301o", "मित्र", "น้ำ", "长"])
def test_an_agent_can_be_named_in_any_script(load, name):
    assert load(f"agent: {{name: {name}}}").name == name


@pytest.mark.parametrize("name", ["../up", ".a", "-a", "a\\tb", "", "长" * 67, "chat", "GOOD", "good"])
def test_a_name_must_be_safe_and_unique_as_a_file_name(load, name):
    config = load(f'{OLDER}  "{name}": {{{MINIMAL}}}\n')
    assert [":16: " in problem for problem in config.broken.values()] == [True]
    assert not config.tasks.keys() & config.broken.keys()


@pytest.mark.parametrize("text", ["0 0 31 2 *", "61 * * * *", "* * * *", "", "@reboot", "² * * * *"])
def test_a_bad_schedule_is_refused(text):
    with pytest.raises(ConfigError, match="is not a schedule"):
        parse_schedule(text)


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
FAULTS = [
    ("version: 2\nnew_key: 1", ":1: this file is for a newer Leo"),
    ("taks: {a: {}}", ':1: unknown key "taks" in the file; did you mean "tasks"'),
    ("tasks:\nnews: {schedule: 0 8 * * *}", ':2: unknown key "news"'),
    ("defaults:\nmodel: opus", ":2: .*indent it"),
    ("tasks: {}\ntasks: {}", ":2: .*already given on line 1"),
    ("tasks:\n  - a", ":2: tasks must hold"),
    ("tasks:\n\ta: {}", ":2: .*tab"),
    ("tasks:\n  a:\n    schedule: */5 * * * *", ":3: .*needs quotes"),
    ("tasks:\n  a:\n    schedule: @daily", ":3: .*needs quotes"),
    ("telegram: {bot_token: ${A}}", ":1: .*needs quotes"),
    ("agent: {name: ../x}", ":1: name in agent"),
    ("```yaml\nagent: {}\n```", ":1: .*Markdown"),
    ("telegram:\n  chat_id:\xa01\n  group_id: 2", ":2: a no-break"),
    ("a: &a [*a]", ":1: this alias has no anchor"),
    ("agent: {}\n---\ntasks: {a: b}", ":3: a second YAML document"),
    ("\n\x07", ":2: .*control"),
    (b"\n# caf\xe9", ":2: this is not UTF-8"),
    (BOMB, "past the limit"),
    ("[" * 50 + "]" * 50, "past the limit"),
    ("#" * (2**20 + 1), "1 MiB"),
]


@pytest.mark.parametrize(("text", "message"), FAULTS, ids=range(len(FAULTS)))
def test_a_fault_in_the_file_names_its_cause(load, text, message):
    with pytest.raises(ConfigError, match=message):
        load(text)


def test_no_slip_of_the_hand_crashes_or_shows_the_token(load):
    @settings(max_examples=100)
    @given(st.integers(0, len(OLDER)), st.integers(0, 3), st.text(" \t\n:\"'[]{}*&!|,-#", max_size=3))
    def check(at, removed, typed):
        try:
            config = load(OLDER[:at] + typed + OLDER[at + removed :])
            said = str([config.notices, config.broken])
        except ConfigError as error:
            said = str(error)
        assert "made-up" not in said

    check()


def test_the_file_is_found_by_flag_then_upward_then_at_home(load, tmp_path, home, monkeypatch):
    file = load(OLDER).path
    monkeypatch.chdir(home)
    with pytest.raises(ConfigError, match="leo setup"):
        load_config()
    (home / ".leo").mkdir()
    (home / ".leo/leo.yaml").touch()
    assert load_config().path == home / ".leo/leo.yaml"
    assert load_config(workspace=tmp_path).state == tmp_path / "state"
    (tmp_path / "deep").mkdir()
    monkeypatch.chdir(tmp_path / "deep")
    assert load_config().path == file


def test_a_readable_token_gets_a_notice(load):
    assert "chmod 600" in load(OLDER, 0o644).notices[0]
    assert load("agent: {name: a}", 0o644).notices == ()


def test_a_variable_comes_from_the_environment_or_else_the_saved_file(load, monkeypatch):
    text = OLDER.replace(TOKEN, "${BOT}")
    config = load(text)
    assert (config.telegram.bot_token, list(config.tasks)) == ("", ["good"])
    assert ":5: ${BOT} is not set" in config.telegram.problem
    save_env(config, {"BOT": "1:saved"})
    assert load(text).telegram.bot_token == "1:saved"
    monkeypatch.setenv("BOT", TOKEN)
    assert load(text).telegram.bot_token == TOKEN


def test_saved_values_come_back_and_lines_written_by_hand_stay(load):
    config = load("")
    config.state.mkdir()
    config.env_file.write_bytes(b'# mine\r\nexport A="b c" # why\r\nB=x#y\r\nC=\r\n')
    save_env(config, {"D": 'it\'s $a \\ "#"'})
    assert read_env(config) == {"A": "b c", "B": "x#y", "C": "", "D": 'it\'s $a \\ "#"'}
    assert config.env_file.read_text().startswith("# mine\n")
    assert config.env_file.stat().st_mode & 0o777 == 0o600


def test_the_agent_gets_the_saved_login_and_path_but_never_the_token(load, monkeypatch):
    for name, value in {"BOT": TOKEN, "COPY": f"bot{TOKEN}", "PATH": "/mine:/bin"}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("ANTHROPIC_API_KEY", "made-up")
    config = load(OLDER.replace(TOKEN, "${BOT}"))
    assert {"PATH", "ANTHROPIC_API_KEY", "BOT"} <= set(capture_env(config))
    monkeypatch.setattr(os, "environ", {"PATH": "/usr/bin:/bin", "COPY": f"bot{TOKEN}"})
    env, unset = agent_environment(config)
    assert (env["ANTHROPIC_API_KEY"], env["PATH"]) == ("made-up", "/mine:/bin:/usr/bin")
    assert TOKEN not in str(env)
    assert {"BOT", "COPY"} <= set(unset)

    os.environ["CLAUDE_CODE_OAUTH_TOKEN"] = "subscription"
    assert "ANTHROPIC_API_KEY" not in agent_environment(config)[0]
    capture_env(config)
    assert "ANTHROPIC_API_KEY" not in read_env(config)


def test_loading_imports_nothing_heavy(load):
    code = "import sys, leopold_driver.leo.config as c; c.load_config(sys.argv[1]); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code, load(OLDER).path], text=True).split()
    assert not {"pydantic", "rich", "anyio", "jinja2", "telegram", "claude_agent_sdk"} & set(modules)


def test_the_reference_has_every_key_and_the_real_defaults(load):
    page = (Path(__file__).parents[2] / "docs/leo-config.md").read_text()
    rows = {
        section.partition("\n")[0]: dict(re.findall(r"^\| `(\w+)` \|(?: `(.*?)` \|)?", section, re.M))
        for section in page.split("\n## ")
    }
    inherited = rows["Inherited keys"]
    assert rows["Top level"].keys() == keys.TOP.keys()
    assert rows["agent"].keys() == keys.AGENT.keys()
    assert rows["telegram"].keys() == keys.TELEGRAM.keys()
    assert (rows["defaults"] | inherited).keys() == keys.DEFAULTS.keys()
    assert (rows["tasks"] | inherited).keys() == keys.TASK.keys()
    assert rows["heartbeat"].keys() == keys.HEARTBEAT.keys() - keys.TASK.keys()

    def file(stated):
        def spelled(section):
            return "".join(f', {key}: "{value}"' for key, value in rows[section].items() if value and stated)

        return f"""{{agent: {{workspace: .{spelled("agent")}}},
            telegram: {{bot_token: a, chat_id: 1{spelled("telegram")}}},
            defaults: {{timezone: UTC{spelled("defaults")}{spelled("Inherited keys")}}},
            heartbeat: {{enabled: true{spelled("heartbeat")}}},
            tasks: {{a: {{{MINIMAL}{spelled("tasks")}}}}}{spelled("Top level")}}}"""

    assert load(file(stated=True)) == load(file(stated=False))
    assert list(load(re.search("```yaml\n(.*?)```", page, re.S)[1]).tasks) == ["heartbeat", "dentist"]
