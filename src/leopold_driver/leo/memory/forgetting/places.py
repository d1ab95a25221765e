"""The files that a text may be in: those that Leo edits, and those that it only looks in."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from leopold_driver.leo.config.env import claude_of
from leopold_driver.leo.config.values import Config
from leopold_driver.leo.memory.persona import memory_folders
from leopold_driver.leo.memory.watched import INDEX, Watched, entries_below
from leopold_driver.leo.permissions.places import workspaces_of

_LOG = re.compile(r"(.+)\.log(\.[0-9]+)?")
# Other processes keep these open, and would go on writing to a file that had been replaced.
_OPEN_LOGS = ("chat", "tick")
_OTHER_FOLDERS = ("inbox", "reports", "scripts", "tasks", "from-openclaw")
_LONGEST_PROJECT_NAME = 200


def memory_files(config: Config) -> list[Path]:
    """The memory, the chats' notes, USER.md and the daily logs."""
    home, claude = config.workspace, claude_of(config)
    paths = [home / INDEX]
    for workspace in workspaces_of(config):
        paths.append(workspace / "USER.md")
        paths += (folder / INDEX for folder in memory_folders(config.name, workspace, claude).values())
    paths += _below([*Watched.of(config).folders, home / "daily", home / "memory"])
    return _files(paths)


def task_logs(config: Config) -> list[Path]:
    names = {path: _LOG.fullmatch(path.name) for path in config.state.glob("*.log*")}
    return _files(path for path, name in names.items() if name and name[1] not in _OPEN_LOGS)


def saved_prompts(config: Config) -> list[Path]:
    return _files((config.state / "agents").glob("*.json"))


def other_files(config: Config) -> list[Path]:
    """What the owner wrote or sent, what was made for them, and the rest of the state folder."""
    home, agent = config.workspace, config.agent_file
    folders = [config.state, *(home / name for name in _OTHER_FOLDERS)]
    folders += (workspace / "daily" for workspace in workspaces_of(config))
    paths = [config.path, *Watched.of(config).files, *agent.parent.glob(f"{agent.name}.*.bak")]
    database = Path(os.path.realpath(config.database))
    return [path for path in _files([*paths, *home.glob("*.md*"), *_below(folders)]) if path != database]


def claude_files(config: Config) -> list[Path]:
    """Its transcripts of Leo's conversations, and its own auto memory for Leo's workspaces."""
    projects = claude_of(config) / "projects"
    folders: list[Path] = []
    for workspace in workspaces_of(config):
        # Claude Code puts a dash for each UTF-16 unit, and an emoji has two.
        name = re.sub("[\U00010000-\U0010ffff]", "--", os.path.realpath(workspace))
        name = re.sub("[^a-zA-Z0-9]", "-", name)
        if len(name) > _LONGEST_PROJECT_NAME:
            name = f"{name[:_LONGEST_PROJECT_NAME]}-*"
        folders += projects.glob(name)
    return _files(_below(folders))


def _below(folders: Iterable[Path]) -> list[Path]:
    return [entry for folder in folders for entry in entries_below(folder)]


def _files(paths: Iterable[Path]) -> list[Path]:
    """Each once, by where it really is."""
    return sorted({Path(os.path.realpath(path)) for path in paths if os.path.isfile(path)})
