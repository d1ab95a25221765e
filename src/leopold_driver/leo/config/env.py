"""state/env: the credentials and PATH that cron and services do not provide."""

import os
import re
import shlex
from collections.abc import Mapping

from leopold_driver.dotenv import NAME, assignments
from leopold_driver.files import replace_file
from leopold_driver.leo.config.document import read_source
from leopold_driver.leo.config.errors import ConfigError, quoted
from leopold_driver.leo.config.values import Config
from leopold_driver.locks import lock_folder_of

_HEADER = "# Leo's environment, version 1. One NAME=value a line, quoted as in a shell."
CREDENTIALS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN")
LOGIN_VARIABLES = (
    *CREDENTIALS,
    *("ANTHROPIC_BASE_URL", "ANTHROPIC_CUSTOM_HEADERS", "CLAUDE_CONFIG_DIR"),
    *("CLAUDE_CODE_USE_BEDROCK", "AWS_REGION", "AWS_PROFILE", "AWS_BEARER_TOKEN_BEDROCK"),
    *("CLAUDE_CODE_USE_VERTEX", "ANTHROPIC_VERTEX_PROJECT_ID", "CLOUD_ML_REGION"),
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
    *("HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY", "https_proxy", "http_proxy", "no_proxy"),
    "NODE_EXTRA_CA_CERTS",
)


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
    """Save what Leo needs from the present environment, and give the names."""
    wanted = ("PATH", *LOGIN_VARIABLES, *config.variables)
    # The file holds one value a line.
    values = {name: text for name in wanted if (text := os.environ.get(name)) and "\n" not in text}
    # An API key left from an earlier capture would outrank a new subscription token, and be billed.
    _rewrite(config, values, drop=CREDENTIALS if values.keys() & CREDENTIALS else ())
    return list(values)


def agent_environment(config: Config) -> tuple[dict[str, str], tuple[str, ...]]:
    """What to set and what to unset for the agent, which must never hold the bot token."""
    saved = read_env(config)
    token = config.token
    holders = [name for name, text in (*saved.items(), *os.environ.items()) if token and token in text]
    unset = tuple(dict.fromkeys(("TELEGRAM_BOT_TOKEN", *config.token_variables, *holders)))
    # A login in the process wins whole, so that a saved key is not billed in its place.
    outranked = CREDENTIALS if any(os.environ.get(name) for name in CREDENTIALS) else ()
    env = {
        name: text
        for name, text in saved.items()
        if not os.environ.get(name) and name not in (*unset, *outranked)
    }
    if "PATH" in saved:
        # The saved one leads: cron's /usr/bin would hide the node or python that the owner uses.
        folders = os.pathsep.join((saved["PATH"], os.environ.get("PATH", ""))).split(os.pathsep)
        env["PATH"] = os.pathsep.join(dict.fromkeys(filter(None, folders)))
    return env, unset


def _lines(config: Config) -> list[str]:
    if not config.env_file.exists():
        return []
    lines = re.split(r"\r?\n", read_source(config.env_file).removeprefix("\ufeff").rstrip("\r\n"))
    if re.match(r"# Leo's environment, version (?!1\.)", lines[0]):
        raise ConfigError("this file is for a newer Leo; upgrade leopold-driver", config.env_file, 1)
    return lines


def _rewrite(config: Config, values: Mapping[str, str], drop: tuple[str, ...] = ()) -> None:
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
        added = [f"{name}={shlex.quote(text)}" for name, text in values.items()]
        replace_file(config.env_file, "\n".join([*kept, *added, ""]).encode(), mode=0o600)
