"""state/env: the credentials and PATH that cron and services do not provide."""

import os
import re
import shlex
from collections.abc import Collection, Mapping
from pathlib import Path

from leopold_driver.claude_home import claude_folder
from leopold_driver.dotenv import NAME, assignments
from leopold_driver.files import replace_file
from leopold_driver.leo.config.document import read_source
from leopold_driver.leo.config.errors import ConfigError, quoted
from leopold_driver.leo.config.login_variables import (
    AWS_IDENTITY,
    NETWORK,
    PAYERS,
    has_login,
    needed_here,
    with_settings,
)
from leopold_driver.leo.config.values import Config
from leopold_driver.locks import lock_folder_of

_HEADER = "# Leo's environment, version 1. One NAME=value a line, quoted as in a shell."
# The bot token of the last leo.yaml that loaded, if that has it written out.
KEPT_TOKEN = "LEO_LAST_GOOD_TOKEN"
# It tells what a later capture may drop from what the owner wrote.
_CAPTURED = "  # from the shell"


def read_env(config: Config) -> dict[str, str]:
    values = {}
    for number, line in enumerate(_lines(config), 1):
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        found = assignments(line)
        value = found[0].shell_value() if found else None
        if value is None:
            cause = "expected NAME=value, with quotes around a value that has spaces"
            raise ConfigError(cause, config.env_file, number)
        values[found[0].name] = value
    return values


def save_env(config: Config, values: Mapping[str, str]) -> None:
    """Set these variables. Every other line stays."""
    _rewrite(config, values)


def capture_env(config: Config) -> list[str]:
    """Save what Leo needs from the present environment, drop what that outdates, and give the names."""
    needed = needed_here(config.workspace)
    named = {name: os.environ[name] for name in ("PATH", *config.variables) if os.environ.get(name)}
    # The file holds one value a line.
    values = {name: text for name, text in (named | needed).items() if "\n" not in text}
    _rewrite(config, values, drop=_outdated(config, needed), captured=needed.keys() - named.keys())
    return list(values)


def remarks_on_capture(config: Config) -> list[str]:
    """Where what was saved may not be what the owner expects."""
    needed, saved = needed_here(config.workspace), read_env(config)
    remarks = [
        f"{name} has several lines, so it was not saved. Put it under `env` in Claude Code's settings."
        for name, text in needed.items()
        if "\n" in text
    ]
    if kept := [name for name in PAYERS if name in saved and name not in needed]:
        remarks.append(f"Kept {', '.join(kept)}, which this shell lacks. To drop it, edit {config.env_file}.")
    if "AWS_SESSION_TOKEN" in needed:
        remarks.append("AWS_SESSION_TOKEN will expire, and tasks will then fail. AWS_PROFILE would last.")
    return remarks


def _outdated(config: Config, needed: Mapping[str, str]) -> list[str]:
    captured = [
        found.name for line in _lines(config) if line.endswith(_CAPTURED) for found in assignments(line)
    ]
    if not _offers_login(config, needed):
        # A token is often exported in one shell only, and installing from another must not log Leo out.
        return [name for name in captured if name in NETWORK]
    return [*captured, *_outranked_by(needed)]


def _offers_login(config: Config, needed: Mapping[str, str]) -> bool:
    """A cloud that the settings turn on counts only where the shell has something of its own for it."""
    has_own = any(name not in NETWORK for name in needed)
    return has_own and has_login(with_settings(config.workspace, needed))


def _outranked_by(variables: Mapping[str, str]) -> list[str]:
    """A login wins whole, so that an older key or cloud is not billed in its place."""
    outranked: list[str] = []
    if has_login(variables):
        outranked += PAYERS
    if any(variables.get(name) for name in AWS_IDENTITY):
        outranked += AWS_IDENTITY
    return outranked


def agent_environment(config: Config) -> tuple[dict[str, str], tuple[str, ...]]:
    """What to set and what to unset for the agent, which must never hold the bot token."""
    saved = read_env(config)
    token = config.token
    holders = [name for name, text in (*saved.items(), *os.environ.items()) if token and token in text]
    unset = tuple(dict.fromkeys(("TELEGRAM_BOT_TOKEN", *config.token_variables, *holders)))
    outranked = _outranked_by(os.environ)
    env = {
        name: text
        for name, text in saved.items()
        if not os.environ.get(name) and name not in (*unset, *outranked, KEPT_TOKEN)
    }
    if "PATH" in saved:
        # The saved one leads: cron's /usr/bin would hide the node or python that the owner uses.
        folders = os.pathsep.join((saved["PATH"], os.environ.get("PATH", ""))).split(os.pathsep)
        env["PATH"] = os.pathsep.join(dict.fromkeys(filter(None, folders)))
    return env, unset


def _lines(config: Config) -> list[str]:
    if not config.env_file.exists():
        return []
    lines = re.split(r"\r?\n", read_source(config.env_file).rstrip("\r\n"))
    if re.match(r"# Leo's environment, version (?!1\.)", lines[0]):
        raise ConfigError("this file is for a newer Leo; upgrade leopold-driver", config.env_file, 1)
    return lines


def _rewrite(
    config: Config, values: Mapping[str, str], drop: Collection[str] = (), captured: Collection[str] = ()
) -> None:
    for name, text in values.items():
        if not re.fullmatch(NAME, name) or re.search("[\n\0\ud800-\udfff]", text):
            cause = (
                f"{quoted(name)} cannot be saved: it needs a plain name, and one line of UTF-8 as its value"
            )
            raise ConfigError(cause, config.env_file)
    with lock_folder_of(config.env_file):
        kept = [
            line
            for line in _lines(config) or [_HEADER]
            if not any(found.name in (*values, *drop) for found in assignments(line))
        ]
        marks = dict.fromkeys(captured, _CAPTURED)
        added = [f"{name}={shlex.quote(text)}{marks.get(name, '')}" for name, text in values.items()]
        replace_file(config.env_file, "\n".join([*kept, *added, ""]).encode(), mode=0o600)


def claude_of(config: Config) -> Path:
    """Claude Code's folder, as Leo's runs find it."""
    return claude_folder(os.environ | read_env(config))
