"""The syntax of an entry in `allowed_tools` or `disallowed_tools`."""

import re
import shlex

from leopold_driver.leo.config.errors import ConfigError, quoted

_RULE = re.compile(r"([\w*.-]+)(?:\((.*)\))?", re.DOTALL)
# Not taken from the gate's tables, since importing those would slow every idle tick.
_TOOLS = (
    *("Read", "Grep", "Glob", "Write", "Edit", "MultiEdit", "NotebookEdit", "Bash", "Monitor"),
    *("WebFetch", "WebSearch", "Agent", "Task", "Skill", "AskUserQuestion"),
)
_SPELT = {name.lower(): name for name in _TOOLS}


def split_rule(text: str) -> tuple[str, str | None]:
    """The tool, as Claude Code spells it, and what is in the brackets."""
    found = _RULE.fullmatch(text.strip())
    if not found:
        raise ConfigError(
            f"{quoted(text)} is not a rule such as Bash or Bash(git log:*); put commas between rules"
        )
    tool = _SPELT.get(found[1].lower(), found[1])
    try:
        if tool == "Bash":
            shlex.split(found[2] or "")
    except ValueError:
        raise ConfigError(f"{quoted(text)} has an unclosed quote") from None
    return tool, found[2]


def tool_rule(text: str) -> str:
    if text.count("(") != text.count(")"):
        raise ConfigError(f"{quoted(text)} has an open bracket; put a rule that holds a comma in quotes")
    tool, detail = split_rule(text)
    return tool if detail is None else f"{tool}({detail})"
