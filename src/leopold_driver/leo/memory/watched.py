"""The files whose history is kept, and keeping them from other users."""

import os
import stat
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from leopold_driver.leo.config.env import claude_of
from leopold_driver.leo.config.values import Config
from leopold_driver.leo.memory.persona import LARGEST_BYTES, memory_folders
from leopold_driver.leo.permissions.places import workspaces_of

INDEX = "MEMORY.md"
_PARTIAL = b"\0too large to keep: "
_HEAD_BYTES = 1 << 16


@dataclass(frozen=True)
class Watched:
    files: frozenset[Path]
    """Read through a link, as the prompt is. They need not exist."""

    folders: frozenset[Path]

    @classmethod
    def of(cls, config: Config) -> "Watched":
        claude = claude_of(config)
        files = [config.agent_file, *(task.prompt_file for task in config.tasks.values() if task.prompt_file)]
        folders = [notes_root(config)]
        for workspace in workspaces_of(config):
            # Every scope, so that an agent file that cannot be read does not stop the history.
            memories = memory_folders(config.name, workspace, claude).values()
            files += (workspace / "USER.md", *(folder / INDEX for folder in memories))
            folders += memories
        real_folders = (Path(os.path.realpath(folder)) for folder in folders)
        return cls(frozenset(map(entry_of, files)), frozenset(real_folders))


def notes_root(config: Config) -> Path:
    """Holds a folder for each chat that is not private."""
    return config.state / "notes"


def entry_of(path: Path) -> Path:
    """One spelling for a file, which stays the same if the file is swapped for a link."""
    return Path(os.path.realpath(path.parent)) / path.name


def is_same_file(one: Path, other: Path) -> bool:
    return os.path.realpath(one) == os.path.realpath(other)


def entries_below(folder: Path) -> list[Path]:
    """Without links, which could lead to any of the owner's files."""
    entries: list[Path] = []
    for parent, folders, files in os.walk(folder):
        entries += (Path(parent, name) for name in (*folders, *files))
    return sorted(entry for entry in entries if not os.path.islink(entry))


def content_of(path: Path) -> bytes | None:
    """None if there is no such file. Of a very large one, only enough to tell when it changes."""
    if not path.is_file():
        return None
    with path.open("rb") as file:
        content = file.read(LARGEST_BYTES + 1)
        status = os.fstat(file.fileno())
    if len(content) <= LARGEST_BYTES:
        return content
    return b"%b%d %d\n%b" % (_PARTIAL, status.st_size, status.st_mtime_ns, content[:_HEAD_BYTES])


def is_partial(content: bytes | None) -> bool:
    return content is not None and content.startswith(_PARTIAL)


def make_private(config: Config) -> None:
    """Leave the watched files, and the database with their history, readable by the owner alone."""
    watched = Watched.of(config)
    below = [entry for folder in watched.folders for entry in entries_below(folder)]
    for path in (config.database, *watched.files, *watched.folders, *below):
        # It may be missing, another user's, or on a file system that has no modes.
        with suppress(OSError):
            mode = path.stat().st_mode
            if mode & 0o077 and (stat.S_ISREG(mode) or stat.S_ISDIR(mode)):
                path.chmod(stat.S_IMODE(mode) & ~0o077)
