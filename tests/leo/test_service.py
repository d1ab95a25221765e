"""`leo chat` as real processes."""

import json
import logging
import os
import signal
from itertools import accumulate

import psutil
import pytest

from leo_rig import Leo
from leopold_driver.leo.config.edit import set_values
from leopold_driver.leo.drives.news import config_for_drives
from leopold_driver.leo.service import control, health
from leopold_driver.leo.service.instance import AlreadyRunning, hold, holder, outermost
from leopold_driver.leo.service.log import logger, logging_to_file
from leopold_driver.leo.service.status import ChatStatus
from leopold_driver.leo.service.supervisor import next_pause
from leopold_driver.leo.setup.doctor import _chat
from leopold_driver.leo.tasks import logs
from rig import wait_for


@pytest.fixture
def leo(home, telegram):
    made = Leo.with_bot(home, telegram)
    config = made.config
    yield made
    control.stop(config)


def test_start_detaches_one_chat_that_is_started_again_after_a_kill_until_stop(leo, telegram):
    config = leo.config
    started = leo.command_apart("chat", "start")
    assert (started.returncode, "running in the background" in started.stdout) == (0, True), started
    first = holder(config, "chat")
    assert control.start(config).chat == first
    second = leo.command_apart("chat")
    assert (second.returncode, "already running" in second.stderr) == (1, True)

    os.kill(first.pid, signal.SIGKILL)
    again = wait_for(lambda: (now := holder(config, "chat")) != first and now)
    telegram.say("/help")
    telegram.wait_for_text("/stop")
    wait_for(lambda: ChatStatus.read(config).has_polled)
    good = leo.read("leo.yaml")
    leo.write("leo.yaml", good.replace("telegram:\n", "telegram: [\n"))
    status = leo.command("chat", "status")
    assert (" ago (" in status.stdout, "not valid YAML" in status.stderr) == (True, True)

    assert "has stopped" in leo.command("chat", "stop").stdout
    leo.write("leo.yaml", good)
    assert outermost(config) is None
    assert not psutil.pid_exists(again.pid)
    log = leo.read("state/chat.log")
    assert "killed by signal 9" in log
    assert log.endswith("The chat has stopped.\n")
    assert config_for_drives().path == leo.path


def test_a_chat_that_is_deaf_says_so_and_does_not_outlive_its_supervisor(leo, telegram):
    token = telegram.token[:-4] + "nope"
    set_values(leo.path, {"telegram.bot_token": token})
    config = leo.config

    with leo.start("chat", "--supervised", "--config", str(leo.path)) as supervisor:
        try:
            wait_for(lambda: ChatStatus.read(config).trouble)
            status = leo.command("chat", "status")
            (finding,) = _chat(config)
        finally:
            supervisor.kill()
    wait_for(lambda: not outermost(config))

    assert (status.returncode, finding.level) == (1, "problem")
    assert "Last good poll: none yet.\nTrouble:" in status.stdout
    assert token.partition(":")[2] not in status.stdout + leo.read("state/chat.log")


def test_the_chat_needs_a_bot(home):
    refused = Leo(home).command("chat", "start")
    assert (refused.returncode, "leo setup" in refused.stderr) == (2, True)


def test_a_pid_without_its_lock_is_not_believed(leo):
    leo.write("state/locks/chat", json.dumps({"pid": os.getpid(), "since": 0, "daemon": False}))
    assert control.stop(leo.config) is False
    assert ChatStatus.read(leo.config).describe(leo.config)[0] == "leo's chat is not running."


@pytest.mark.parametrize("first", ["chat", "supervisor"])
@pytest.mark.parametrize("second", ["chat", "supervisor"])
def test_nothing_starts_beside_a_chat_or_a_supervisor(leo, first, second):
    with hold(leo.config, first), pytest.raises(AlreadyRunning), hold(leo.config, second):
        pass


def test_a_living_chat_whose_polls_have_stopped_is_not_well(leo):
    config = leo.config
    with hold(config, "chat"):
        health.note_trouble(config, "No network.")
        assert ChatStatus.read(config).trouble == "No network."
        health.note_poll(config)
        status = ChatStatus.read(config)
    later = ChatStatus(status.chat, None, status.health, status.now + 600)
    assert (status.well, later.well) == (True, False)
    assert later.trouble.startswith("No poll has come back for 10m")


def test_the_pause_doubles_up_to_a_minute_and_starts_over_after_a_steady_run():
    assert list(accumulate([3] * 8 + [600], next_pause, initial=0)) == [0, 1, 2, 4, 8, 16, 32, 60, 60, 1]


def test_the_log_is_rotated_and_holds_no_token_old_or_new(leo, telegram, monkeypatch):
    monkeypatch.setattr(logs, "LARGEST_BYTES", 100)
    new = telegram.token[:-4] + "anew"
    with logging_to_file(leo.config, echo=False) as log:
        set_values(leo.path, {"telegram.bot_token": new})
        log.learn(leo.config)
        for _ in range(5):
            logger.info("The old one is %s.", telegram.token)
            logging.getLogger("httpx").warning("A fault", exc_info=ValueError(f"/bot{new}/getMe"))

    files = sorted(leo.config.state.glob("chat.log*"))
    text = "".join(file.read_text() for file in files)
    assert [file.name for file in files] == ["chat.log", "chat.log.1", "chat.log.2", "chat.log.3"]
    assert "is [redacted]." in text
    assert "/bot[redacted]/getMe" in text
    assert telegram.token[:-4] not in text
