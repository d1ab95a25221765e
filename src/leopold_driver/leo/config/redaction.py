"""Keeps the bot token, logins and proxy passwords out of any text that leaves Leo's hands."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache

from leopold_driver.leo.config.env import read_env
from leopold_driver.leo.config.errors import ConfigError
from leopold_driver.leo.config.login_variables import of_any_login
from leopold_driver.leo.config.values import Config

REDACTED = "[redacted]"


def secret_of(config: Config) -> str:
    """The token without the bot's id, which is public and which a text may leave out."""
    return config.token.rpartition(":")[2]


def redact(config: Config, text: str) -> str:
    saved = {}
    with suppress(ConfigError, OSError):
        saved = read_env(config)
    for variables in (saved, os.environ):
        text = _redactor(tuple(of_any_login(variables).items()))(text)
    return _without_token(config, text)


@lru_cache(maxsize=4)
def _redactor(logins: tuple[tuple[str, str], ...]) -> Callable[[str], str]:
    # An idle tick has nothing to redact, and is spared compiling its patterns.
    from leopold_driver.known_secrets import KnownSecrets

    variables = dict(logins)
    for header in variables.get("ANTHROPIC_CUSTOM_HEADERS", "").splitlines():
        name, _, value = header.partition(":")
        variables[name] = value
    return KnownSecrets.gather(variables, {}).redact_at_once


def _without_token(config: Config, text: str) -> str:
    if not config.token:
        return text
    text = text.replace(config.token, REDACTED)
    secret = secret_of(config)
    # A placeholder such as `1:x` would otherwise take every x with it.
    return text.replace(secret, REDACTED) if len(secret) >= 8 else text
