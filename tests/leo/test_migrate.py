import json
import sqlite3
from contextlib import closing

import anyio
import pytest
from typer.testing import CliRunner

from leopold_driver import run_task
from leopold_driver.cli.leo.app import build_app
from leopold_driver.errors import UsageError
from leopold_driver.leo.config import load_config
from leopold_driver.leo.config.edit import remove_task, set_enabled
from leopold_driver.leo.memory.persona import load_persona
from leopold_driver.testing import Say

TOKEN = "4242:made-up-secret"
BOT = {"botToken": TOKEN, "allowFrom": ["tg:77"]}


def job(name="Tides", **more):
    schedule = {"kind": "cron", "expr": "0 6 * * *", "tz": "Europe/Oslo"}
    payload = {"kind": "agentTurn", "message": "Report the tides."}
    return {"id": name, "name": name, "enabled": True, "schedule": schedule, "payload": payload} | more


def tree(folder):
    return {
        path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in folder.rglob("*")
    }


class Claw:
    def __init__(self, home):
        self.home, self.state, self.leo = home, home / ".openclaw", home / "leo"
        self.settings()

    def write(self, name, content):
        path = self.state / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content))

    def settings(self, telegram=BOT, **sections):
        self.write("openclaw.json", {"channels": {"telegram": telegram}} | sections)

    def jobs(self, *jobs):
        self.write("cron/jobs.json", {"version": 1, "jobs": jobs})

    def database(self, *jobs):
        (self.state / "state").mkdir()
        db = sqlite3.connect(self.state / "state/openclaw.sqlite", isolation_level=None)
        db.executescript(
            """PRAGMA journal_mode=WAL; PRAGMA synchronous=OFF;
            CREATE TABLE cron_jobs(store_key, job_id, enabled, declaration_key, job_json, sort_order);
            CREATE TABLE cron_job_scratch(store_key, job_id, content);
            CREATE TABLE channel_pairing_allow_entries(channel_key, account_id, entry, sort_order);"""
        )
        for order, one in enumerate(jobs):
            row = (one["id"], one["enabled"], one.pop("key", None), json.dumps(one), order)
            db.execute("INSERT INTO cron_jobs VALUES ('s', ?, ?, ?, ?, ?)", row)
        return closing(db)

    def migrate(self, *arguments):
        self.output = (
            CliRunner().invoke(build_app(), ["migrate", *map(str, arguments)], catch_exceptions=False).output
        )
        return self.output

    def line(self, subject):
        return next(line[2:] for line in self.output.splitlines() if line[16:].startswith(f"{subject}:"))

    @property
    def config(self):
        config = load_config(self.leo / "leo.yaml")
        assert not config.broken
        return config


@pytest.fixture
def claw(home):
    return Claw(home)


@pytest.fixture
def lived_in(claw):
    servers = {"notes": {"command": "notes", "env": {"KEY": "server-secret"}}}
    claw.settings(mcp={"servers": servers}, agents={"defaults": {"userTimezone": "Asia/Tokyo"}})
    claw.jobs(job(), job("Moon"))
    for name, text in {
        "SOUL.md": "\ufeffYou keep a lighthouse.\r\n",
        "IDENTITY.md": "- **Name:**\n  _(pick one)_\n",
        "USER.md": "Sails on Sundays.\n",
        "MEMORY.md": "The boat is blue.\n",
        "HEARTBEAT.md": "- Check the lamp.\n",
        "BOOTSTRAP.md": "Wake up.\n",
        "ROUTINE.md": "Polish the lens.\n",
        "memory/2026-01-02-storm.md": "A storm.\n",
        "memory/people/kim.md": "A pilot.\n",
    }.items():
        claw.write(f"workspace/{name}", text)
    return claw


def test_an_imported_task_runs_with_the_persona_profile_and_memory(lived_in, model):
    lived_in.settings(telegram={})
    lived_in.migrate()
    asked = []
    model.script = lambda request: asked.append(repr(vars(request))) or Say("High at six.")
    anyio.run(lambda: run_task("tides", config=lived_in.leo / "leo.yaml"))
    for text in ("You keep a lighthouse.", "Sails on Sundays.", "The boat is blue.", "Report the tides."):
        assert text in asked[-1]


def test_everything_lands_in_its_place_and_secrets_stay_private(lived_in):
    before = tree(lived_in.state)
    output = lived_in.migrate()
    config, leo = lived_in.config, lived_in.leo
    assert tree(lived_in.state) == before
    assert (config.timezone, config.telegram.bot_token, config.telegram.chat_id) == (
        "Asia/Tokyo",
        TOKEN,
        "77",
    )
    assert "pick one" not in load_persona(config).prompt
    assert (leo / "MEMORY.md").is_symlink()
    assert (leo / "daily/2026-01-02-storm.md").read_text() == "A storm.\n"
    assert (leo / "memory/people/kim.md").read_text() == "A pilot.\n"
    assert (leo / "ROUTINE.md").read_text() == "Polish the lens.\n"
    assert lived_in.line("BOOTSTRAP.md").startswith("skipped")
    assert "server-secret" in (leo / "config/mcp-servers.json").read_text()
    assert "secret" not in output
    assert {(leo / name).stat().st_mode & 0o777 for name in ("leo.yaml", "config/mcp-servers.json")} == {
        0o600
    }
    for text in ("Now enabled, for 350 model runs", "Nothing runs until", "Stop OpenClaw first"):
        assert text in output


def test_a_dry_run_writes_nothing_and_shows_the_same_list(lived_in):
    before = tree(lived_in.home)
    dry = lived_in.migrate("--dry-run")
    assert tree(lived_in.home) == before
    assert dry.partition("Would be enabled")[0] == lived_in.migrate().partition("Now enabled")[0]


def test_a_second_run_undoes_no_edit_and_adds_only_what_is_new(lived_in):
    lived_in.migrate()
    leo = lived_in.leo
    set_enabled(leo / "leo.yaml", "tides", False)
    remove_task(leo / "leo.yaml", "moon")
    for name in ("tasks/tides.md", "MEMORY.md", "USER.md"):
        (leo / name).write_text("Edited.\n")
    (leo / "ROUTINE.md").unlink()
    before = tree(lived_in.home)
    assert "0 imported, 0 approximated" in lived_in.migrate()
    assert tree(lived_in.home) == before
    lived_in.jobs(job("Wind"), job(), job("Moon"))
    lived_in.migrate()
    assert list(lived_in.config.tasks) == ["heartbeat", "tides", "wind"]


def test_a_leo_that_is_there_keeps_its_files_and_lends_no_permissions(lived_in):
    own = {
        "leo/leo.yaml": "# Mine\nagent: {name: leo}\ntelegram: {bot_token: '1:own', chat_id: 5}\n"
        "defaults: {timezone: UTC, bypass_permissions: true}\n",
        "leo/USER.md": "Mine.",
        "leo/MEMORY.md": "Mine.",
        "leo/HEARTBEAT.md": "Mine.",
        "leo/tasks/moon.md": "Mine.",
        ".claude/agents/leo.md": "Mine.",
        ".claude/agent-memory/leo/MEMORY.md": "Mine.",
    }
    for name, text in own.items():
        lived_in.write(f"../{name}", text)
    lived_in.migrate()
    assert (lived_in.leo / "leo.yaml").read_text().startswith(own.pop("leo/leo.yaml"))
    assert {(lived_in.home / name).read_text() for name in own} == {"Mine."}
    assert (lived_in.leo / "from-openclaw/MEMORY.md").read_text() == "The boat is blue.\n"
    tasks = lived_in.config.tasks
    assert {name: task.enabled for name, task in tasks.items()} == {"heartbeat": False, "tides": False}
    assert tasks["heartbeat"].prompt_file.read_text() == "- Check the lamp.\n"


def test_a_leo_that_is_in_use_gets_its_tasks_disabled(claw):
    claw.migrate()
    claw.config.database.touch()
    claw.jobs(job())
    assert "Nothing runs until" not in claw.migrate()
    assert not claw.config.task("tides").enabled


@pytest.mark.parametrize("still_open", [True, False])
def test_the_database_is_read_with_its_wal_and_left_untouched(claw, still_open):
    claw.settings({"botToken": TOKEN})
    claw.write("cron/jobs.json.migrated", {"jobs": [job("Stale")]})
    claw.jobs(job(), job("Older"))
    hourly = {"kind": "every", "everyMs": 3_600_000}
    with claw.database(
        job(enabled=False),
        job("Monitor", key="heartbeat:main", schedule=hourly, payload={"kind": "heartbeat"}),
        job("Inbox", key="heartbeat-task:main:1", schedule=hourly, payload={"text": "Look."}),
        job("Review", key="skill-collection-review:main"),
    ) as db:
        db.execute("INSERT INTO cron_job_scratch VALUES ('s', 'Monitor', '- Check the fog.')")
        db.execute("INSERT INTO channel_pairing_allow_entries VALUES ('telegram', 'default', '88', 0)")
        if not still_open:
            db.close()
        before = tree(claw.state)
        claw.migrate()
        assert tree(claw.state) == before
    tasks = claw.config.tasks
    assert list(tasks) == ["heartbeat", "tides", "inbox", "older"]
    assert (tasks["tides"].enabled, tasks["inbox"].silent) == (False, True)
    assert tasks["heartbeat"].schedule == "0 * * * *"
    assert tasks["heartbeat"].prompt_file.read_text() == "- Check the fog.\n"
    assert claw.config.telegram.chat_id == "88"


def test_a_store_that_cannot_be_read_is_reported(claw):
    with claw.database() as db:
        db.execute("ALTER TABLE cron_jobs DROP COLUMN job_json")
    claw.write("cron/jobs.json", "{jobs: [")
    claw.migrate("--dry-run")
    assert "no column job_json" in claw.line("table cron_jobs")
    assert "not valid JSON5" in claw.line("every job in jobs.json")


def test_each_job_is_listed_with_what_became_of_it(claw):
    turn = {"kind": "agentTurn", "message": "Go."}
    cases = {
        "Topic": ("imported", {"delivery": {"channel": "telegram", "to": "telegram:-100123:topic:45"}}),
        "Thread": ("imported", {"delivery": {"to": "-100123", "threadId": "9"}}),
        "Once": ("imported", {"schedule": {"at": "2099-01-01T09:00:00"}}),
        "Narrow": ("imported", {"payload": turn | {"toolsAllow": ["group:fs"], "timeoutSeconds": 90}}),
        "Elsewhere": ("approximated", {"delivery": {"channel": "discord", "to": "123"}}),
        "Hook": ("approximated", {"delivery": {"mode": "webhook", "to": "https://x.invalid/secret"}}),
        "Event": ("approximated", {"payload": {"kind": "systemEvent", "text": "Ping."}}),
        "Other": ("approximated", {"payload": turn | {"model": "ollama/llama"}}),
        "Gated": ("approximated", {"trigger": {"script": "x"}}),
        "Shell": ("approximated", {"payload": {"kind": "command", "argv": ["df"], "env": {"K": "secret"}}}),
        "Past": ("skipped", {"schedule": {"kind": "at", "atMs": 1_700_000_000_000}}),
        "Stream": ("skipped", {"schedule": {"kind": "stream"}}),
        "Script": ("skipped", {"payload": {"kind": "script"}}),
        "Garbled": ("skipped", {"schedule": 7, "payload": [], "delivery": "x"}),
        "Theirs": ("skipped", {"agentId": "ops"}),
    }
    claw.jobs(*(job(name, **more) for name, (_, more) in cases.items()))
    assert "secret" not in claw.migrate()
    assert {name: claw.line(f"job {name}").split()[0] for name in cases} == {
        n: c[0] for n, c in cases.items()
    }
    tasks = claw.config.tasks
    assert [name for name, task in tasks.items() if not task.enabled] == ["gated", "shell"]
    addresses = [(tasks[name].chat_id, tasks[name].topic_id) for name in ("topic", "thread", "elsewhere")]
    assert addresses == [("-100123", 45), ("-100123", 9), (None, None)]
    assert tasks["once"].at == 4_070_941_200
    assert tasks["narrow"].settings.disallowed_tools == ("WebSearch", "WebFetch")
    assert tasks["narrow"].settings.timeout == 90
    assert {(t.settings.permission_mode, t.settings.allowed_tools) for t in tasks.values()} == {
        ("default", ())
    }


def test_any_name_and_a_repeated_id_still_give_a_task_each(claw):
    claw.jobs(*(job(name, id="x") for name in ("潮汐", "At 07:30", "at 07/30", "chat", "../..")))
    for _ in range(2):
        claw.migrate()
        assert list(claw.config.tasks)[1:] == ["潮汐", "at-07-30", "at-07-30-2", "chat-2", "job"]


def test_no_job_gets_a_name_that_the_chat_may_remove(claw):
    claw.jobs(*map(job, ("Chat reminder: rent", "chat reminder", "Chat-Reminder")))
    claw.migrate()
    assert list(claw.config.tasks)[1:] == [
        "job-chat-reminder-rent",
        "job-chat-reminder",
        "job-chat-reminder-2",
    ]


def test_the_heartbeat_keeps_its_hours_and_its_tasks_become_tasks(claw):
    hours = {"start": "08:00", "end": "24:00", "timezone": "Europe/Oslo"}
    claw.settings(agents={"defaults": {"heartbeat": {"every": "30m", "activeHours": hours}}})
    claw.write(
        "workspace/HEARTBEAT.md", "tasks:\n\n- name: mail\n  interval: 4h\n  prompt: Look.\n\n- Be brief.\n"
    )
    claw.migrate()
    heartbeat, mail = claw.config.tasks.values()
    assert (heartbeat.schedule, heartbeat.timezone, heartbeat.silent) == (
        "0,30 8-23 * * *",
        "Europe/Oslo",
        True,
    )
    assert heartbeat.prompt_file.read_text() == "- Be brief.\n"
    assert (mail.schedule, mail.silent, mail.enabled) == ("0 8,12,16,20 * * *", True, True)


@pytest.mark.parametrize("heartbeat", [{"every": "0m"}, {"target": "none"}])
def test_a_heartbeat_that_was_off_or_mute_arrives_disabled(claw, heartbeat):
    claw.settings(agents={"defaults": {"heartbeat": heartbeat}})
    claw.migrate()
    assert not claw.config.task("heartbeat").enabled


@pytest.mark.parametrize(
    "telegram",
    [
        {"tokenFile": "token", "botToken": "1:loses"},
        {"botToken": "${FROM_DOTENV}"},
        {"botToken": {"source": "env", "id": "FROM_CONFIG"}},
        {"botToken": {"source": "file", "provider": "vault", "id": "/bots/tg"}},
        {"defaultAccount": "b", "accounts": {"a": {"botToken": "1:loses"}, "b": {"botToken": TOKEN}}},
        {},
    ],
)
def test_the_token_is_found_wherever_openclaw_finds_it(claw, telegram):
    claw.write("token", f"{TOKEN}\n")
    claw.write("vault.json", {"bots": {"tg": TOKEN}})
    claw.write(
        ".env", f'export FROM_DOTENV="{TOKEN}"\r\nTELEGRAM_BOT_TOKEN={"1:loses" if telegram else TOKEN} # x'
    )
    vault = {"providers": {"vault": {"path": "vault.json"}}}
    claw.settings(telegram | {"allowFrom": [77]}, env={"vars": {"FROM_CONFIG": TOKEN}}, secrets=vault)
    claw.migrate()
    assert claw.config.telegram.bot_token == TOKEN


def test_a_secret_from_a_command_is_asked_for_instead(claw):
    claw.settings(BOT | {"botToken": {"source": "exec", "provider": "p", "id": "x"}})
    claw.migrate()
    assert "give the token to `leo setup`" in claw.line("Telegram bot")
    assert claw.config.telegram is None


def test_only_owners_are_heard_and_never_everyone(claw):
    owners = {"ownerAllowFrom": ["discord:1", "2", "telegram:77", "tg:78"]}
    claw.settings(BOT | {"allowFrom": ["*", "@kim", 55, 77]}, commands=owners)
    claw.migrate()
    assert (claw.config.telegram.chat_id, claw.config.telegram.allow_from) == ("77", ("78",))
    assert all(claw.line(f"Telegram sender {who}").startswith("skipped") for who in ("*", "@kim", 55))


def test_json5_includes_are_merged_and_mcp_servers_converted(claw):
    claw.write(
        "openclaw.json",
        "\ufeff// Mine\n{mcp: {$include: ['a.json', 'b.json'], servers: {off: {enabled: false}}},}",
    )
    claw.write("a.json", {"servers": {"web": {"url": "https://old.invalid", "transport": "streamable-http"}}})
    claw.write("b.json", {"servers": {"web": {"url": "https://x.invalid/${KEY}"}, "off": {"command": "x"}}})
    claw.migrate()
    servers = json.loads((claw.leo / "config/mcp-servers.json").read_text())["mcpServers"]
    assert servers == {"web": {"type": "http", "url": "https://x.invalid/${KEY}"}}
    assert "it needs KEY" in claw.line("MCP server web")


def test_one_agent_of_a_roster_comes_with_its_own_workspace_and_jobs(claw):
    claw.settings(agents={"entries": {"home": {}, "ops": {"model": "anthropic/claude-haiku-4-5"}}})
    claw.write("workspace-ops/IDENTITY.md", "- **Name:** Zoë Ops\n")
    claw.jobs(job(), job("Disks", agentId="ops"))
    with pytest.raises(UsageError, match="one of: home, ops"):
        claw.migrate()
    claw.migrate("--agent", "ops", "-w", claw.leo)
    assert (claw.config.name, claw.config.defaults.model) == ("zoe-ops", "claude-haiku-4-5")
    assert [name for name, task in claw.config.tasks.items() if task.enabled] == ["disks"]


@pytest.mark.parametrize(
    ("text", "arguments", "message"),
    [
        ("{\nbotToken: secret}", [], "not valid JSON5 at line 2"),
        ("{$include: 'openclaw.json'}", [], "in a circle"),
        ("{$include: '../.gitconfig'}", [], "leads out of"),
        ("{}", ["--from", "~/nowhere"], "There is no"),
        ("{}", ["-w", "~/.openclaw/workspace"], "never changed"),
        ("{}", ["-w", "~"], "folder of its own"),
        ("{}", ["--name", "../x"], "cannot be the name"),
        ("{}", ["--agent", "nobody"], "one of: main"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(claw, text, arguments, message):
    claw.write("openclaw.json", text)
    before = tree(claw.home)
    with pytest.raises(UsageError, match=message):
        claw.migrate(*arguments)
    assert tree(claw.home) == before


def test_the_legacy_folder_and_pairing_file_are_found(claw):
    claw.settings({"botToken": TOKEN})
    claw.write("credentials/telegram-allowFrom.json", {"allowFrom": ["99"]})
    (claw.state / "openclaw.json").rename(claw.state / "clawdbot.json")
    claw.state.rename(claw.home / ".clawdbot")
    claw.migrate()
    assert claw.config.telegram.chat_id == "99"


@pytest.mark.parametrize(
    "server", [{"command": "x", "toolFilter": {"include": ["a"]}}, {"command": "\ud83d"}, {"args": []}]
)
def test_a_server_that_cannot_be_kept_as_it_was_is_skipped(claw, server):
    claw.settings(mcp={"servers": {"odd": server}})
    claw.migrate("--dry-run")
    assert claw.line("MCP server odd").startswith("skipped")


def test_a_file_of_jobs_is_not_taken_for_the_config(home):
    jobs = home / "jobs.json"
    jobs.write_text(json.dumps({"version": 1, "jobs": [job()]}))

    result = CliRunner().invoke(build_app(), ["migrate", "--from", str(jobs)])

    assert "holds jobs, and is not OpenClaw's config" in str(result.exception)
    assert not (home / "leo").exists()


def test_a_plain_reminder_and_a_command_need_no_model(claw):
    event = {"kind": "systemEvent", "text": "⏰ Reminder: take the pills"}
    once = {"at": "2099-01-01T09:00:00"}
    claw.jobs(
        job("Pills", payload=event, schedule=once),
        job("Daily", payload=event),
        job("Order", payload=event | {"text": "Check the inbox."}, schedule=once),
        job("Count", payload={"kind": "command", "argv": ["wc", "-l"], "cwd": "/a b", "input": "x y"}),
    )
    claw.migrate()
    tasks = claw.config.tasks
    assert [name for name, task in tasks.items() if not task.calls_model] == ["pills", "count"]
    assert (tasks["pills"].message, tasks["pills"].enabled) == (event["text"], True)
    assert tasks["count"].command == r"cd '/a b' && printf '%s\n' 'x y' | wc -l"
    assert not tasks["count"].enabled
