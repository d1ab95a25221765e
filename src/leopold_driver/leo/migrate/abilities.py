"""The agent's model, its limits on tools, and its MCP servers."""

import json
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any

from leopold_driver.leo.migrate.loose import Json, is_off, items, section, word, words
from leopold_driver.leo.migrate.settings import VARIABLE
from leopold_driver.leo.migrate.source import Source
from leopold_driver.leo.migrate.steps import IMPORTED_BEFORE, Step, Unfit, imported, skipped
from leopold_driver.leo.migrate.target import Target

# What Leo may use by default, by OpenClaw's name and group for it.
_TOOLS = {
    ("read", "group:fs"): ("Read", "Grep", "Glob"),
    ("write", "group:fs"): ("Write",),
    ("edit", "group:fs"): ("Edit", "NotebookEdit"),
    ("web_search", "group:web"): ("WebSearch",),
    ("web_fetch", "group:web"): ("WebFetch",),
}


def model_of(given: Any, settings: Json) -> tuple[str | None, list[str]]:
    """The Claude model to use, if any, and how that differs from the one that was named."""
    name = word(given, "primary") or word(given)
    known = section(settings, "agents", "defaults", "models")
    name = next((full for full in known if name and word(known, full, "alias") == name), name)
    if not name:
        return None, []
    if same := re.fullmatch(r"(?:anthropic/|claude-cli/)?(claude-[\w-]+|opus|sonnet|haiku)", name.lower()):
        return same[1], []
    if family := re.search("opus|sonnet|haiku", name.lower()):
        return family[0], [f"{family[0]} on your Claude login stands in for {name}"]
    return None, [f"{name} is not a Claude model, so the default one runs, on your Claude login"]


def withheld(source: Source, job_allows: list[str] | None = None) -> list[str]:
    """The tools that Leo would allow and OpenClaw did not."""
    policies = [section(source.settings, "tools"), section(source.entry, "tools")]
    allowances = [] if job_allows is None else [job_allows]
    for policy in policies:
        if words(policy, "allow") or word(policy, "profile") in ("minimal", "messaging"):
            allowances.append(words(policy, "allow") + words(policy, "alsoAllow"))
    denials = [rule for policy in policies for rule in words(policy, "deny")]
    servers = {(f"{name}__*", "bundle-mcp"): (f"mcp__{_tool_prefix(name)}",) for name in source.servers}

    def covers(rules: list[str], names: tuple[str, ...]) -> bool:
        return any(fnmatchcase(name.lower(), rule.lower()) for rule in rules for name in names)

    return [
        tool
        for names, tools in (_TOOLS | servers).items()
        if covers(denials, names) or not all(covers(rules, names) for rules in allowances)
        for tool in tools
    ]


def server_steps(source: Source, target: Target) -> Iterator[Step]:
    for name, given in source.servers.items():
        subject, mark = f"MCP server {name}", f"server:{name}"
        try:
            if mark in target.done:
                raise Unfit(IMPORTED_BEFORE)
            if name in target.servers:
                raise Unfit("Leo has a server of that name")
            if isinstance(given, Unfit):
                raise given
            server, differences = _server(given)
            if re.search("[\ud800-\udfff]", json.dumps({name: server}, ensure_ascii=False)):
                raise Unfit("its settings are not UTF-8 text")
        except Unfit as why:
            yield skipped(subject, str(why))
        else:
            result = "in config/mcp-servers.json, for every task and chat"
            yield imported(subject, result, differences, marks=(mark,), servers={name: server})


def _tool_prefix(server: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "_", server)


def _server(given: Json) -> tuple[Json, list[str]]:
    if is_off(given) or given.get("disabled") is True:
        raise Unfit("it is turned off in OpenClaw")
    if given.get("toolFilter"):
        raise Unfit("OpenClaw hid some of its tools, and Leo would offer them all")
    server: dict[str, Any]
    if command := word(given, "command"):
        server = {"command": command, "args": list(map(str, items(given, "args"))), "env": given["env"]}
    elif url := word(given, "url"):
        kind = word(given, "transport") or word(given, "type")
        is_sse = kind == "sse" or (not kind and url.partition("?")[0].rstrip("/").endswith("/sse"))
        server = {"type": "sse" if is_sse else "http", "url": url, "headers": given["headers"]}
    else:
        raise Unfit("it has neither a command nor a url")
    differences = []
    if unset := dict.fromkeys(name for _, name in VARIABLE.findall(str(server))):
        differences.append(f"it needs {', '.join(unset)}: add that to state/env")
    if word(given, "cwd") or word(given, "workingDirectory"):
        differences.append("it starts in Leo's workspace, not in its own folder")
    if given.get("auth") or given.get("oauth"):
        differences.append("its sign-in is not carried over")
    return {key: value for key, value in server.items() if value}, differences
