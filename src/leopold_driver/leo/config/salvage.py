"""As much of a leo.yaml that does not load as it takes to tell its owner so, or to find its chat."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from leopold_driver.leo.config import keys
from leopold_driver.leo.config.document import Node, parse, read_source
from leopold_driver.leo.config.errors import ConfigError
from leopold_driver.leo.config.load import absolute, find_config, interpret
from leopold_driver.leo.config.values import Config


def salvage(path: Path | None, workspace: Path | None, *, bot: bool = True) -> Config | None:
    """A config of the `agent` and `telegram` sections alone. None if they do not load either.

    Without `bot`, it is of `agent` alone, which says where the state is.
    """
    with suppress(ConfigError):
        found = find_config(path, workspace)
        source = read_source(found).removeprefix("\ufeff")
        agent = _section("agent", source, found)
        agent = replace(agent, pairs=tuple(pair for pair in agent.entries() if pair[0].text in keys.AGENT))
        telegram = _section("telegram", source, found) if bot else Node()
        root = Node(pairs=((Node(text="agent"), agent), (Node(text="telegram"), telegram)))
        return interpret(root, found, absolute(workspace) if workspace else None)
    return None


def _section(name: str, source: str, path: Path) -> Node:
    """From its own lines, if the file as a whole is not YAML."""
    for text in (source, *re.findall(rf"(?m)^{name}:.*(?:\n(?:[ \t\r#].*|$))*", source)):
        with suppress(ConfigError):
            return parse(text, path).get(name)
    return Node()
