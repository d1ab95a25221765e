"""Telling a mistyped model from a name that Leo merely does not know."""

import re
from contextlib import suppress
from itertools import product

from leopold_driver.leo.config.document import Node
from leopold_driver.leo.config.env import read_env
from leopold_driver.leo.config.errors import ConfigError, placed, quoted, suggestion
from leopold_driver.leo.config.login_variables import has_own_model_names
from leopold_driver.leo.config.values import Config

_FAMILIES = ("sonnet", "opus", "haiku")
_ALIASES = (*_FAMILIES, "fable", "opusplan", "best", "default", "inherit")
_NEAR = 0.75


def mistyped_models(root: Node, config: Config) -> tuple[str, ...]:
    """A message for each, with its line."""
    tasks = [task for _, task in root.get("tasks").entries()]
    found = []
    for section in (root.get("defaults"), root.get("heartbeat"), *tasks):
        node = section.get("model")
        name = (node.text or "").strip()
        hint = misspelling(name)
        if not hint and unknown_alias(name) and not _has_own_names(config):
            hint = unknown_alias(name)
        if hint:
            found.append(placed(f"there is no model {quoted(name)}{hint}", config.path, node.line))
    return tuple(dict.fromkeys(found))


def misspelling(name: str) -> str:
    """The end of a message, if this is nearly an alias or a Claude id. No provider would mean that."""
    name = _bare(name)
    if not name or name in _ALIASES:
        return ""
    if name.isalpha():
        return suggestion(name, (*_FAMILIES, "opusplan"), _NEAR)
    first, *others = name.split("-")
    if first != "claude" and _is_near(first, "claude"):
        return f'; did you mean "{name.replace(first, "claude", 1)}"?'
    if first != "claude":
        return ""
    for word, family in product(others, _FAMILIES):
        if _is_near(word, family):
            return f'; did you mean "{name.replace(word, family)}"?'
    return ""


def unknown_alias(name: str) -> str:
    """The end of a message, if this looks like an alias, and only a gateway or a cloud could have it."""
    name = _bare(name)
    if name in _ALIASES or not re.fullmatch(rf"[^\W\d]+|({'|'.join(_FAMILIES)})-?[\d.-]+", name):
        return ""
    return f"; write {', '.join(_FAMILIES)}, or a full id such as claude-sonnet-4-6"


def _bare(name: str) -> str:
    return name.lower().removesuffix("[1m]")


def _is_near(word: str, known: str) -> bool:
    # A sound name is settled without difflib, which an idle tick would have to load.
    return word.isalpha() and word not in _ALIASES and bool(suggestion(word, [known], _NEAR))


def _has_own_names(config: Config) -> bool:
    saved = {}
    with suppress(ConfigError):
        saved = read_env(config)
    return has_own_model_names(config.workspace, saved)
