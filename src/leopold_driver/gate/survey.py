"""What lay in a workspace when the gate was made that no snapshot holds."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from leopold_driver import artifacts
from leopold_driver.gate.globs import protected
from leopold_driver.git import GitError, git

#: An ignored folder with more entries than this is kept whole, whatever is added to it later.
MOST_LISTED = 5_000


@dataclass
class Survey:
    checkouts: list[str] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)


def survey(workspace: str) -> Survey:
    """The submodules and other repositories inside the workspace, and the ignored files worth keeping."""
    found = Survey()
    folders = [workspace]
    while folders:
        folder = folders.pop()
        inner, ignored = _ask_git(folder) or _ask_disk(folder)
        for entry in ignored:
            above, name = os.path.split(entry[len(folder) :])
            if os.path.basename(above) not in artifacts.OUTPUT_FOLDERS or name.startswith(".env"):
                found.ignored += _worth_keeping(entry)
        found.checkouts += inner
        folders += inner
    return found


def read_git(folder: str, *arguments: str) -> str | None:
    """What a git command that only reads prints, or None if it fails."""
    try:
        return os.fsdecode(git(*arguments, cwd=Path(folder)))
    except GitError:
        return None


def git_folders(checkout: str) -> list[str]:
    """The checkout's `.git` and, for a linked worktree or a submodule, the folders that it leads to."""
    entry = os.path.join(checkout, ".git")
    own = os.path.join(checkout, _text(entry).removeprefix("gitdir:").strip() or ".git")
    shared = os.path.join(own, _text(os.path.join(own, "commondir")).strip())
    return [entry, os.path.realpath(own), os.path.realpath(shared)]


def rebuilt(path: str) -> bool:
    return artifacts.is_rebuilt(os.path.basename(path))


def _ask_git(folder: str) -> tuple[list[str], list[str]] | None:
    listing = ("ls-files", "-z", "--others", "--exclude-standard")
    files = read_git(folder, *listing, "--stage")
    ignored = read_git(folder, *listing, "--ignored", "--directory")
    if files is None or ignored is None or ignored == "./\0":
        return None
    inner = [
        os.path.normpath(os.path.join(folder, line.rpartition("\t")[2]))
        for line in files.split("\0")
        if line.startswith("160000 ") or line.endswith("/")
    ]
    return (
        [path for path in inner if path != folder and os.path.lexists(f"{path}/.git")],
        [os.path.normpath(os.path.join(folder, name)) for name in ignored.split("\0") if name],
    )


def _ask_disk(top: str) -> tuple[list[str], list[str]]:
    """Snapshots heed .gitignore files in a folder with no repository too."""
    inner: list[str] = []
    ignored: list[str] = []
    lists: dict[str, list[str]] = {}
    for folder, folders, files in os.walk(top):
        if folder != top and os.path.lexists(f"{folder}/.git"):
            inner.append(folder)
            folders.clear()
            continue
        if ".gitignore" in files:
            lists[folder] = [line.strip() for line in _text(f"{folder}/.gitignore").splitlines()]
        above = [(base, globs) for base, globs in lists.items() if f"{folder}/".startswith(f"{base}/")]
        hidden = {
            name.rstrip("/")
            for base, globs in above
            for name in (*files, *(f"{name}/" for name in folders))
            if protected(globs, f"{folder[len(base) :]}/{name}")
        }
        ignored += (f"{folder}/{name}" for name in hidden)
        folders[:] = (name for name in folders if name not in hidden and name != ".git")
    return inner, ignored


def _worth_keeping(entry: str) -> list[str]:
    files = list(islice(_files(entry), MOST_LISTED + 1))
    return files if len(files) <= MOST_LISTED else [entry]


def _files(entry: str) -> Iterator[str]:
    if rebuilt(entry):
        return
    if os.path.islink(entry) or not os.path.isdir(entry):
        yield entry
        return
    for folder, folders, files in os.walk(entry):
        if any(marker in files for marker in artifacts.REBUILT_MARKERS):
            folders.clear()
        else:
            folders[:] = (name for name in folders if not rebuilt(name))
            yield from (f"{folder}/{name}" for name in files if not rebuilt(name))


def _text(path: str) -> str:
    try:
        return Path(path).read_text(encoding="utf-8-sig", errors="surrogateescape")
    except OSError:
        return ""
