"""The files that hold the bot token, and those that decide what the agent may do."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from leopold_driver.gate.places import entry_path, within
from leopold_driver.leo.config.values import Config, Settings
from leopold_driver.leo.redaction import secret_of

MCP_CONFIG = "config/mcp-servers.json"
_SEARCHED_BYTES = 1 << 20
# At any depth, since any folder may become a task's workspace. A CLAUDE.md can import any file.
_CLAUDE_CODES = re.compile(r"/(\.claude|\.claude\.json|\.mcp\.json|(claude|agents)(\.local)?\.md)(/|$)")
_ENVIRONMENT = re.compile(r"/proc/.+/environ")


def readings(path: str, folder: str) -> list[str]:
    """Claude Code folds `..` away before the system follows symlinks; other programs do not."""
    given = os.path.join(folder, os.path.expanduser(path.strip()))
    return list(dict.fromkeys((os.path.normpath(given), given)))


class Secrets:
    """A file is known by its content, so a link to it or a copy of it is known too."""

    def __init__(self, config: Config) -> None:
        self._secret = secret_of(config).encode() or _unused_token(config)
        self._env_file = os.path.realpath(config.env_file)
        known = dict.fromkeys((os.path.realpath(config.path), self._env_file))
        self.files = [path for path in known if self.holds(path)]

    def holds(self, path: str) -> bool:
        real = os.path.realpath(path)
        if real.casefold() == self._env_file.casefold() or _ENVIRONMENT.fullmatch(real):
            return True
        if not (self._secret and os.path.isfile(real)) or real.startswith(("/proc/", "/sys/")):
            return False
        try:
            with open(real, "rb") as file:
                return self._secret in file.read(_SEARCHED_BYTES)
        except OSError:
            return False

    def below(self, folder: str) -> Iterator[str]:
        real = os.path.realpath(folder).casefold()
        return (path for path in self.files if within(path.casefold(), real) and os.path.exists(path))


class Controls:
    """What an agent could change to be allowed more the next time."""

    def __init__(self, config: Config, settings: Settings, memory: Path, claude: Path) -> None:
        tasks = config.tasks.values()
        workspaces = {config.workspace, *(task.workspace for task in tasks)}
        paths = [config.path, config.state, config.agent_file, claude]
        paths += (folder / name for folder in workspaces for name in (MCP_CONFIG, ".claude", ".mcp.json"))
        # Commands that are run in a workspace would take a leo.yaml there for the real one.
        paths += (folder / "leo.yaml" for folder in workspaces)
        paths += (t.prompt_file for t in tasks if t.prompt_file and _may_do_more(t.settings, settings))
        self._paths = {form for path in paths for form in _forms(str(path))}
        self._memory = _forms(str(memory))

    def include(self, path: str, *, below: bool = False) -> bool:
        """With `below`, a folder that holds one counts too."""
        return any(self._include(form, below) for form in _forms(path))

    def _include(self, form: str, below: bool) -> bool:
        if any(within(form, memory) for memory in self._memory):
            return False
        return bool(_CLAUDE_CODES.search(form)) or any(
            within(form, kept) or (below and within(kept, form)) for kept in self._paths
        )


def _unused_token(config: Config) -> bytes:
    """A token that is in leo.yaml while Telegram is off for want of a chat."""
    found = re.search(rb"bot_token:[\s\"']*\d+:([\w-]+)", config.path.read_bytes())
    return found[1] if found else b""


def _forms(path: str) -> set[str]:
    """Without letter case, since on macOS `LEO.yaml` is `leo.yaml`."""
    return {entry_path(path).casefold(), os.path.realpath(path).casefold()}


def _may_do_more(other: Settings, own: Settings) -> bool:
    return (
        other.permission_mode == "bypassPermissions"
        or not set(other.allowed_tools) <= set(own.allowed_tools)
        or not set(own.disallowed_tools) <= set(other.disallowed_tools)
    )
