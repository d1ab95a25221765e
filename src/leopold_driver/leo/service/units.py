"""The chat as a systemd user unit or a launchd agent, named as the Go Leo's is so as to replace it."""

import os
import plistlib
import re
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from leopold_driver.errors import LeopoldError, UsageError
from leopold_driver.leo.config import Config
from leopold_driver.leo.service.supervisor import GRACE_SECONDS, chat_command
from leopold_driver.leo.service.waiting import wait_until
from leopold_driver.text import one_line

_PATIENCE_SECONDS = 60
_STOP_SECONDS = round(GRACE_SECONDS) + 10
_RESTART_SECONDS = 10


class Systemd:
    advice = "To keep it running while you are logged out, run `loginctl enable-linger`."

    def __init__(self, config: Config) -> None:
        self._config = config
        escaped = re.sub(rb"[^\w.-]", lambda byte: rb"\x%02x" % byte[0][0], config.name.encode())
        self.name = f"leo-{escaped.decode()}.service"
        self.path = Path.home() / ".config/systemd/user" / self.name

    def content(self) -> bytes:
        (program, *arguments), variables = _invocation(self._config)
        words = [program, *(argument.replace("$", "$$") for argument in arguments)]
        lines = [
            "[Unit]",
            f"Description=Leo's Telegram chat ({self._config.name})",
            "StartLimitIntervalSec=0",
            "",
            "[Service]",
            f"ExecStart={' '.join(map(_quoted, words))}",
            *(f"Environment={_quoted(f'{name}={text}')}" for name, text in variables.items()),
            "Restart=always",
            f"RestartSec={_RESTART_SECONDS}",
            f"TimeoutStopSec={_STOP_SECONDS}",
            "# A restart spares the scheduled tasks that are running.",
            "KillMode=process",
            "",
            "[Install]",
            "WantedBy=default.target",
        ]
        return "".join(f"{line}\n" for line in lines).encode()

    def enable(self) -> None:
        _must("systemctl", "--user", "daemon-reload")
        _must("systemctl", "--user", "enable", self.name)

    def restart(self) -> None:
        _must("systemctl", "--user", "restart", self.name)

    def remove(self) -> None:
        _must("systemctl", "--user", "disable", "--now", self.name)
        self.path.unlink(missing_ok=True)
        _must("systemctl", "--user", "daemon-reload")

    def state(self) -> str:
        said = _ask("systemctl", "--user", "is-active", self.name)
        return one_line(said.stdout or said.stderr, 200)


class Launchd:
    advice = "It runs while you are logged in. If it finds no Claude login, see `leo doctor`."

    def __init__(self, config: Config) -> None:
        self._config = config
        self.name = f"com.blackpaw.leo.{config.name}"
        self.path = Path.home() / "Library/LaunchAgents" / f"{self.name}.plist"
        self._domain = f"gui/{os.getuid()}"
        self._target = f"{self._domain}/{self.name}"

    def content(self) -> bytes:
        command, variables = _invocation(self._config)
        agent = {
            "Label": self.name,
            "ProgramArguments": command,
            "EnvironmentVariables": variables,
            "RunAtLoad": True,
            "KeepAlive": True,
            "ThrottleInterval": _RESTART_SECONDS,
            "ExitTimeOut": _STOP_SECONDS,
            "AbandonProcessGroup": True,
            # Gets only what keeps the supervisor from starting, such as a leo.yaml that does not load.
            "StandardErrorPath": str(self._config.state / "chat.log"),
        }
        return plistlib.dumps(agent)

    def enable(self) -> None:
        _must("launchctl", "enable", self._target)

    def restart(self) -> None:
        self._unload()
        _must("launchctl", "bootstrap", self._domain, str(self.path))

    def remove(self) -> None:
        self._unload()
        self.path.unlink(missing_ok=True)

    def state(self) -> str:
        found = re.search(r"^\s*state = (.+)", _ask("launchctl", "print", self._target).stdout, re.MULTILINE)
        return found[1] if found else "not loaded"

    def _unload(self) -> None:
        def gone() -> bool:
            return _ask("launchctl", "print", self._target).returncode != 0

        if not gone():
            # It may return, even with an error, while the agent is still stopping.
            said = _ask("launchctl", "bootout", self._target)
            if not wait_until(gone, _STOP_SECONDS + 5, every=0.25):
                raise LeopoldError(f"launchd did not unload {self.name}: {one_line(said.stderr, 300)}")


Unit = Systemd | Launchd


def unit_for(config: Config) -> Unit:
    return Launchd(config) if sys.platform == "darwin" else Systemd(config)


def is_installed_for(config: Config) -> bool:
    """Whether the unit of that name runs this very leo.yaml."""
    path = unit_for(config).path
    return path.exists() and os.fsencode(config.path) in path.read_bytes()


def _invocation(config: Config) -> tuple[Sequence[str], Mapping[str, str]]:
    """The variables say where things are. Secrets stay in state/env."""
    command = chat_command(config, "--supervised", "--as-daemon")
    inherited = {name: text for name in ("TZ", "XDG_STATE_HOME") if (text := os.environ.get(name))}
    variables = {"HOME": str(Path.home()), **inherited}
    for word in (*command, *variables.values()):
        if re.search("[\x00-\x1f\x7f\ud800-\udfff]", word):
            raise UsageError(f"a service's file cannot hold the odd character in {word!r}; rename it")
    return command, variables


def _quoted(word: str) -> str:
    return '"' + word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'


def _ask(*command: str) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            command, input="", capture_output=True, text=True, errors="replace", timeout=_PATIENCE_SECONDS
        )
    except FileNotFoundError:
        raise LeopoldError(f"There is no `{command[0]}` on PATH. Leave out --daemon.") from None
    except subprocess.TimeoutExpired:
        raise LeopoldError(f"`{' '.join(command)}` gave no answer in {_PATIENCE_SECONDS} s.") from None


def _must(*command: str) -> None:
    if (said := _ask(*command)).returncode:
        raise LeopoldError(f"`{' '.join(command)}` failed: {one_line(said.stderr, 300)}")
