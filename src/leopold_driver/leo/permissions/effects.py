"""What a tool call would run, read and change."""

import os
import re
from collections.abc import Mapping
from typing import Any

from leopold_driver.gate.effects import Effects, foresee
from leopold_driver.gate.places import Change, readings
from leopold_driver.gate.rules.tools import FILE_TOOLS, SHELL_TOOLS
from leopold_driver.gate.shell.state import Prefix
from leopold_driver.leo.permissions.rules import READERS

__all__ = ["Effects", "effects_of"]


def effects_of(tool: str, fields: Mapping[str, Any], workspace: str, deny: tuple[Prefix, ...]) -> Effects:
    if tool in SHELL_TOOLS or tool.startswith("mcp__") or tool == "ReadMcpResourceTool":
        return foresee(tool, fields, workspace, deny)
    if tool in READERS:
        return Effects(read=set(readings(_start_of(tool, fields), workspace)))
    if tool in FILE_TOOLS:
        paths = readings(str(fields.get(FILE_TOOLS[tool], "")), workspace)
        return Effects(changed={(path, Change.WRITE) for path in paths})
    return Effects()


def _start_of(tool: str, fields: Mapping[str, Any]) -> str:
    """Glob searches from the fixed part of its pattern, which outranks `path` if it is absolute."""
    path = str(fields.get("file_path" if tool == "Read" else "path") or ".")
    if tool != "Glob":
        return path
    fixed = re.split(r"[*?\[{]", str(fields.get("pattern", "")).strip())[0]
    return os.path.join(path, os.path.expanduser(os.path.dirname(fixed)))
