"""What Claude Code keeps by a project's path, carried over to a copy. The owner's files are only read."""

import json
import os
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from leopold_driver.claude_home import claude_config_file, claude_folder
from leopold_driver.driver.workspace.copy.above import (
    INSTRUCTIONS,
    RULES,
    SERVERS,
    context_paths,
)
from leopold_driver.driver.workspace.copy.claude_imports import outside_imports
from leopold_driver.files import replace_file
from leopold_driver.git import git

_APPROVALS = ("enableAllProjectMcpServers", "enabledMcpjsonServers", "disabledMcpjsonServers")
_LOCAL_SETTINGS = ".claude/settings.local.json"
# Claude Code cuts a longer name of a project's folder here, and adds a hash.
_LONGEST_NAME = 200


@dataclass(frozen=True)
class ProjectOptions:
    """The values for the fields of the same names in `SessionOptions`."""

    mcp_config: Path | None
    settings: Mapping[str, Any]


def project_options(checkout_workspace: Path, copy_workspace: Path, folder: Path) -> ProjectOptions:
    """What a session at `copy_workspace` needs to have what one at `checkout_workspace` has.

    The copy's root must come from `make_room`, whose stand-in above it may gain a rule. For a mounted copy,
    give the checkout's workspace twice. The MCP servers, which may hold secrets, go to a file in `folder`.
    """
    workspace, copy_workspace = checkout_workspace.resolve(), copy_workspace.resolve()
    root, project = _roots(workspace)
    copy_root = Path(os.path.normpath(copy_workspace / os.path.relpath(root, workspace)))
    if copy_root == project:
        return ProjectOptions(None, {})
    entry = _table(_table(_read(claude_config_file()), "projects"), str(project))
    turned_off = _names(entry, "disabledMcpServers")

    settings: dict[str, Any] = {}
    _add(settings, {name: entry.get(name) for name in _APPROVALS})
    _add(settings, {"deniedMcpServers": [{"serverName": name} for name in turned_off]})
    _add(settings, {"autoMemoryDirectory": _memory_folder(workspace, project)})
    _add(settings, _against_strays(workspace, copy_root))
    if project != root:
        _add(settings, _main_worktrees_settings(project))
    if copy_root != root and entry.get("hasClaudeMdExternalIncludesApproved") is True:
        _write_rule(copy_root.parent, outside_imports(workspace, root))

    servers = _table(entry, "mcpServers")
    moved = {
        name: _in_copy(_table(servers, name), [root, project], copy_root)
        for name in servers
        if name not in turned_off
    }
    if not moved:
        return ProjectOptions(None, settings)
    folder.mkdir(parents=True, exist_ok=True)
    mcp_config = folder / "mcp-servers.json"
    replace_file(mcp_config, json.dumps({"mcpServers": moved}).encode(), mode=0o600)
    return ProjectOptions(mcp_config, settings)


def _roots(workspace: Path) -> tuple[Path, Path]:
    """The checkout's root, and the path that Claude Code knows the project by: that of the main worktree."""
    asked = ("--show-toplevel", "--git-dir", "--git-common-dir")
    answer = git("rev-parse", "--path-format=absolute", *asked, cwd=workspace, ok=(0, 128))
    if not answer:
        return workspace, workspace
    root, own, common = map(Path, os.fsdecode(answer).splitlines())
    if own == common:
        return root, root
    if common.name == ".git":
        return root, common.parent
    return root, common


def _memory_folder(workspace: Path, project: Path) -> str | None:
    """The project's auto memory, unless a setting of the owner's already says where that is."""
    files = [claude_folder().resolve() / "settings.json", workspace / ".claude/settings.json"]
    files += [workspace / _LOCAL_SETTINGS, project / _LOCAL_SETTINGS]
    if any("autoMemoryDirectory" in _read(path) for path in files):
        return None
    # Claude Code puts a dash for each UTF-16 unit, and an emoji has two.
    name = re.sub("[\U00010000-\U0010ffff]", "--", str(project))
    name = re.sub("[^a-zA-Z0-9]", "-", name)
    if len(name) <= _LONGEST_NAME:
        # Even if it is not there yet: its path is in the system prompt, which copies must share to be cached.
        return str(claude_folder().resolve() / "projects" / name / "memory")
    found = list(claude_folder().resolve().glob(f"projects/{name[:_LONGEST_NAME]}-*/memory"))
    return str(found[0]) if len(found) == 1 else None


def _against_strays(workspace: Path, copy_root: Path) -> dict[str, Any]:
    """Settings that hide what lies above the state folder and not above the checkout."""
    names = (*INSTRUCTIONS, SERVERS)
    own = {
        path.resolve() for parent in (workspace, *workspace.parents) for path in context_paths(parent, names)
    }
    above_copy = [path for parent in copy_root.parents for path in context_paths(parent, names)]
    strays = [path for path in above_copy if path.resolve() not in own]
    own_servers = {name for path in own for name in _table(_read(path), "mcpServers")}
    stray_servers = {name for path in strays for name in _table(_read(path), "mcpServers")}
    return {
        "claudeMdExcludes": [str(path) for path in strays if path.name != SERVERS],
        "disabledMcpjsonServers": sorted(stray_servers - own_servers),
    }


def _main_worktrees_settings(project: Path) -> dict[str, Any]:
    """A linked worktree gets the main one's local settings. These parts of them may go on a command line."""
    local = _read(project / _LOCAL_SETTINGS)
    settings = {name: local.get(name) for name in (*_APPROVALS, "enabledPlugins", "autoMemoryDirectory")}
    # The headers of a hook that calls a server may hold a token.
    if '"headers":' not in json.dumps(local.get("hooks")):
        settings["hooks"] = local.get("hooks")
    denied = _names(_table(local, "permissions"), "deny")
    if denied:
        settings["permissions"] = {"deny": denied}
    return settings


def _write_rule(stand_in: Path, text: str) -> None:
    if text:
        (stand_in / RULES).mkdir(parents=True, exist_ok=True)
        replace_file(stand_in / RULES / "leopold-imports.md", text.encode(), mode=0o600)


def _in_copy(server: dict[str, Any], checkouts: list[Path], copy_root: Path) -> dict[str, Any]:
    """The server, with each path in one of `checkouts` turned into the copy's."""
    longest_first = sorted(map(str, checkouts), key=len, reverse=True)
    pattern = re.compile(rf"(?<![\w.-])(?:{'|'.join(map(re.escape, longest_first))})(?![\w.@+-])")

    def copys_path(found: re.Match[str]) -> str:
        # After a space it is a word of a shell command, and the copy's path may have spaces of its own.
        if found.string[: found.start()].endswith(" "):
            return shlex.quote(str(copy_root))
        return str(copy_root)

    def move(value: Any) -> Any:
        return pattern.sub(copys_path, value) if isinstance(value, str) else value

    moved = dict(server)
    if isinstance(server.get("args"), list):
        moved["args"] = list(map(move, server["args"]))
    if "env" in server:
        moved["env"] = {name: move(value) for name, value in _table(server, "env").items()}
    # A program in a folder that was not copied, such as a build's, still runs from the checkout.
    if isinstance(server.get("command"), str) and os.path.exists(move(server["command"])):
        moved["command"] = move(server["command"])
    return moved


def _add(settings: dict[str, Any], more: Mapping[str, Any]) -> None:
    """Lists are joined, as Claude Code joins those of its settings files. An empty value adds nothing."""
    for name, value in more.items():
        if isinstance(value, list) and isinstance(settings.get(name), list):
            settings[name] = settings[name] + value
        elif value:
            settings[name] = value


def _read(path: Path) -> dict[str, Any]:
    """Empty if the file is missing or damaged, which is for Claude Code to report."""
    try:
        document = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}
    return document if isinstance(document, dict) else {}


def _table(document: Mapping[str, Any], name: str) -> dict[str, Any]:
    value = document.get(name)
    return value if isinstance(value, dict) else {}


def _names(document: Mapping[str, Any], name: str) -> list[str]:
    value = document.get(name)
    return value if isinstance(value, list) else []
