"""Where Claude Code keeps its settings, and how it reads a switch."""

import os
from collections.abc import Mapping
from pathlib import Path

_MOVED_BY = "CLAUDE_CONFIG_DIR"


def claude_folder(environment: Mapping[str, str] = os.environ) -> Path:
    return Path(environment.get(_MOVED_BY) or _home(environment) / ".claude").expanduser()


def claude_config_file(environment: Mapping[str, str] = os.environ) -> Path:
    return Path(environment.get(_MOVED_BY) or _home(environment)).expanduser() / ".claude.json"


def settings_files(workspace: Path | None, environment: Mapping[str, str] = os.environ) -> list[Path]:
    """The user's, then the project's. A later one outranks an earlier one."""
    files = [claude_folder(environment) / "settings.json"]
    if workspace:
        files += [workspace / ".claude/settings.json", workspace / ".claude/settings.local.json"]
    return files


def is_on(switch: str, variables: Mapping[str, str]) -> bool:
    return variables.get(switch, "").strip().lower() in ("1", "true", "yes", "on")


def _home(environment: Mapping[str, str]) -> Path:
    return Path(environment.get("HOME") or Path.home())
