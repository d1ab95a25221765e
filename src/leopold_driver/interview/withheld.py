"""Keeping the `notify` setting, which often holds a token, from the interviewer."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from leopold_driver.gate import ReadOnly
from leopold_driver.session import Verdict

# Wider than the parser on purpose: a setting that is misspelt or commented out is as secret as a live one.
_KEY = re.compile(
    r"(?<![a-z])(?:notify(?:[_ -]url)?|notification|webhook)[*_`]*[^\S\n]*"
    r"(?:[:=：|](?:\*\*|__)?|(?=https?://))[^\S\n]*",
    re.IGNORECASE,
)
_HARMLESS = re.compile(r"(?:none|off|leo)\s*(?:#[^/]*)?|\s*", re.IGNORECASE)
_NEW_BLOCK = re.compile(r"\s*(?:[-*+]\s|\d+[.)]\s|#|\||<!--|```|\w+:\s)")
STAND_IN = re.compile(r"WITHHELD-\d+")


def withhold(text: str) -> tuple[str, dict[str, str]]:
    """The text with a stand-in for each secret, and what each stands for."""
    shown, position = "", 0
    secrets: dict[str, str] = {}
    while key := _KEY.search(text, position):
        value = _value(text, key.end())
        shown += text[position : key.end()]
        position = key.end() + len(value)
        if not _HARMLESS.fullmatch(value):
            secrets[stand_in := f"WITHHELD-{len(secrets) + 1}"] = value
            value = stand_in
        shown += value
    return shown + text[position:], secrets


def restore(shown: str, secrets: Mapping[str, str]) -> str:
    return STAND_IN.sub(lambda match: secrets.get(match[0], match[0]), shown)


def _value(text: str, start: int) -> str:
    """The rest of the line, with the lines that are wrapped or nested under it."""
    before = text[:start]
    in_comment = before.rfind("<!--") > before.rfind("-->")
    depth = _indent(before.rpartition("\n")[2])
    lines = (text[start:].partition("-->")[0] if in_comment else text[start:]).split("\n")
    end = 1
    for index, line in enumerate(lines[1:], 1):
        if line.strip():
            if _indent(line) <= depth and (index > end or _NEW_BLOCK.match(line)):
                break
            end = index + 1
    return "\n".join(lines[:end]).rstrip()


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


class Interviewing:
    """Reading and asking, but no look into a guardrails file that holds a secret."""

    def __init__(self, workspace: Path, *guardrails: Path) -> None:
        self.workspace = workspace
        self._guardrails = guardrails

    def check(self, tool: str, tool_input: Mapping[str, Any]) -> Verdict:
        if tool == "AskUserQuestion":
            return Verdict(True)
        if any(self._would_show(file, tool, tool_input) and _holds_secret(file) for file in self._guardrails):
            return Verdict(
                False,
                "That could show a GUARDRAILS.md which holds a secret; you have been given what you need "
                "of that file. To search, name a folder that does not hold it, give a glob such as *.py, or "
                "list the matching files and read those.",
            )
        return ReadOnly(self.workspace).check(tool, tool_input)

    def _would_show(self, guardrails: Path, tool: str, tool_input: Mapping[str, Any]) -> bool:
        if not (tool == "Read" or (tool == "Grep" and tool_input.get("output_mode") == "content")):
            return False
        named = str(tool_input.get("file_path" if tool == "Read" else "path") or "").strip()
        target = Path(os.path.normpath(self.workspace / os.path.expanduser(named)))
        if not (target.exists() and guardrails.exists()):
            return False
        real = guardrails.resolve()
        kind = re.fullmatch(r"[\w*/]*(\.\w+)", str(tool_input.get("glob") or ""))
        if target.is_dir() and kind and kind[1].lower() != real.suffix.lower():
            return False
        return any(target.samefile(place) for place in (real, *real.parents))


def _holds_secret(guardrails: Path) -> bool:
    return bool(withhold(guardrails.read_text(encoding="utf-8", errors="replace"))[1])
