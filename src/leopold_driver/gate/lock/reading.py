"""What the audit sees of one repository at one moment."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from leopold_driver.gate.lock.repositories import Repository
from leopold_driver.git import git

Stamp = frozenset[tuple[str, int, int, int]]

_STAMPED = ("HEAD", "index", "config", "config.worktree", "packed-refs", "refs", "reftable")
_STAMPED_LOGS = ("logs/HEAD", "logs/refs/stash")


@dataclass(frozen=True)
class Reading:
    # Each is empty if there is none: on a detached HEAD, and before the first commit.
    branch: str
    commit: str
    head_log_bytes: int
    refs: Mapping[str, str]
    stash: tuple[str, ...]
    # Entries and their flags, without the stat data that any `git status` may refresh.
    index: bytes = field(repr=False)
    config: Mapping[str, tuple[int, bytes]] = field(repr=False)
    hooks: Mapping[str, tuple[int, bytes]] = field(repr=False)


def stamp(repository: Repository) -> Stamp:
    """Cheap, and different whenever a reading could be."""
    folders = {repository.git_dir, repository.common_dir}
    places = [folder / name for folder in folders for name in (*_STAMPED, *_STAMPED_LOGS)]
    return frozenset(
        (path, status.st_ino, status.st_size, status.st_ctime_ns)
        for path, status in _files(*places, *repository.hook_folders, *_pointer(repository))
    )


def read(repository: Repository) -> Reading:
    def ask(*arguments: str) -> str:
        return os.fsdecode(git(*arguments, cwd=repository.root, ok=(0, 1))).strip()

    listing = ask("for-each-ref", "--format=%(refname) %(objectname)")
    refs = dict(line.partition(" ")[::2] for line in listing.split("\n") if line)
    settings = (repository.common_dir / "config", repository.git_dir / "config.worktree")
    return Reading(
        branch=ask("symbolic-ref", "--quiet", "HEAD"),
        commit=ask("rev-parse", "--quiet", "--verify", "HEAD"),
        head_log_bytes=sum(status.st_size for _, status in _files(repository.git_dir / "logs/HEAD")),
        refs=refs,
        stash=tuple(ask("rev-list", "-g", "refs/stash", "--").split()) if "refs/stash" in refs else (),
        index=git("ls-files", "-z", "--stage", "-v", cwd=repository.root),
        config=_contents(*settings, *_pointer(repository)),
        hooks=_contents(*repository.hook_folders),
    )


def _pointer(repository: Repository) -> list[Path]:
    """The `.git` file of a linked worktree or a submodule."""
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
            with suppress(FileNotFoundError):
                yield path, os.stat(path)
