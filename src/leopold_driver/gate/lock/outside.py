"""What the kernel layer makes of the machine outside the project: read-only, but for what tools need."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from leopold_driver.claude_home import claude_folder
from leopold_driver.gate.credentials import Credentials
from leopold_driver.gate.lock.kernel import Mount, is_within
from leopold_driver.gate.lock.ssh import files_without_keys
from leopold_driver.gate.lock.tool_folders import make_folders, tool_folders

# These would run in the owner's own shell, so they stay read-only inside a folder that is not.
_START_UP = """
    .profile .bashrc .bash_profile .bash_login .bash_logout .zshenv .zprofile .zshrc .zlogin .config/fish
    .gitconfig .local/bin .cargo/env .cargo/config.toml .nvm/nvm.sh
"""
_CLAUDE_SETTINGS = "settings.json settings.local.json CLAUDE.md hooks agents commands skills rules"
# In Claude Code's folder, and written by the shells and hooks that it starts.
_CLAUDE_SCRATCH = "shell-snapshots session-env plugins/data"


@dataclass(frozen=True)
class Outside:
    """The methods take the mounts of the project and its lock, which nothing here can undo."""

    _commands: tuple[Mount, ...] = ()
    _claude: tuple[Mount, ...] = ()
    # Where Claude Code may do more than its commands.
    _claudes_places: tuple[Path, ...] = ()

    @classmethod
    def prepare(cls, root: Path, writable: Iterable[Path], credentials: Credentials) -> Self:
        """It makes the folders that could not be made from behind the layer."""
        home = Path.home().resolve()
        claude = claude_folder().resolve()
        scratch = _named(claude, _CLAUDE_SCRATCH)
        wished = [path for path in map(_real, writable) if not path.is_relative_to(root)]
        make_folders([claude, *scratch, *(path for path in wished if not path.suffix)])
        tools = _writable([*tool_folders(home), *scratch])
        guarded = _read_only([*_named(home, _START_UP), *_named(claude, _CLAUDE_SETTINGS)])
        machine = _read_only([Path("/")])

        def finish(mounts: list[Mount], hidden: Sequence[Path]) -> tuple[Mount, ...]:
            mounts = [*machine, *mounts, *guarded, *_writable(wished)]
            kept = [mount for mount in mounts if not is_within(mount.target, [root, *hidden])]
            shown = [path for path in files_without_keys(home) if is_within(path.parent, hidden)]
            return (*kept, *_read_only(shown), *(Mount(path, path, hidden=True) for path in hidden))

        login = credentials.login_files
        for_commands = finish([*tools, *_read_only([home, claude])], [*credentials.files, *login])
        # Claude Code replaces ~/.claude.json from beside it, and takes locks there. So the home folder
        # itself is open to it, and what that holds is closed entry by entry.
        others = [path for path in _entries(home) if not is_within(path, wished)]
        for_claude = finish(
            [*_read_only(others), *tools, *_writable([home, claude])],
            [path for path in credentials.files if not is_within(path, login)],
        )
        refreshed = _writable(path for path in login if not path.is_relative_to(root))
        return cls(for_commands, (*for_claude, *refreshed), (home, claude, *login))

    def for_commands(self, project: Sequence[Mount]) -> list[Mount]:
        return _around(project, self._commands)

    def for_claude(self, project: Sequence[Mount]) -> list[Mount]:
        return _around(project, self._claude)

    def taken_back(self, for_commands: Iterable[Mount]) -> list[Mount]:
        """What turns Claude Code's view into a command's, from inside it."""
        differing = [mount for mount in for_commands if is_within(mount.target, self._claudes_places)]
        return [replace(mount, source=mount.target) for mount in differing]


def _around(project: Sequence[Mount], outside: Iterable[Mount]) -> list[Mount]:
    taken = [mount.target for mount in project]
    free = [mount for mount in outside if not mount.hidden and not is_within(mount.target, taken)]
    hidden = [mount for mount in outside if mount.hidden and _is_there(mount.target, project)]
    return [*free, *project, *hidden]


def _is_there(path: Path, project: Sequence[Mount]) -> bool:
    """To hide what is absent would leave an empty file in its place."""
    covering = [mount for mount in project if path.is_relative_to(mount.target)]
    if covering:
        nearest = max(covering, key=lambda mount: len(mount.target.parts))
        path = nearest.source / path.relative_to(nearest.target)
    return os.path.exists(path)


def _entries(home: Path) -> list[Path]:
    """Without Claude Code's own, and without links, which lead to places that have their own rule."""
    if not os.access(home, os.R_OK):
        return []
    own = (".claude.json", ".claude.lock")
    return [path for path in home.iterdir() if not path.is_symlink() and not path.name.startswith(own)]


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _named(folder: Path, names: str) -> list[Path]:
    return [_real(folder / name) for name in names.split()]


def _read_only(paths: Iterable[Path]) -> list[Mount]:
    return [Mount(path, path) for path in paths]


def _writable(paths: Iterable[Path]) -> list[Mount]:
    return [Mount(path, path, writable=True) for path in paths]
