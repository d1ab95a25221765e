"""As much of a leo.yaml that does not load as it takes to tell its owner so, or to find its chat."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from leopold_driver.errors import LeopoldError
from leopold_driver.files import replace_file
from leopold_driver.leo.config import keys
from leopold_driver.leo.config.document import Node, parse, read_source
from leopold_driver.leo.config.env import KEPT_TOKEN, read_env, save_env
from leopold_driver.leo.config.errors import ConfigError
from leopold_driver.leo.config.load import absolute, find_config, holds_token, interpret
from leopold_driver.leo.config.values import Config


def keep_last_good(config: Config) -> None:
    """Keep the `agent` and `telegram` sections of a Leo that is in use. Failing to stops nothing."""
    if not config.state.is_dir():
        return
    sections, token = _apart_from_token(config.contact)
    content = json.dumps(sections, ensure_ascii=False).encode()
    copy = _last_good(config.path)
    with suppress(OSError, LeopoldError):
        if read_env(config).get(KEPT_TOKEN, "") != token:
            save_env(config, {KEPT_TOKEN: token})
        if not copy.exists() or copy.read_bytes() != content:
            copy.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            replace_file(copy, content, mode=0o600)


def salvage(path: Path | None, workspace: Path | None, *, bot: bool = True) -> Config | None:
    """A config of the `agent` and `telegram` sections alone: as they are, or else as they last loaded.

    Without `bot`, it is of `agent` alone, which says where the state is.
    """
    try:
        found = find_config(path, workspace)
    except ConfigError:
        return None
    workspace = absolute(workspace) if workspace else None
    for file in (found, _last_good(found)):
        with suppress(ConfigError):
            return interpret(_sections(file, bot), found, workspace)
    return None


def _apart_from_token(contact: Node) -> tuple[Any, str]:
    """A token that is written out goes to state/env, the one other file that the agent is kept from."""
    sections = contact.plain()
    if not holds_token(contact):
        return sections, ""
    token = sections["telegram"]["bot_token"].strip()
    sections["telegram"]["bot_token"] = f"${{{KEPT_TOKEN}}}"
    return sections, token


def _last_good(path: Path) -> Path:
    """Not in the state folder, which only leo.yaml names, nor under XDG_STATE_HOME, which cron lacks."""
    digest = hashlib.sha256(bytes(path.resolve())).hexdigest()[:16]
    return Path.home() / ".local" / "state" / "leopold" / "leo" / f"{digest}.json"


def _sections(file: Path, bot: bool) -> Node:
    root = parse(read_source(file), file)
    agent = root.get("agent").only(keys.AGENT)
    telegram = root.get("telegram") if bot else Node()
    return Node(pairs=((Node(text="agent"), agent), (Node(text="telegram"), telegram)))
