"""Which paths a snapshot holds. The user's repositories are only asked what they track and ignore."""

import os
import stat
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from leopold_driver.driver.snapshots.entries import DRAFT_SUFFIX, folders_of
from leopold_driver.git import GitError, git, split_paths


@dataclass(frozen=True)
class Rules:
    """The ignore rules that apply below `prefix`, as git sees them in `folder` with `options`."""

    folder: Path
    prefix: str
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
        )
        return {self.prefix + path.removeprefix("./") for path in split_paths(answer)}


@dataclass
class Walk:
    """One pass over the workspace. `held` stays in and `kept_out` stays out, whatever the rules now say."""

    workspace: Path
    store: Path
    excluded: Collection[str]
    held: Collection[str]
    kept_out: Collection[str]

    left_out: set[str] = field(default_factory=set)
    unreadable: set[str] = field(default_factory=set)
    folders: dict[str, int] = field(default_factory=dict)
    occupied: set[str] = field(default_factory=set)

    _known: set[str] = field(default_factory=set)
    _doubtful: dict[Rules, list[str]] = field(default_factory=dict)
    _to_list: list[tuple[str, Rules]] = field(default_factory=list)

    def files(self) -> Iterator[tuple[str, os.stat_result]]:
        """Every file and symlink to hold. Untracked names go to git in batches, one for each level."""
        self._know(self.held)
        self._to_list.append(("", self._workspace_rules()))
        root = f"{self.workspace}/"
        while self._to_list or self._doubtful:
            for path, rules in self._next_batch():
                try:
                    status = os.lstat(root + path)
                except (FileNotFoundError, NotADirectoryError):
                    continue
                except OSError:
                    self.unreadable.add(path)
                    continue
                if stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode):
                    yield path, status
                elif stat.S_ISDIR(status.st_mode):
                    self.folders[path] = stat.S_IMODE(status.st_mode)
                    self._to_list.append((path, rules))

    def _next_batch(self) -> list[tuple[str, Rules]]:
        if self._to_list:
            return self._list(*self._to_list.pop())
        rules, paths = self._doubtful.popitem()
        ignored = rules.ignored(paths)
        self.left_out |= ignored
        return [(path, rules) for path in paths if path not in ignored]

    def _list(self, folder: str, rules: Rules) -> list[tuple[str, Rules]]:
        """The folder's paths that are certainly in. The rest are left out, or put aside for git to judge."""
        try:
            names = os.listdir(f"{self.workspace}/{folder}")
        except OSError as error:
            if not folder:
                raise
            if not isinstance(error, FileNotFoundError | NotADirectoryError):
                self.unreadable.add(folder)
            return []
        if folder and ".git" in names:
            rules = self._nested_rules(folder)
        prefix = f"{folder}/" if folder else ""
        certain = []
        for name in names:
            path = prefix + name
            if path in self.excluded or name.endswith(DRAFT_SUFFIX) or name.lower() == ".git":
                continue
            if path in self.kept_out:
                self.left_out.add(path)
            elif path in self._known:
                certain.append((path, rules))
            else:
                self._doubtful.setdefault(rules, []).append(path)
        if names:
            self.occupied.add(folder)
        return certain

    def _workspace_rules(self) -> Rules:
        try:
            rules = self._repository_rules("")
        except GitError as error:
            if not error.no_repository:
                raise
            return self._default_rules("")
        # A repository further up, such as one for dotfiles, may ignore the whole workspace.
        if not (self.workspace / ".git").exists() and self._ignored_from_above():
            return self._default_rules("")
        return rules

    def _ignored_from_above(self) -> bool:
        prefix = git("rev-parse", "--show-prefix", cwd=self.workspace).strip()
        return bool(prefix and Rules(self.workspace.parent, "").ignored([self.workspace.name]))

    def _nested_rules(self, folder: str) -> Rules:
        try:
            return self._repository_rules(folder)
        except GitError:
            return self._default_rules(folder)

    def _repository_rules(self, folder: str) -> Rules:
        rules = Rules(self.workspace / folder, f"{folder}/" if folder else "")
        tracked = split_paths(git("ls-files", "-z", cwd=rules.folder))
        self._know([rules.prefix + path for path in tracked] if folder else tracked)
        return rules

    def _default_rules(self, folder: str) -> Rules:
        options = (f"--git-dir={self.store}", "--work-tree=.")
        return Rules(self.workspace / folder, f"{folder}/" if folder else "", options)

    def _know(self, paths: Collection[str]) -> None:
        new = set(paths) - self._known
        self._known |= new
        self._known |= folders_of(new)
