"""The entries of `allowed_tools` and `disallowed_tools`, in Claude Code's syntax."""

import os
import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any
from urllib.parse import urlsplit

from leopold_driver.errors import UsageError
from leopold_driver.gate.rules.tools import FILE_TOOLS, SHELL_TOOLS

READERS = ("Read", "Grep", "Glob")
_RULE = re.compile(r"([\w*.-]+)(?:\((.*)\))?", re.DOTALL)
_FAMILIES = {"Read": READERS, "Edit": tuple(FILE_TOOLS), "Bash": tuple(SHELL_TOOLS), "Task": ("Agent",)}
_NAMING_FIELDS = {"Agent": "subagent_type", "Skill": "skill", "WebSearch": "query"}
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


@dataclass(frozen=True)
class Rule:
    text: str
    tool: str
    # What is in the brackets, if that narrows the rule.
    detail: str | None

    def names(self, tool: str) -> bool:
        whole_server = self.tool.startswith("mcp__") and fnmatchcase(tool, f"{self.tool}__*")
        return whole_server or fnmatchcase(tool, self.tool) or tool in _FAMILIES.get(self.tool, ())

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


def parse_rules(entries: Iterable[str], setting: str) -> list[Rule]:
    rules = []
    for entry in entries:
        found = _RULE.fullmatch(entry.strip())
        if not found or (found[1] == "Bash" and not _splits(found[2] or "")):
            raise UsageError(f"{setting}: cannot read {entry!r}. A rule looks like Bash or Bash(git log:*).")
        rules.append(Rule(found[0], found[1], None if found[2] in (None, "", "*") else found[2].strip()))
    return rules


def _splits(command: str) -> bool:
    try:
        shlex.split(command)
    except ValueError:
        return False
    return True
