"""Where Claude Code keeps its settings, and how it reads them."""

import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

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


def json_in(path: Path) -> dict[str, Any]:
    """Like Claude Code, it reads UTF-16 too, and goes on without a file that it cannot read."""
    try:
        # A pipe would hang.
        content = path.read_bytes() if path.is_file() else b""
        return dict(json.loads(content.decode(json.detect_encoding(content), errors="replace")))
    except (OSError, ValueError, TypeError):
        return {}


def with_variables_of(
    settings: Iterable[Mapping[str, Any]], environment: Mapping[str, str]
) -> dict[str, str]:
    """As Claude Code has them: each file's `env` outranks what came before."""
    variables = dict(environment)
    for one in settings:
        if isinstance(one.get("env"), dict):
            variables |= {name: str(value) for name, value in one["env"].items()}
    return variables


def is_on(switch: str, variables: Mapping[str, str]) -> bool:
    return variables.get(switch, "").strip().lower() in ("1", "true", "yes", "on")


def _home(environment: Mapping[str, str]) -> Path:
    return Path(environment.get("HOME") or Path.home())
