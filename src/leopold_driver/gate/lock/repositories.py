"""The repositories that a workspace lies in or holds, and where each keeps what."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from leopold_driver.git import GitError, git, split_paths

_SUBMODULE = "160000 "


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
    """The one around the workspace, if any, and then its submodules and other nested repositories."""
    found: dict[Path, Repository] = {}
    folders = [workspace]
    for folder in folders:
        repository = _around(folder)
        if repository and repository.git_dir not in found:
            found[repository.git_dir] = repository
            folders += _nested(folder)
        elif folder == workspace:
            folders += sorted(path.parent for depth in ("*", "*/*") for path in folder.glob(f"{depth}/.git"))
    return tuple(found.values())


def _around(folder: Path) -> Repository | None:
    def ask(*question: str) -> Path:
        answer = git("rev-parse", "--path-format=absolute", *question, cwd=folder)
        return Path(os.fsdecode(answer.removesuffix(b"\n"))).resolve()

    try:
        git_dir = ask("--git-dir")
    except GitError as error:
        if error.no_repository:
            return None
        raise
    root, common_dir = ask("--show-toplevel"), ask("--git-common-dir")
    chosen = git("config", "-z", "--type=path", "core.hooksPath", cwd=root, ok=(0, 1))
    hooks = {(root / path).resolve() for path in (str(common_dir / "hooks"), *split_paths(chosen))}
    hook_folders = (path for path in hooks if path.is_relative_to(common_dir) or _is_apart(path, root))
    routes = r"^(remote\..*\.(push)?url|url\..*\.pushinsteadof)$"
    settings = split_paths(git("config", "-z", "--get-regexp", routes, cwd=root, ok=(0, 1)))
    pairs = tuple(setting.partition("\n")[::2] for setting in settings)
    return Repository(root, git_dir, common_dir, tuple(sorted(hook_folders)), pairs)


def _is_apart(folder: Path, root: Path) -> bool:
    return os.path.isdir(folder) and not folder.is_relative_to(root) and not root.is_relative_to(folder)


def _nested(folder: Path) -> list[Path]:
    tracked = split_paths(git("ls-files", "-z", "--stage", cwd=folder))
    untracked = split_paths(git("ls-files", "-z", "--others", "--exclude-standard", cwd=folder))
    names = [entry.partition("\t")[2] for entry in tracked if entry.startswith(_SUBMODULE)]
    names += [name for name in untracked if name.endswith("/")]
    return [folder / name for name in names if os.path.exists(folder / name / ".git")]


def _local_remote(root: Path, url: str) -> Iterator[Path]:
    path = unquote(url.removeprefix("file://")) if url.startswith("file://") else os.path.expanduser(url)
    for suffix in ("/.git", "", ".git/.git", ".git"):
        if os.path.isfile(root / f"{path}{suffix}" / "HEAD"):
            yield (root / f"{path}{suffix}").resolve()
