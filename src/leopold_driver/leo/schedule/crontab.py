"""The agent's block in the user's crontab, edited as bytes so that all the rest stays as it is."""

import os
import re
import shlex
import subprocess
from pathlib import Path

from leopold_driver.errors import LeopoldError, UsageError
from leopold_driver.leo.config import Config, load_config
from leopold_driver.leo.config.env import capture_env
from leopold_driver.leo.schedule.launch import LEO
from leopold_driver.leo.schedule.log import log_path
from leopold_driver.text import one_line

# The Go Leo's markers, so that its block is replaced and no task runs under both.
_START = "# === LEO:{} — DO NOT EDIT ==="
_END = "# === END LEO:{} ==="
_MARKER = re.compile(f"{_START.format('(?P<start>.+)')}|{_END.format('(?P<end>.+)')}")
# Cron's buffer for a command holds 1,000 bytes, and some crons cut the rest off without a word.
_LONGEST_COMMAND = 990


def install(config: Config) -> list[str]:
    """Have cron tick each minute. Gives the names of the variables that were saved for its use."""
    command = f"{_variables()} {_command(config)}"
    if len(os.fsencode(command)) > _LONGEST_COMMAND:
        raise UsageError(
            f"the crontab line would be over cron's limit of {_LONGEST_COMMAND} bytes; "
            "move the workspace to a shorter path"
        )
    block = f"{_START.format(config.name)}\n* * * * * {command}\n{_END.format(config.name)}\n"
    before = _read()
    after = with_block(before, config.name, os.fsencode(block))
    config.state.mkdir(mode=0o700, parents=True, exist_ok=True)
    saved = capture_env(config)
    if after != before:
        _write(after)
    return saved


def remove(config: Config) -> bool:
    """Whether there was a block to remove."""
    before = _read()
    after = with_block(before, config.name, b"")
    if after != before:
        _write(after)
    return after != before


def installed(config: Config) -> bool:
    """Whether cron ticks for this config with this Python. A block of the Go Leo does not count."""
    try:
        lines = _read().split(b"\n")
    except NoCronError:
        return False
    command = os.fsencode(_command(config))
    return any(line.startswith(b"* * * * * ") and line.endswith(command) for line in lines)


def with_block(table: bytes, name: str, block: bytes) -> bytes:
    """The table with `block` in place of the agent's blocks, or at its end if there are none."""
    kept: list[bytes] = []
    inside: str | None = None
    opened = 0
    for number, line in enumerate(re.findall(b"[^\n]*\n|[^\n]+", table), 1):
        marker = _MARKER.fullmatch(os.fsdecode(line).strip())
        if marker and marker["end"] != inside:
            raise _unbalanced(opened if inside else number)
        if marker and marker["start"]:
            inside, opened = marker["start"], number
        if inside != name:
            kept.append(line)
        elif block:
            kept.append(block)
            block = b""
        if marker and marker["end"]:
            inside = None
    if inside:
        raise _unbalanced(opened)
    if block and kept and not kept[-1].endswith(b"\n"):
        kept.append(b"\n")
    return b"".join([*kept, block])


def quoted(word: str) -> str:
    """The word as it must be written to pass through cron and then the shell."""
    if "\n" in word or "\r" in word:
        raise UsageError(f"a crontab cannot hold the line break in {word!r}; rename it")
    # Crons differ on a backslash before another or before %, so empty quotes keep those apart.
    return shlex.quote(word).replace("\\", "\\''").replace("%", "\\%")


class NoCronError(LeopoldError):
    """This machine has no `crontab` program."""


def _variables() -> str:
    """What decides the meaning of `~` and of the host's zone, before any file is read."""
    values = {"HOME": str(Path.home()), "TZ": os.environ.get("TZ")}
    return " ".join(f"{name}={quoted(value)}" for name, value in values.items() if value)


def _command(config: Config) -> str:
    log = str(log_path(config))
    words = [*LEO, "tick", "--config", str(config.path), "--log", log]
    # Named only when -w gave it, or a later change of `agent.workspace` would be overridden.
    if config.workspace != load_config(config.path).workspace:
        words += ["--workspace", str(config.workspace)]
    return f"{' '.join(map(quoted, words))} >> {quoted(log)} 2>&1"


def _unbalanced(line: int) -> UsageError:
    return UsageError(
        f"crontab:{line}: this LEO marker has no partner, so the crontab was left as it is; "
        "mend it with `crontab -e`"
    )


def _read() -> bytes:
    done = _crontab("-l")
    if done.returncode == 0:
        return done.stdout
    if b"no crontab for" in done.stderr:
        return b""
    raise LeopoldError(f"the crontab could not be read: {one_line(os.fsdecode(done.stderr))}")


def _write(table: bytes) -> None:
    done = _crontab("-", table)
    if done.returncode:
        raise LeopoldError(f"the crontab could not be written: {one_line(os.fsdecode(done.stderr))}")


def _crontab(argument: str, table: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run(
            ["crontab", argument], input=table, capture_output=True, env={**os.environ, "LC_ALL": "C"}
        )
    except FileNotFoundError:
        raise NoCronError(
            "there is no `crontab` program on PATH; install cron, "
            "or have another scheduler run `leo tick` each minute"
        ) from None
