"""What git tracks and ignores. The user's repositories are only ever asked."""

import os
from collections.abc import Collection, Mapping, Sequence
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
        limit = {"GIT_CEILING_DIRECTORIES": str(self.ceiling.parent)} if self.ceiling else None
        try:
            listing = git("ls-files", "-z", cwd=self._folder, env=limit)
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
