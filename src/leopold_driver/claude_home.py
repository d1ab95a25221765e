"""Where Claude Code keeps what belongs to the user and not to a project."""

import os
from collections.abc import Mapping
from pathlib import Path

_MOVED_BY = "CLAUDE_CONFIG_DIR"


def claude_folder(environment: Mapping[str, str] = os.environ) -> Path:
    return Path(environment.get(_MOVED_BY) or _home(environment) / ".claude").expanduser()


def claude_config_file(environment: Mapping[str, str] = os.environ) -> Path:
    return Path(environment.get(_MOVED_BY) or _home(environment)).expanduser() / ".claude.json"


def _home(environment: Mapping[str, str]) -> Path:
    return Path(environment.get("HOME") or Path.home())
