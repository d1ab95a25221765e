"""What a tool call would run, read and change."""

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
        return Effects(
            read=set(readings(str(fields.get("file_path") or fields.get("path") or "."), workspace))
        )
    if tool in FILE_TOOLS:
        paths = readings(str(fields.get(FILE_TOOLS[tool], "")), workspace)
        return Effects(changed={(path, Change.WRITE) for path in paths})
    return Effects()
