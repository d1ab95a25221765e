"""The installed line and the commands, with real processes."""

import json
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from command_rig import run_here

from fake_crontab import FakeCrontab
from leopold_driver.leo.config import load_config
from leopold_driver.leo.schedule import crontab, tick
from leopold_driver.leo.schedule.launch import LEO, take_lifeline
from leopold_driver.leo.tasks import runs
from leopold_driver.telegram import Address, Outbox
from leopold_driver.testing import Say

REMINDER = {"at": "2020-01-01 09:00", "prompt": "Remind me.", "enabled": True}


@pytest.fixture(autouse=True)
def cron(tmp_path, monkeypatch):
    return FakeCrontab(tmp_path, monkeypatch)


@pytest.fixture
def configure(tmp_path, telegram):
    def write(**tasks):
        folder = tmp_path / """Ada's "100%" $HOME"""
        folder.mkdir(exist_ok=True)
        section = {"bot_token": telegram.token, "chat_id": telegram.chat_id, "api_url": telegram.api_url}
        forum = {"group_id": telegram.group_id, "topics": {"news": 3}}
        agent = {"name": "ada", "workspace": str(folder)}
        path = folder / "leo.yaml"
        path.write_text(json.dumps({"agent": agent, "telegram": section | forum, "tasks": tasks}))
        path.chmod(0o600)
        return load_config(path)

    return write


def leo(config, *arguments):
    return run_here([*arguments, "-c", config.path], ".", program="leo")


def wait_for_processes(config):
    """Until all that the ticks started has ended."""
    deadline = time.monotonic() + 90
    for path in list((config.state / "started").iterdir()):
        while not (lifeline := take_lifeline(config, path.stem)):
            assert time.monotonic() < deadline
            time.sleep(0.05)
        lifeline.close()


def test_the_installed_line_gets_a_report_to_its_topic_once(cron, configure, telegram, model):
    ticked = threading.Event()
    model.script = lambda request: Say("The kettle is on." if ticked.wait(60) else "The tick waited for me.")
    config = configure(tea=REMINDER | {"topic": "news"})
    assert leo(config, "cron", "install").returncode == 0
    with ThreadPoolExecutor() as pool:
        ticks = list(pool.map(lambda _: cron.fire(), range(3)))
    ticked.set()
    wait_for_processes(config)
    assert {(done.returncode, done.stdout, done.stderr) for done in ticks} == {(0, "", "")}
    assert (config.state / "tick.log").read_text() == ""
    assert [(run.task, run.outcome) for run in runs.recent(config)] == [("tea", "reported")]
    assert [(sent.chat_id, sent.thread_id, sent.text) for sent in telegram.sent] == [
        (telegram.group_id, 3, "The kettle is on.")
    ]


def test_a_tick_sends_what_waits_and_leaves_its_caller_no_child(configure, telegram):
    config = configure()
    Outbox(config.database).add(Address(telegram.chat_id), "Left over")
    before = psutil.Process().children()
    tick(config)
    assert set(psutil.Process().children()) <= set(before)
    wait_for_processes(config)
    assert telegram.texts == ["Left over"]


def test_a_process_that_ends_before_its_run_shows_in_the_history(configure):
    config = configure(tea=REMINDER)
    config.path.write_text("tasks: [")
    assert tick(config) == ["tea"]
    wait_for_processes(config)
    assert tick(config) == []
    assert [run.outcome for run in runs.recent(config)] == ["missed"]
    assert "not valid YAML" in (config.state / "tick.log").read_text()


def test_a_broken_config_is_logged_once_by_cron_and_always_told_by_hand(cron, configure):
    config = configure()
    crontab.install(config)
    config.path.write_text("tasks: [")
    assert [cron.fire().returncode, cron.fire().returncode] == [2, 2]
    (line,) = (config.state / "tick.log").read_text().splitlines()
    assert "not valid YAML" in line
    assert "not valid YAML" in leo(config, "tick").stderr
    assert "not valid YAML" in leo(config, "tick", f"--workspace={config.workspace}").stderr


def test_an_idle_tick_is_silent_and_imports_nothing_heavy(configure):
    config = configure(leap={"schedule": "0 9 29 2 *", "prompt": "Leap.", "enabled": True})
    command = [sys.executable, "-X", "importtime", *LEO[1:], "tick", "--config", config.path]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stdout == ""
    assert all(line.startswith("import time:") for line in done.stderr.splitlines())
    imported = {line.split("|")[-1].strip().split(".")[0] for line in done.stderr.splitlines()}
    assert "cronsim" in imported
    heavy = "claude_agent_sdk httpx2 pydantic jinja2 psutil anyio typer rich"
    assert not imported & set(heavy.split())


def test_the_list_tells_each_schedule_its_next_run_and_whether_cron_is_installed(configure):
    weekly = {"schedule": "0 9 * * 1", "timezone": "Asia/Tokyo", "prompt": "News?"}
    config = configure(news=weekly | {"enabled": True}, off=weekly, slip=weekly | {"schedule": "often"})
    shown = leo(config, "cron", "list").stdout
    assert "news: At 09:00 on Monday (Asia/Tokyo)\n  next run Mon " in shown
    assert "off: At 09:00 on Monday (Asia/Tokyo)\n  disabled" in shown
    assert "slip: cannot run" in shown
    assert "Run `leo cron install`" in shown
    crontab.install(config)
    assert "Removed ada" in leo(config, "cron", "remove").stdout
    assert not crontab.installed(config)
