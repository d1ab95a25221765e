import json

from typer.testing import CliRunner

from leo_rig import Leo
from leopold_driver.cli.leo.app import build_app


def test_a_dry_run_shows_the_run_without_its_secrets_and_changes_nothing(home, model, telegram):
    leo = Leo.with_bot(home, telegram, model="haiku", max_turns=7, channels=["plugin:slack@market"])
    shown = leo.command("run", "heartbeat", "--dry-run").stdout

    for piece in ("model: haiku", "max_turns: 7", "Check the tide", "LEO_CHANNELS=plugin:slack@market"):
        assert piece in shown
    assert "ANTHROPIC_API_KEY=[redacted]" in shown
    assert telegram.token not in shown
    assert (model.requests, telegram.calls, (leo.workspace / "state").exists()) == ([], [], False)


def test_a_failed_run_exits_non_zero_and_is_in_the_history(home):
    leo = Leo(home)
    (leo.workspace / "HEARTBEAT.md").unlink()
    failed = leo.command("run", "heartbeat")

    assert (failed.returncode, "HEARTBEAT.md" in failed.stderr) == (1, True)
    assert "heartbeat  failed" in leo.command("history", "heartbeat").stdout
    assert json.loads(leo.command("history", "--json").stdout)["runs"][0]["outcome"] == "failed"


def test_under_a_restricted_agent_only_the_commands_that_change_nothing_work(home, monkeypatch):
    leo = Leo(home)
    monkeypatch.setenv("LEO_RESTRICTED", "1")

    def refused(command):
        result = CliRunner().invoke(build_app(), [*command.split(), "-c", str(leo.path)])
        return result.exit_code != 0 and "LEO_RESTRICTED" in f"{result.exception}{result.output}"

    changing = ["setup --yes", "run heartbeat", "tick", "migrate", "chat", "chat start", "chat stop"]
    changing += [f"task {verb} heartbeat" for verb in ("add", "enable", "disable", "remove")]
    changing += ["cron install", "cron remove", "cron run-claim 1"]
    assert [command for command in changing if not refused(command)] == []
    assert not any(map(refused, ["history", "task list", "validate", "run heartbeat --dry-run"]))


def test_validate_names_a_broken_tasks_line(home):
    assert CliRunner().invoke(build_app(), ["validate", "-c", str(Leo(home).path)]).exit_code == 0
    checked = Leo(home, max_trns=3).command("validate")
    assert (checked.returncode, "leo.yaml:8" in checked.stderr) == (2, True)


def test_notify_sends_markdown_or_a_drives_news_word_for_word(home, telegram):
    leo = Leo.with_bot(home, telegram)
    news = {"title": "my_app: item 2 needs you", "body": '1. List<T> or *a*?\n\nleopold answer ~/__x__ 2 "…"'}

    assert leo.command("notify", "-", "--topic", "alerts", stdin="**Gale** 🌊").returncode == 0
    assert leo.command("notify", "--json", stdin=json.dumps(news | {"kind": "question"})).returncode == 0
    unknown = leo.command("notify", "Hello", "--topic", "nope")

    assert [(sent.text, sent.thread_id) for sent in telegram.sent] == [
        ("Gale 🌊", 3),
        (f"{news['title']}\n\n{news['body']}", None),
    ]
    assert (unknown.returncode, "alerts" in unknown.stderr) == (2, True)
