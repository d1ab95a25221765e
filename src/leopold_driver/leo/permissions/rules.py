"""The entries of `allowed_tools` and `disallowed_tools`, in Claude Code's syntax."""

import os
import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any
from urllib.parse import urlsplit

from leopold_driver.gate.rules.tools import FILE_TOOLS, SHELL_TOOLS
from leopold_driver.leo.config.tool_rules import split_rule
from leopold_driver.session.options import OWN_SERVER, OwnTool

READERS = ("Read", "Grep", "Glob")
_FAMILIES = {"Read": READERS, "Edit": tuple(FILE_TOOLS), "Bash": tuple(SHELL_TOOLS), "Task": ("Agent",)}
_NAMING_FIELDS = {"Agent": "subagent_type", "Skill": "skill", "WebSearch": "query"}
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


@dataclass(frozen=True)
class Rule:
    text: str
    tool: str
    # What is in the brackets, if that narrows the rule.
    detail: str | None

    @property
    def is_for_servers(self) -> bool:
        return self.tool.lower().startswith("mcp__") or "*" in self.tool

    def names(self, tool: str) -> bool:
        name, pattern = tool.lower(), self.tool.lower()
        whole_server = pattern.startswith("mcp__") and fnmatchcase(name, f"{pattern}__*")
        return whole_server or fnmatchcase(name, pattern) or tool in _FAMILIES.get(self.tool, ())

    def covers_command(self, words: Sequence[str]) -> bool:
        """`git log:*` and `git log *` cover `git log` with any further words, but not `git logs`."""
        stem, open_ended = re.subn(r"[: ]\*$", "", self.detail or "*")
        pattern = ".*".join(map(re.escape, " ".join(shlex.split(stem)).split("*")))
        return bool(re.fullmatch(pattern + "(?: .*)?" * open_ended, " ".join(words), re.DOTALL))

    def glob(self, workspace: str) -> str:
        """`//a` is from the root, `~/a` from home, `/a` and `a/b` from the workspace, `a` at any depth."""
        pattern = (self.detail or "//**").removesuffix("/")
        if pattern.startswith(("//", "~")):
            return os.path.expanduser(pattern.removeprefix("/"))
        return os.path.normpath(f"{workspace}/{'' if '/' in pattern else '**/'}{pattern}")

    def covers_path(self, real: str, workspace: str) -> bool:
        pattern = self.glob(workspace)
        fixed = re.split(r"/[^/]*[*?]", pattern)[0]
        pattern = os.path.realpath(fixed or "/").rstrip("/") + pattern[len(fixed) :].removesuffix("/**")
        pieces = (_WILDCARDS.get(piece, re.escape(piece)) for piece in re.split(r"(\*\*/?|[*?])", pattern))
        return bool(re.fullmatch("".join(pieces) + "(?:/.*)?", real, re.DOTALL))

    def covers_fields(self, tool: str, fields: Mapping[str, Any]) -> bool:
        """For a tool that takes neither a command nor a path."""
        if self.detail is None:
            return True
        if tool == "WebFetch":
            host = (urlsplit(str(fields.get("url", ""))).hostname or "").rstrip(".")
            return fnmatchcase(host, self.detail.removeprefix("domain:").lower())
        name = str(fields.get(_NAMING_FIELDS.get(tool, ""), ""))
        return fnmatchcase(name, re.sub(r"[: ]\*$", "*", self.detail))


def rule_for(tool: str, fields: Mapping[str, Any]) -> str:
    """The narrowest rule for a call that takes neither a command nor a path."""
    name = str(fields.get(_NAMING_FIELDS.get(tool, ""), ""))
    return f"{tool}({name})" if re.fullmatch(r"[\w:./-]+", name) else tool


def parse_rules(entries: Iterable[str]) -> list[Rule]:
    rules = []
    for entry in entries:
        tool, detail = split_rule(entry)
        rules.append(Rule(entry, tool, detail.strip() if detail and detail != "*" else None))
    return rules


def tool_prefix(server: str) -> str:
    """What Claude Code names a server's tools after."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", server)


def not_disallowed(tools: Sequence[OwnTool], disallowed: Sequence[str]) -> list[OwnTool]:
    """Leo's own tools get no ruling, so those that are forbidden are not offered.

    A short name counts too. `mcp__*` does not, since it is meant for the owner's servers.
    """
    rules = parse_rules(disallowed)
    short_names = {rule.tool.lower() for rule in rules}
    closed = [rule for rule in rules if rule.tool.lower().startswith(f"mcp__{OWN_SERVER}")]
    left = (tool for tool in tools if tool.name not in short_names)
    return [tool for tool in left if not any(rule.names(tool.full_name) for rule in closed)]
