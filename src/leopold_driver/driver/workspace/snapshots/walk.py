"""Which paths a snapshot holds. The user's repositories are only asked what they track and ignore."""

import os
import stat
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path

from leopold_driver.driver.workspace.snapshots.entries import (
    DRAFT_SUFFIX,
    Fingerprint,
    fingerprint,
    folders_of,
)
from leopold_driver.git import GitError, git, split_paths

Names = Mapping[str, set[str]]


@dataclass(frozen=True)
class View:
    """Where git finds the files. For a job's copy, that is the workspace's path under the job's wrapper."""

    root: Path
    wrapper: tuple[str, ...] = ()


@dataclass(frozen=True)
class Rules:
    """The ignore rules that apply below `prefix`, as git sees them in `folder` with `options`."""

    folder: Path
    prefix: str
    wrapper: tuple[str, ...]
    options: tuple[str, ...] = ()

    def ignored(self, paths: Collection[str]) -> set[str]:
        # "./" keeps a name that begins with a colon from being read as pathspec magic.
        question = "".join(f"./{path.removeprefix(self.prefix)}\0" for path in paths)
        answer = git(
            *(*self.options, "check-ignore", "--no-index", "--stdin", "-z"),
            cwd=self.folder,
            stdin=os.fsencode(question),
            env={"GIT_FLUSH": "0"},
            ok=(0, 1),
            wrapper=self.wrapper,
        )
        return {self.prefix + path.removeprefix("./") for path in split_paths(answer)}


@dataclass
class Walk:
    """One pass over the workspace. `held` stays in and `kept_out` stays out, whatever the rules now say.

    It works a folder at a time, on sets of names, so that an unchanged file costs little more than its lstat.
    """

    workspace: Path
    view: View
    store: Path
    excluded: Collection[str]
    held: Collection[str]
    kept_out: Collection[str]

    files: dict[str, dict[str, Fingerprint]] = field(default_factory=dict)
    folder_modes: dict[str, int] = field(default_factory=dict)
    empty_folders: set[str] = field(default_factory=set)
    left_out: set[str] = field(default_factory=set)
    unreadable: set[str] = field(default_factory=set)

    _tracked: list[Names] = field(default_factory=list)
    _doubtful: dict[Rules, list[str]] = field(default_factory=dict)
    _to_list: list[tuple[str, Rules]] = field(default_factory=list)

    def run(self) -> None:
        """Untracked names go to git in batches, so an ignored folder is never entered."""
        self._to_list.append(("", self._workspace_rules()))
        while self._to_list:
            self._list(*self._to_list.pop())
            while self._doubtful and not self._to_list:
                self._judge(*self._doubtful.popitem())

    def _list(self, folder: str, rules: Rules) -> None:
        try:
            names = set(os.listdir(f"{self.workspace}/{folder}"))
        except OSError as error:
            if not folder:
                raise
            self._failed(folder, error)
            return
        if folder and not names:
            self.empty_folders.add(folder)
        if folder and ".git" in names:
            rules = self._nested_rules(folder)
        names.difference_update(self._excluded_names.get(folder, ()))
        kept_out = names.intersection(self._kept_out_names.get(folder, ()))
        self.left_out.update(join(folder, name) for name in kept_out)
        names -= kept_out
        untracked = names.difference(*(tracked.get(folder, ()) for tracked in self._tracked))
        for name in untracked:
            if (path := join(folder, name)) in self.held:
                continue
            names.remove(name)
            if _may_be_held(name):
                self._doubtful.setdefault(rules, []).append(path)
        self._admit(folder, names, rules)

    def _judge(self, rules: Rules, paths: list[str]) -> None:
        ignored = {path for path in rules.ignored(paths) if path not in self._held_folders}
        self.left_out |= ignored
        for folder, names in _by_folder(set(paths) - ignored).items():
            self._admit(folder, names, rules)

    def _admit(self, folder: str, names: Iterable[str], rules: Rules) -> None:
        files = self.files.setdefault(folder, {})
        prefix = f"{self.workspace}/{folder}/"
        for name in names:
            try:
                status = os.lstat(prefix + name)
            except OSError as error:
                self._failed(join(folder, name), error)
                continue
            if stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode):
                files[name] = fingerprint(status)
            elif stat.S_ISDIR(status.st_mode):
                self.folder_modes[join(folder, name)] = stat.S_IMODE(status.st_mode)
                self._to_list.append((join(folder, name), rules))

    def _failed(self, path: str, error: OSError) -> None:
        if not isinstance(error, FileNotFoundError | NotADirectoryError):
            self.unreadable.add(path)

    @cached_property
    def _held_folders(self) -> set[str]:
        return folders_of(self.held)

    @cached_property
    def _excluded_names(self) -> Names:
        return _by_folder(self.excluded)

    @cached_property
    def _kept_out_names(self) -> Names:
        return _by_folder(self.kept_out)

    def _workspace_rules(self) -> Rules:
        try:
            rules = self._repository_rules("")
        except GitError as error:
            if not error.no_repository:
                raise
            return self._default_rules("")
        # A repository further up, such as one for dotfiles, may ignore the whole workspace.
        if not (self.view.root / ".git").exists() and self._ignored_from_above():
            return self._default_rules("")
        return rules

    def _ignored_from_above(self) -> bool:
        prefix = git("rev-parse", "--show-prefix", cwd=self.view.root).strip()
        return bool(prefix and Rules(self.view.root.parent, "", ()).ignored([self.view.root.name]))

    def _nested_rules(self, folder: str) -> Rules:
        try:
            return self._repository_rules(folder)
        except GitError:
            return self._default_rules(folder)

    def _repository_rules(self, folder: str) -> Rules:
        rules = Rules(self.view.root / folder, f"{folder}/" if folder else "", self.view.wrapper)
        self._tracked.append(
            _tracked_names(rules.prefix, git("ls-files", "-z", cwd=rules.folder, wrapper=rules.wrapper))
        )
        return rules

    def _default_rules(self, folder: str) -> Rules:
        options = (f"--git-dir={self.store}", "--work-tree=.")
        return Rules(self.view.root / folder, f"{folder}/" if folder else "", self.view.wrapper, options)


def join(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name


def _may_be_held(name: str) -> bool:
    return name.lower() != ".git" and not name.endswith(DRAFT_SUFFIX)


@lru_cache(maxsize=16)
def _tracked_names(prefix: str, listing: bytes) -> Names:
    """Tracked files and the folders on the way to them. The listing rarely changes during a run."""
    paths = [prefix + path for path in split_paths(listing)]
    return _by_folder(path for path in [*paths, *folders_of(paths)] if not path.endswith(DRAFT_SUFFIX))


def _by_folder(paths: Iterable[str]) -> Names:
    names = defaultdict(set)
    for path in paths:
        folder, _, name = path.rpartition("/")
        names[folder].add(name)
    return names
