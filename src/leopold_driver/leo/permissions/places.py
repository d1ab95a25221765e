"""The files that hold the bot token, and those that decide what the agent may do."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from leopold_driver.gate.places import entry_path, within
from leopold_driver.leo.config.redaction import secret_of
from leopold_driver.leo.config.values import MADE_IN_CHAT, Config, Settings, Task

MCP_CONFIG = "config/mcp-servers.json"
_SEARCHED_BYTES = 1 << 20
_SEARCHED_FILES = 1000
# At any depth, since any folder may become a task's workspace. A CLAUDE.md can import any file.
_CLAUDE_CODES = re.compile(r"/(\.claude|\.claude\.json|\.mcp\.json|(claude|agents)(\.local)?\.md)(/|$)")
_ENVIRONMENT = re.compile(r"/proc/.+/environ")


@dataclass(frozen=True)
class Reach:
    """All that decides what a task, or the chat, may do."""

    settings: Settings
    workspace: Path
    channels: frozenset[str] = frozenset()

    @classmethod
    def of(cls, config: Config, task: Task | None) -> "Reach":
        if task is None:
            return cls(config.defaults, config.workspace)
        settings = task.settings
        if task.name.startswith(MADE_IN_CHAT):
            # It lists only what the owner granted it, which is all that holds where others can read.
            rules = dict.fromkeys((*config.defaults.allowed_tools, *settings.allowed_tools))
            settings = replace(settings, allowed_tools=tuple(rules))
        return cls(settings, task.workspace, frozenset((*task.channels, *task.dev_channels)))

    def exceeds(self, other: "Reach") -> bool:
        own, theirs = os.path.realpath(self.workspace), os.path.realpath(other.workspace)
        return (
            self.settings.permission_mode == "bypassPermissions"
            or not set(self.settings.allowed_tools) <= set(other.settings.allowed_tools)
            or not set(other.settings.disallowed_tools) <= set(self.settings.disallowed_tools)
            or not self.channels <= other.channels
            or not within(own, theirs)
            or (own != theirs and (self.workspace / MCP_CONFIG).exists())
        )


class Secrets:
    """A file is known by its content, so a link to it or a copy of it is known too."""

    def __init__(self, config: Config) -> None:
        self._secret = secret_of(config).encode()
        self.exist = bool(self._secret)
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
        real = os.path.realpath(folder)
        for path in self.files:
            if within(path.casefold(), real.casefold()) and os.path.exists(path):
                yield path
        if self._secret:
            files = (os.path.join(parent, name) for parent, _, names in os.walk(real) for name in names)
            yield from filter(self.holds, islice(files, _SEARCHED_FILES))


class Controls:
    """What an agent could change to be allowed more the next time."""

    def __init__(self, config: Config, reach: Reach, memory: Path, claude: Path) -> None:
        paths = [config.path, config.state, config.agent_file, claude]
        for folder in workspaces_of(config):
            paths += (folder / name for name in (MCP_CONFIG, ".claude", ".mcp.json", "leo.yaml"))
        for task in (None, *config.tasks.values()):
            if (other := Reach.of(config, task)).exceeds(reach):
                paths += (other.workspace / "USER.md", config.workspace / "USER.md")
                paths += [task.prompt_file] if task and task.prompt_file else []
        self._paths = {form for path in paths for form in forms(str(path))}
        self._memory = forms(str(memory))

    def include(self, path: str, *, below: bool = False) -> bool:
        """With `below`, a folder that holds one counts too."""
        return any(self._include(form, below) for form in forms(path))

    def _include(self, form: str, below: bool) -> bool:
        # A command that is run in or below its folder would take it for the real one.
        if form.endswith("/leo.yaml"):
            return True
        for memory in self._memory:
            if within(form, memory):
                return bool(_CLAUDE_CODES.search(form.removeprefix(memory)))
        return bool(_CLAUDE_CODES.search(form)) or any(
            within(form, kept) or (below and within(kept, form)) for kept in self._paths
        )


def workspaces_of(config: Config) -> set[Path]:
    return {config.workspace, *(task.workspace for task in config.tasks.values())}


def forms(path: str) -> set[str]:
    """Without letter case, since on macOS `LEO.yaml` is `leo.yaml`."""
    return {entry_path(path).casefold(), os.path.realpath(path).casefold()}
