"""What git tracks and ignores. The user's repositories are only ever asked."""

import hashlib
import os
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

from leopold_driver.driver.workspace.snapshots.entries import DRAFT_SUFFIX, by_folder, folders_of, within
from leopold_driver.git import GitError, git, split_paths

_MOST_PATHSPECS = 200


@dataclass(frozen=True)
class Rules:
    """The rules below `top`, a folder of the workspace. Git is not run until a new path needs them.

    Where there is no repository, the store stands in for one, with its default ignores.
    """

    workspace: Path
    top: str
    store: Path
    ceiling: Path | None

    @cached_property
    def tracked(self) -> Mapping[str, set[str]]:
        """By folder, the names of tracked files and of the folders on the way to them."""
        return _tracked_names(self._prefix, self._listing or b"")

    def ignored(self, paths: Collection[str]) -> set[str]:
        options = _standing_in(self.store) if self._listing is None else ()
        inner = [path.removeprefix(self._prefix) for path in paths]
        return {self._prefix + path for path in _ignored(self._folder, inner, options)}

    @property
    def _prefix(self) -> str:
        return f"{self.top}/" if self.top else ""

    @property
    def _folder(self) -> Path:
        return self.workspace / self.top

    @cached_property
    def _listing(self) -> bytes | None:
        """The tracked files, or None if no repository has a say here."""
        is_root = os.path.lexists(self._folder / ".git")
        if not is_root and (self.top or not self._may_look_above()):
            return None
        try:
            listing = _tracked_files(self._folder, self.ceiling)
        except GitError as error:
            if self.top or error.no_repository:
                return None
            raise
        # A repository further up, such as one for dotfiles, may ignore the whole workspace.
        if not is_root and self._ignored_from_above():
            return None
        return listing

    def _may_look_above(self) -> bool:
        if self.ceiling is None:
            return True
        above = (folder for folder in self.workspace.parents if folder.is_relative_to(self.ceiling))
        return any(os.path.lexists(folder / ".git") for folder in above)

    def _ignored_from_above(self) -> bool:
        prefix = git("rev-parse", "--show-prefix", cwd=self.workspace).strip()
        return bool(prefix and _ignored(self.workspace.parent, [self.workspace.name], ()))


def matching(workspace: Path, store: Path, patterns: Sequence[str], places: Collection[str]) -> set[str]:
    """The files and repositories at or below `places` that these gitignore patterns match."""
    pathspecs = places if len(places) <= _MOST_PATHSPECS else ()
    listing = git(
        *(*_standing_in(store), "--literal-pathspecs", "ls-files", "-z", "--others", "--ignored"),
        *(*(f"--exclude={pattern}" for pattern in patterns), "--", *pathspecs),
        cwd=workspace,
        isolated=True,
    )
    paths = (path.removesuffix("/") for path in split_paths(listing))
    return {path for path in paths if within(path, places)}


def _tracked_files(folder: Path, ceiling: Path | None) -> bytes:
    state = _index_state(folder / ".git")
    if state is None:
        return _list_files(folder, ceiling)
    return _list_files_once(folder, ceiling, state)


def _index_state(git_folder: Path) -> Hashable | None:
    """All that git's listing rests on. None unless this is a whole, ordinary repository.

    The time tells apart an index that was changed while git read it, and then changed back.
    """
    if not all(os.path.isdir(git_folder / name) for name in ("objects", "refs")):
        return None
    try:
        files = [git_folder / name for name in ("HEAD", "config", "index")]
        return tuple((file.stat().st_ctime_ns, hashlib.sha256(file.read_bytes()).digest()) for file in files)
    except OSError:
        return None


@lru_cache(maxsize=16)
def _list_files_once(folder: Path, ceiling: Path | None, _state: Hashable) -> bytes:
    return _list_files(folder, ceiling)


def _list_files(folder: Path, ceiling: Path | None) -> bytes:
    limit = {"GIT_CEILING_DIRECTORIES": str(ceiling.parent)} if ceiling else None
    return git("ls-files", "-z", cwd=folder, env=limit)


def _standing_in(store: Path) -> tuple[str, ...]:
    return f"--git-dir={store}", "--work-tree=."


def _ignored(folder: Path, paths: Collection[str], options: Sequence[str]) -> list[str]:
    # "./" keeps a name that begins with a colon from being read as pathspec magic.
    question = "".join(f"./{path}\0" for path in paths)
    answer = git(
        *(*options, "check-ignore", "--no-index", "--stdin", "-z"),
        cwd=folder,
        stdin=os.fsencode(question),
        env={"GIT_FLUSH": "0"},
        ok=(0, 1),
    )
    return [path.removeprefix("./") for path in split_paths(answer)]


@lru_cache(maxsize=16)
def _tracked_names(prefix: str, listing: bytes) -> Mapping[str, set[str]]:
    """The listing rarely changes during a run."""
    paths = [prefix + path for path in split_paths(listing) if not path.endswith(DRAFT_SUFFIX)]
    return by_folder([*paths, *folders_of(paths)])
