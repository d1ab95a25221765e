"""The systemd unit and the launchd agent, with stand-ins for `systemctl` and `launchctl`."""

import os
import plistlib
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest

from leo_rig import Leo
from leopold_driver.errors import LeopoldError, UsageError
from leopold_driver.leo.config import load_config
from leopold_driver.leo.service import control, units
from leopold_driver.leo.service.instance import AlreadyRunning, hold, holder, outermost
from rig import wait_for

# Each starts the service's own command in nothing but its own environment, as the real one would.
STAND_IN = """#!{python} -IS
import os, plistlib, shlex, signal, subprocess, sys
from pathlib import Path

home, words = Path.home(), [word for word in sys.argv[1:] if word != "--user"]
pid = home / "service.pid"
with (home / "calls").open("a") as calls:
    print(words[0], file=calls)
if (home / "no bus").exists():
    sys.exit("Failed to connect to bus")
if words[0] == "restart":
    unit = (home / ".config/systemd/user" / words[1]).read_text().splitlines()
    given = [(line.partition("=")[0], shlex.split(line.partition("=")[2])) for line in unit if "=\\"" in line]
    command = dict(given)["ExecStart"]
    env = dict(value[0].split("=", 1) for key, value in given if key == "Environment")
elif words[0] == "bootstrap":
    agent = plistlib.loads(Path(words[2]).read_bytes())
    command, env = agent["ProgramArguments"], agent["EnvironmentVariables"]
if words[0] in ("restart", "bootstrap"):
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    pid.write_text(str(subprocess.Popen(command, env=env, cwd="/", **quiet).pid))
elif words[0] in ("disable", "bootout") and pid.exists():
    os.kill(int(pid.read_text()), signal.SIGTERM)
    pid.unlink()
elif words[0] in ("is-active", "print"):
    if not pid.exists():
        sys.exit("inactive")
    print("active" if words[0] == "is-active" else "\\tstate = running")
"""
AWKWARD = 'it\'s 100%h "$HOME" <&> \\n é'


@pytest.fixture
def leo(home, telegram, tmp_path, monkeypatch):
    for name in ("systemctl", "launchctl"):
        (tmp_path / name).write_text(STAND_IN.format(python=sys.executable))
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("BOT", telegram.token)
    made = Leo(home, {"bot_token": "${BOT}", "chat_id": telegram.chat_id, "api_url": telegram.api_url})
    yield made
    if (home / "service.pid").exists():
        subprocess.run(["systemctl", "disable"], check=False)


@pytest.fixture
def awkward(leo, home):
    return load_config(leo.write(home / AWKWARD / "leo.yaml", "agent: {name: Léo B}\n"))


@pytest.mark.skipif(sys.platform != "linux", reason="the command would choose launchd")
def test_a_unit_replaces_the_go_leos_and_runs_with_no_secret_in_it(leo, home, telegram):
    unit = leo.write(home / ".config/systemd/user/leo-leo.service", f"Environment=TOKEN={telegram.token}\n")

    started = leo.command_apart("chat", "start", "--daemon")

    assert (started.returncode, "running as a service" in started.stdout) == (0, True), started
    assert "loginctl enable-linger" in started.stdout
    assert not any(secret in unit.read_text() for secret in (telegram.token, os.environ["ANTHROPIC_API_KEY"]))
    assert "\nKillMode=process\n" in unit.read_text()
    telegram.say("/help")
    telegram.wait_for_text("/stop")
    assert "leo-leo.service: active" in leo.command("chat", "status", "--daemon").stdout
    with pytest.raises(UsageError, match="stop --daemon"):
        control.stop(leo.config)
    assert "Stopped and removed" in leo.command("chat", "stop", "--daemon").stdout
    wait_for(lambda: not outermost(leo.config))
    assert not unit.exists()
    calls = (home / "calls").read_text().split()
    assert calls == ["daemon-reload", "enable", "restart", "is-active", "disable", "daemon-reload"]


def test_a_launchd_agent_takes_over_from_a_chat_in_the_background(leo, home):
    config = leo.config
    agent = units.Launchd(config)
    try:
        before = control.start(config)
        _, after = control.install(config, agent)
    finally:
        if (running := holder(config, "supervisor")) and not running.daemon:
            control.stop(config)

    assert agent.path == home / "Library/LaunchAgents/com.blackpaw.leo.leo.plist"
    assert (after.well, after.supervisor.daemon, agent.state()) == (True, True, "running")
    assert after.chat.pid != before.chat.pid
    assert [control.uninstall(agent), control.uninstall(agent), agent.state()] == [True, False, "not loaded"]
    wait_for(lambda: not outermost(config))


def test_an_install_that_fails_leaves_things_as_they_were(leo, home):
    unit = units.Systemd(leo.config)
    with hold(leo.config, "chat"), pytest.raises(AlreadyRunning):
        control.install(leo.config, unit)
    (home / "no bus").touch()
    with pytest.raises(LeopoldError, match="Failed to connect"):
        control.install(leo.config, unit)
    assert not unit.path.exists()
    unit.path.write_text("The old one.")
    with pytest.raises(LeopoldError):
        control.install(leo.config, unit)
    assert unit.path.read_text() == "The old one."


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd-analyze")
def test_systemd_verifies_the_unit_and_reads_an_awkward_path_as_it_is(awkward, tmp_path):
    unit = units.Systemd(awkward)
    (tmp_path / unit.name).write_bytes(unit.content())

    def verify(level):
        env = {**os.environ, "XDG_RUNTIME_DIR": str(tmp_path), "SYSTEMD_LOG_LEVEL": level}
        command = ["systemd-analyze", "--user", "verify", tmp_path / unit.name]
        return subprocess.run(command, env=env, capture_output=True, text=True)

    assert unit.name == r"leo-L\xc3\xa9o\x20B.service"
    verified = verify("warning")
    assert (verified.returncode, unit.name in verified.stderr) == (0, False)
    # The dump quotes as a shell does, and `$$` becomes `$` only when the command starts.
    assert r"it's 100%h \"\$\$HOME\" <&> \\n é/leo.yaml" in verify("debug").stdout


def test_the_plist_loads_with_an_awkward_path_as_it_is(awkward):
    agent = plistlib.loads(units.Launchd(awkward).content())
    assert agent["Label"] == "com.blackpaw.leo.Léo B"
    assert agent["ProgramArguments"][-2:] == ["--config", str(awkward.path)]
    assert set(agent["EnvironmentVariables"]) <= {"HOME", "TZ", "XDG_STATE_HOME"}


@pytest.mark.parametrize("kind", [units.Systemd, units.Launchd])
def test_a_line_break_in_a_path_is_refused(leo, home, kind):
    with pytest.raises(UsageError, match="rename it"):
        kind(replace(leo.config, workspace=home / "a\nExecStartPre=b")).content()
