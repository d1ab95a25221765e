"""The model that the owner has chosen for one conversation. Tasks keep that of leo.yaml."""

import re

from leopold_driver.database import Tables
from leopold_driver.errors import UsageError
from leopold_driver.leo.config import Config
from leopold_driver.leo.config.env import read_env
from leopold_driver.leo.config.login_variables import has_own_model_names
from leopold_driver.leo.config.models import misspelling, unknown_alias
from leopold_driver.telegram import Address

USUAL = ("haiku", "sonnet", "opus")
DEFAULT = "default"
_NAME = re.compile(r"\w[\w.:/@\[\]-]{0,199}", re.ASCII)
_WHAT_TO_WRITE = f"; write {', '.join(USUAL)}, or a full id such as claude-sonnet-4-6"
_TABLES = Tables(
    "models",
    [
        [
            """CREATE TABLE chat_models (
                chat_id TEXT NOT NULL, thread_id INTEGER NOT NULL, model TEXT NOT NULL,
                PRIMARY KEY (chat_id, thread_id)
            )"""
        ]
    ],
)


def chosen_model(config: Config, address: Address) -> str | None:
    with _TABLES.transaction(config.database) as db:
        query = "SELECT model FROM chat_models WHERE chat_id = ? AND thread_id = ?"
        row = db.execute(query, address.key).fetchone()
    return row["model"] if row else None


def choose_model(config: Config, address: Address, name: str) -> None:
    """`name` is from `model_named`. `DEFAULT` goes back to that of leo.yaml."""
    with _TABLES.transaction(config.database) as db:
        if name == DEFAULT:
            db.execute("DELETE FROM chat_models WHERE chat_id = ? AND thread_id = ?", address.key)
        else:
            db.execute("REPLACE INTO chat_models VALUES (?, ?, ?)", (*address.key, name))


def model_named(config: Config, words: str) -> str:
    """The name to give Claude Code. Only the provider can tell whether a plausible one exists."""
    name = words.strip()
    if not _NAME.fullmatch(name):
        raise UsageError(f"That is not a model's name{_WHAT_TO_WRITE}.")
    # A phone capitalises whatever it can.
    if name.lower().startswith(("claude", *USUAL)) or name.isalpha():
        name = name.lower()
    if name == "inherit":
        return DEFAULT
    hint = misspelling(name) or _unheard_of(config, name)
    if hint:
        raise UsageError(f"There is no model `{name}`{hint}{'.' * (not hint.endswith('?'))}")
    return name


def _unheard_of(config: Config, name: str) -> str:
    """A gateway or a cloud may call a model anything."""
    if has_own_model_names(config.workspace, read_env(config)):
        return ""
    if name.removesuffix("[1m]").isalpha():
        return unknown_alias(name)
    return "" if name.startswith("claude-") else _WHAT_TO_WRITE
