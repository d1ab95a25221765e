"""The repositories that a workspace lies in or holds, and where each keeps what."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from leopold_driver.artifacts import REBUILT_MARKERS, is_rebuilt
from leopold_driver.git import GitError, git, split_paths

_SUBMODULE = "160000 "
_PLACES = ("--git-dir", "--git-common-dir", "--show-toplevel")
_SETTINGS = r"^(core\.hookspath|remote\..*\.(push)?url|url\..*\.pushinsteadof)$"
# The bounds of the search in folders that git does not list.
_DEEPEST = 3
_MOST_FOLDERS = 2000


@dataclass(frozen=True)
class Repository:
    root: Path
    git_dir: Path
    # Differs from `git_dir` in a linked worktree.
    common_dir: Path
    # Hooks that live among the project's files are ordinary files, and are not listed.
    hook_folders: tuple[Path, ...]
    # The `remote.*` and `url.*` settings that say where a push goes.
    routes: tuple[tuple[str, str], ...]

    @property
    def places(self) -> tuple[Path, ...]:
        """All that git could write to for this repository, the working tree aside."""
        own = ((self.root / ".git").resolve(), self.git_dir, self.common_dir, *self.hook_folders)
        urls = (value for key, value in self.routes if key.startswith("remote."))
        return (*own, *(place for url in urls for place in _local_remote(self.root, url)))


def repositories_of(workspace: Path) -> tuple[Repository, ...]:
    """The one around the workspace, if any, and then its submodules and nested ones, ignored or not."""
    outermost = _around(workspace)
    found: dict[Path, Repository] = {}
    if outermost:
        found[outermost.git_dir] = outermost
        folders = _nested(workspace)
    else:
        folders = _search(_subfolders(workspace))
    for folder in folders:
        repository = _around(folder)
        if repository and repository.git_dir not in found:
            found[repository.git_dir] = repository
            folders += _nested(folder)
    return tuple(found.values())


def clones_of(
    repositories: Iterable[Repository], checkout_root: Path, copy_root: Path
) -> dict[Repository, Repository]:
    """Each repository in the checkout, and its clone in a copy, whose hooks never run."""
    clones = {}
    for repository in repositories:
        if repository.root.is_relative_to(checkout_root):
            root = copy_root / repository.root.relative_to(checkout_root)
            clones[repository] = Repository(root, root / ".git", root / ".git", (), repository.routes)
    return clones


def _around(folder: Path) -> Repository | None:
    try:
        git_dir, common_dir, root = _ask_for_paths(folder, *_PLACES)
    except GitError as error:
        if error.no_repository:
            return None
        raise
    settings = split_paths(git("config", "-z", "--get-regexp", _SETTINGS, cwd=root, ok=(0, 1)))
    pairs = [setting.partition("\n")[::2] for setting in settings]
    chosen = [os.path.expanduser(value) for key, value in pairs if key == "core.hookspath"]
    hooks = {(root / path).resolve() for path in (str(common_dir / "hooks"), *chosen[-1:])}
    hook_folders = (path for path in hooks if path.is_relative_to(common_dir) or _is_apart(path, root))
    routes = tuple((key, value) for key, value in pairs if key != "core.hookspath")
    return Repository(root, git_dir, common_dir, tuple(sorted(hook_folders)), routes)


def _ask_for_paths(folder: Path, *questions: str) -> list[Path]:
    answer = os.fsdecode(git("rev-parse", "--path-format=absolute", *questions, cwd=folder))
    if len(questions) > 1 and answer.count("\n") > len(questions):
        # A path has a line break in it.
        return [path for question in questions for path in _ask_for_paths(folder, question)]
    return [Path(line).resolve() for line in answer.removesuffix("\n").split("\n", len(questions) - 1)]


def _is_apart(folder: Path, root: Path) -> bool:
    return os.path.isdir(folder) and not folder.is_relative_to(root) and not root.is_relative_to(folder)


def _nested(folder: Path) -> list[Path]:
    untracked = ("ls-files", "-z", "--others", "--exclude-standard")
    names = []
    for entry in split_paths(git(*untracked, "--stage", "-t", cwd=folder)):
        tag, rest = entry[0], entry[2:]
        if tag == "?" and rest.endswith("/"):
            names.append(rest)
        elif tag != "?" and rest.startswith(_SUBMODULE):
            names.append(rest.partition("\t")[2])
    listed = [folder / name for name in names if os.path.exists(folder / name / ".git")]
    try:
        ignored = split_paths(git(*untracked, "--ignored", "--directory", cwd=folder))
    except GitError:
        # Git gives up when the folder itself lies in an ignored one.
        ignored = ["./"]
    if "./" in ignored:
        return listed + _search(_subfolders(folder))
    return listed + _search([folder / name for name in ignored if name.endswith("/")])


def _search(folders: list[Path]) -> list[Path]:
    """The repositories in or below these folders, nearest first. What tools fetch or build is not entered."""
    found = []
    queue = [(folder, 0) for folder in folders]
    for folder, depth in queue:
        if os.path.exists(folder / ".git"):
            found.append(folder)
        elif depth < _DEEPEST and len(queue) < _MOST_FOLDERS and not _is_rebuilt(folder):
            queue += [(inner, depth + 1) for inner in _subfolders(folder)[:_MOST_FOLDERS]]
    # One that git refuses, such as another user's, is no reason to refuse the drive.
    return [folder for folder in found if git("rev-parse", "--show-toplevel", cwd=folder, ok=(0, 128))]


def _is_rebuilt(folder: Path) -> bool:
    name = folder.name.lower()
    if is_rebuilt(name):
        return True
    return any(os.path.exists(folder / marker) for marker in REBUILT_MARKERS)


def _subfolders(folder: Path) -> list[Path]:
    try:
        with os.scandir(folder) as entries:
            return sorted(Path(entry) for entry in entries if entry.is_dir(follow_symlinks=False))
    except OSError:
        return []


def _local_remote(root: Path, url: str) -> Iterator[Path]:
    path = unquote(url.removeprefix("file://")) if url.startswith("file://") else os.path.expanduser(url)
    for suffix in ("/.git", "", ".git/.git", ".git"):
        if os.path.isfile(root / f"{path}{suffix}" / "HEAD"):
            yield (root / f"{path}{suffix}").resolve()
