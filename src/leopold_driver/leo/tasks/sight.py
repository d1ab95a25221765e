"""Whether a run could see what it was to watch. If not, its silence means nothing."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from leopold_driver.gate.rules.tools import FILE_TOOLS
from leopold_driver.leo.agent import Agent
from leopold_driver.leo.config.values import Task
from leopold_driver.leo.permissions.rules import READERS, parse_rules
from leopold_driver.session import Denied, Server, ToolCall
from leopold_driver.text import one_line

_DENIED = "denied calls"
_STATES = {
    "failed": "failed to start",
    "needs-auth": "needs a login",
    "pending": "did not start in time",
    "disabled": "is disabled in Claude Code",
}
_KEEPING_NOTES = {"echo", "printf", "mkdir", "touch", "tee", "date"}
_READING_FILES = {"cat", "ls", "grep", "find", "head", "tail"}
_READ_DOCUMENT = "mcp__leopold__read_document"


@dataclass(frozen=True)
class BlindSpot:
    source: str
    why: str


def sources_of(task: Task, agent: Agent, servers: Sequence[Server]) -> list[str]:
    """Claude Code also starts servers that the task has no use for, and those do not count."""
    if task.sources is not None:
        return list(task.sources)
    given = list(agent.servers)
    for entry in agent.definition.get("mcpServers") or ():
        given += list(entry) if isinstance(entry, dict) else [str(entry)]
    allowed = parse_rules(agent.settings.allowed_tools)
    for server in servers:
        if any(f"{rule.tool}__".lower().startswith(f"mcp__{_in_tools(server.name)}__") for rule in allowed):
            given.append(server.name)
    closed = parse_rules(task.settings.disallowed_tools)
    names = dict.fromkeys(given)
    return [name for name in names if not any(rule.names(f"mcp__{_in_tools(name)}__*") for rule in closed)]


def unseen_servers(sources: Iterable[str], servers: Sequence[Server]) -> list[BlindSpot]:
    known = {_in_tools(server.name): server for server in servers}
    spots = []
    for name in sources:
        server = known.get(_in_tools(name).removeprefix("mcp__"))
        if server is None:
            why = f'Claude Code started no MCP server "{name}". Check its config, and the task\'s `sources`.'
            spots.append(BlindSpot(name, why))
        elif server.status != "connected":
            cause = f" ({one_line(server.error, 200)})" if server.error else ""
            state = _STATES.get(server.status, f"is {server.status}")
            why = (
                f'The MCP server "{name}" {state}{cause}. Mend it, or leave it out of the task\'s `sources`.'
            )
            spots.append(BlindSpot(name, why))
    return spots


def unseen_by_denial(calls: Sequence[ToolCall | Denied]) -> list[BlindSpot]:
    """The calls that were to look at something and were denied, unless it was looked at in another way."""
    spots = []
    for index, call in enumerate(calls):
        if not isinstance(call, Denied) or call.tool in FILE_TOOLS or _aim(call) in _KEEPING_NOTES:
            continue
        later = [each for each in calls[index + 1 :] if isinstance(each, ToolCall)]
        if not any(_stands_in(each, call) for each in later):
            aim = one_line(f"{call.tool} {_aim(call)}", 200)
            spots.append(
                BlindSpot(_DENIED, f"It was denied `{aim}`, and then reported nothing. {call.reason}")
            )
    return list(dict.fromkeys(spots))


def _stands_in(call: ToolCall, denied: Denied) -> bool:
    if _aim(denied) in _READING_FILES and call.tool in READERS:
        return True
    if call.tool == _READ_DOCUMENT and _names_file(denied, _aim(call)):
        return True
    return (call.tool, _aim(call)) == (denied.tool, _aim(denied))


def _names_file(denied: Denied, path: str) -> bool:
    """As when it tried pdftotext or unzip first."""
    name = os.path.basename(path)
    return bool(name) and name in str(denied.input.get("command", ""))


def _aim(call: ToolCall | Denied) -> str:
    """A command's program, or another call's path or address."""
    if "command" in call.input:
        script = re.sub(r"^\s*cd\s[^;&\n]*(?:&&|;|\n)", "", str(call.input["command"]))
        return next(iter(script.split()), "")
    return next((str(call.input[field]) for field in ("file_path", "path", "url") if field in call.input), "")


def _in_tools(name: str) -> str:
    return re.sub(r"[^a-z0-9_-]", "_", name.lower())
