"""config/mcp-servers.json, in Claude Code's own format."""

import json
import re
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from leopold_driver.errors import UsageError
from leopold_driver.files import replace_file
from leopold_driver.leo.permissions.places import MCP_CONFIG

Server = Mapping[str, Any]

EMPTY = '{\n  "mcpServers": {}\n}\n'


def servers_file(workspace: Path) -> Path:
    return workspace / MCP_CONFIG


def read_servers(path: Path) -> dict[str, Server]:
    return dict(_document(path).get("mcpServers", {}))


def add_servers(path: Path, servers: Mapping[str, Server]) -> None:
    """A name that is taken keeps its server. The file often holds keys, so only its owner may read it."""
    document = _document(path)
    present = document.setdefault("mcpServers", {})
    if new := {name: server for name, server in servers.items() if name not in present}:
        present.update(new)
        replace_file(path, (json.dumps(document, indent=2, ensure_ascii=False) + "\n").encode(), mode=0o600)


def claude_codes_servers() -> dict[str, Server]:
    """Those that the user added to Claude Code for all projects."""
    try:
        return read_servers(Path.home() / ".claude.json")
    except (UsageError, OSError):
        return {}


def parse_server(text: str, known: Mapping[str, Server]) -> tuple[str, Server]:
    """`NAME=COMMAND`, `NAME=URL`, or the name of a known server."""
    name, _, target = (part.strip() for part in text.partition("="))
    if not target and name in known:
        return name, known[name]
    advice = "Give an MCP server as NAME=COMMAND or NAME=URL, such as `notes=npx notes-server`."
    if not re.fullmatch(r"[A-Za-z0-9_-]+", name):
        raise UsageError(advice)
    if not target:
        raise UsageError(
            f"Claude Code has no server of that name; it has {', '.join(known) or 'none'}. {advice}"
        )
    if re.match("https?://", target):
        return name, {"type": "sse" if target.rstrip("/").endswith("/sse") else "http", "url": target}
    try:
        words = shlex.split(target)
    except ValueError:
        raise UsageError(f'The command of the MCP server "{name}" has an unclosed quote.') from None
    env = {}
    while len(words) > 1 and (variable := re.fullmatch(r"(\w+)=(.*)", words[0])):
        env[variable[1]] = variable[2]
        del words[0]
    # No shell stands between Claude Code and the server to expand these.
    command, *args = (str(Path.home() / word[2:]) if word.startswith("~/") else word for word in words)
    return name, {"command": command, "args": args} | ({"env": env} if env else {})


def _document(path: Path) -> dict[str, Any]:
    if not path.exists() or not (content := path.read_bytes()).strip():
        return {}
    try:
        document = json.loads(content)
    except ValueError as error:
        raise UsageError(f"{path} is not JSON: {error}.") from None
    servers = document.get("mcpServers", {}) if isinstance(document, dict) else None
    if not isinstance(servers, dict) or not all(isinstance(server, dict) for server in servers.values()):
        raise UsageError(f'{path} should have the form {{"mcpServers": {{"NAME": {{...}}}}}}.')
    return dict(document)
