"""What the audit sees of one repository at one moment."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from leopold_driver.gate.lock.repositories import Repository
from leopold_driver.git import git, split_paths

Stamp = frozenset[tuple[str, int, int, int]]

_STAMPED = ("HEAD", "index", "config", "config.worktree", "packed-refs", "refs", "reftable")
_STAMPED_LOGS = ("logs/HEAD", "logs/refs/stash")
_HEAD_LOG = ("log", "-g", "-50", "--no-show-signature", "--date=raw", "--format=%gd %H %gs", "HEAD", "--")


@dataclass(frozen=True)
class Reading:
    # Each is empty if there is none: on a detached HEAD, and before the first commit.
    branch: str
    commit: str
    # The latest entries of HEAD's reflog, newest first.
    head_log: tuple[str, ...]
    refs: Mapping[str, str]
    stash: tuple[str, ...]
    # Entries and their flags, without the stat data that any `git status` may refresh.
    index: bytes = field(repr=False)
    config: tuple[str, ...] = field(repr=False)
    # The `.git` file of a linked worktree or a submodule.
    pointer: Mapping[str, tuple[int, bytes]] = field(repr=False)
    hooks: Mapping[str, tuple[int, bytes]] = field(repr=False)

    def logged_since(self, earlier: "Reading") -> bool:
        """Whether HEAD's reflog has a new entry. Two in one second can read the same, so they are counted."""
        return any(self.head_log.count(entry) > earlier.head_log.count(entry) for entry in self.head_log[:1])


def stamp(repository: Repository, also: Iterable[str] = ()) -> Stamp:
    """Cheap, and different whenever a reading, or one of the git folder's entries in `also`, could be."""
    folders = {repository.git_dir, repository.common_dir}
    places = [folder / name for folder in folders for name in (*_STAMPED, *_STAMPED_LOGS, *also)]
    return frozenset(
        (path, status.st_ino, status.st_size, status.st_ctime_ns)
        for path, status in _files(*places, *repository.hook_folders, *_pointer(repository))
    )


def read(repository: Repository) -> Reading:
    # If its `.git` is gone, git must not answer for a repository further up.
    env = {"GIT_CEILING_DIRECTORIES": str(repository.root.parent)}

    def ask(*arguments: str) -> bytes:
        return git(*arguments, cwd=repository.root, env=env, ok=(0, 1))

    def lines(*arguments: str) -> tuple[str, ...]:
        return tuple(os.fsdecode(ask(*arguments)).split("\n")[:-1])

    refs = dict(
        line.partition(" ")[::2] for line in lines("for-each-ref", "--format=%(refname) %(objectname)")
    )
    branch = "".join(lines("symbolic-ref", "--quiet", "HEAD"))
    commit = refs.get(branch, "") if branch else "".join(lines("rev-parse", "--quiet", "--verify", "HEAD"))
    scoped = split_paths(ask("config", "-z", "--list", "--show-scope", "--no-includes"))
    settings = zip(scoped[::2], scoped[1::2], strict=True)
    return Reading(
        branch=branch,
        commit=commit,
        head_log=lines(*_HEAD_LOG) if commit else (),
        refs=refs,
        stash=lines("rev-list", "-g", "refs/stash", "--") if "refs/stash" in refs else (),
        index=ask("ls-files", "-z", "--stage", "-v"),
        config=tuple(setting for scope, setting in settings if scope in ("local", "worktree")),
        pointer=_contents(*_pointer(repository)),
        hooks=_contents(*repository.hook_folders),
    )


def _pointer(repository: Repository) -> list[Path]:
    path = repository.root / ".git"
    return [path] if path.is_file() else []


def _contents(*places: Path) -> dict[str, tuple[int, bytes]]:
    return {
        path: (status.st_mode, Path(path).read_bytes() if os.access(path, os.R_OK) else b"")
        for path, status in _files(*places)
    }


def _files(*places: Path) -> Iterator[tuple[str, os.stat_result]]:
    for place in places:
        below = [os.path.join(folder, name) for folder, _, names in os.walk(place) for name in names]
        for path in [str(place)] if os.path.isfile(place) else below:
            with suppress(FileNotFoundError, NotADirectoryError):
                yield path, os.stat(path)
