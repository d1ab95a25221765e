"""Finds the commands and the paths in a tool call."""

import re
import shlex
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from leopold_driver.gate.denial import Denied, Why
from leopold_driver.gate.places import Change, readings
from leopold_driver.gate.rules import tools as rules
from leopold_driver.gate.rules.git import ADVICE
from leopold_driver.gate.shell.names import parts
from leopold_driver.gate.shell.state import Setting
from leopold_driver.gate.shell.walker import judge_script


class Calls:
    def __init__(self, setting: Setting) -> None:
        self._setting = setting

    def waiving(self, *whys: Why) -> "Calls":
        return Calls(replace(self._setting, waived=frozenset(whys)))

    def judge(self, tool: str, fields: Mapping[str, Any]) -> None:
        """Raise `Denied` if the call may not run."""
        if self._setting.hidden:
            self._setting.hidden.judge(tool, fields)
        if tool in rules.SHELL_TOOLS:
            judge_script(_text(fields, rules.SHELL_TOOLS[tool]), self._setting)
        elif tool in rules.FILE_TOOLS:
            self._change(_text(fields, rules.FILE_TOOLS[tool]), Change.WRITE)
        elif tool in rules.REFUSED_TOOLS:
            raise Denied(Why.TOOL, tool, rules.REFUSED_TOOLS[tool])
        elif tool in ("Agent", "Task") and fields.get("isolation") in ("worktree", "remote"):
            raise Denied(Why.TOOL, "An isolated agent", "Start the agent without `isolation`.")
        elif tool.startswith("mcp__"):
            self._mcp(tool, {re.sub(r"[-_]", "", name).lower(): value for name, value in fields.items()})

    def _change(self, path: str, change: Change) -> None:
        places = self._setting.places
        if not _encodable(path):
            raise Denied(Why.UNCLEAR, "which file is meant")
        for reading in readings(path, places.workspace):
            for denial in places.objections(reading, change):
                raise denial

    def _mcp(self, tool: str, fields: Mapping[str, Any]) -> None:
        server, _, name = tool.removeprefix("mcp__").partition("__")
        words = set(parts(name))
        every = words | set(parts(server.lower()))
        commands = [key for key in fields if key in rules.MCP_COMMAND_FIELDS]
        for key in commands:
            self._mcp_command(fields, key, every)
        writes = bool(words & rules.MCP_WRITE_WORDS)
        if not writes and (words & rules.MCP_READ_WORDS or commands or name in rules.MCP_READING_NAMES):
            return
        if (
            every & rules.MCP_GIT_WORDS
            or set(parts(name)[:1]) & rules.MCP_GIT_ACTS
            or (writes and words & rules.MCP_GIT_OBJECTS)
        ):
            raise Denied(Why.GIT, tool, ADVICE[""])
        if words & rules.MCP_PUBLISH_WORDS:
            raise Denied(Why.PUBLISH, tool)
        for key in rules.MCP_PATH_FIELDS.intersection(fields) if writes else ():
            if not ("copy" in words and key in rules.MCP_SOURCE_FIELDS):
                for path in _strings(fields[key]):
                    self._change(path, Change.REMOVE if words & rules.MCP_REMOVE_WORDS else Change.WRITE)

    def _mcp_command(self, fields: Mapping[str, Any], key: str, words: set[str]) -> None:
        value = fields[key]
        scripts = _strings(value)
        if isinstance(value, list) and key != "commands":
            scripts = [shlex.join(scripts)]
        folders = [path for name in rules.MCP_FOLDER_FIELDS for path in _strings(fields.get(name))]
        for script in scripts:
            if "git" in words and not script.startswith("git "):
                script = f"git {script}"
            script += "".join(f" {shlex.quote(argument)}" for argument in _strings(fields.get("args")))
            try:
                judge_script(script, self._setting, *folders[:1])
            except Denied as denial:
                # Elsewhere such a field may hold SQL or JavaScript, which is no fault.
                if denial.why is not Why.UNCLEAR or words & rules.MCP_SHELL_WORDS:
                    raise


def _text(fields: Mapping[str, Any], name: str) -> str:
    value = fields.get(name)
    if not isinstance(value, str):
        raise Denied(Why.UNCLEAR, f"what this call does without text in `{name}`")
    return value


def _encodable(path: str) -> bool:
    return bool(path) and not re.search("[\0\ud800-\udfff]", path)


def _strings(value: object) -> list[str]:
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, str)]
