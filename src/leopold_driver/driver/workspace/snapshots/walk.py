"""A pass over the workspace's folders, which stops at each new ignored path and leaves it to be admitted."""

import stat
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

from leopold_driver.driver.workspace.snapshots.entries import (
    DRAFT_SUFFIX,
    MODE,
    SIZE,
    Fingerprint,
    folders_of,
    join,
    parents,
)
from leopold_driver.driver.workspace.snapshots.found import Candidate, Found, Scope, Size
from leopold_driver.driver.workspace.snapshots.left_out import LeftOut, file_reason, folder_reason
from leopold_driver.driver.workspace.snapshots.listing import Contents, Listing, has_more_than
from leopold_driver.driver.workspace.snapshots.rules import Rules

# No rule names this, so a folder in which it would be ignored ignores whatever is put there.
_ANY_NAME = "zq7x.9wk"


class OverLimit(Exception):
    """The walk has met more than its limit, and stopped."""


class Walk:
    """Where `rules` is None, the walk is inside a new ignored folder, and git need not be asked."""

    def __init__(self, scope: Scope, limit: Size | None = None) -> None:
        self.found = Found()
        self.size = Size()
        self._scope = scope
        self._limit = limit
        self._to_list: list[tuple[str, Rules | None]] = []
        self._doubtful: dict[Rules, Listing] = {}
        # The number of entries in each folder that has nothing but new ones.
        self._new_entries: dict[str, int] = {}

    def workspace(self) -> None:
        self._to_list.append(("", self._scope.rules))
        self._finish()

    def ignored(self, candidates: Iterable[Candidate]) -> None:
        for candidate in candidates:
            self._admit(candidate.path, candidate.seen, None, ignored=True)
        self._finish()

    def _finish(self) -> None:
        """Untracked names go to git in batches, so an ignored folder is never entered by mistake."""
        while self._to_list:
            self._list(*self._to_list.pop())
            while self._doubtful and not self._to_list:
                self._judge(*self._doubtful.popitem())

    def _list(self, folder: str, rules: Rules | None) -> None:
        scope, found = self._scope, self.found
        if self._limit and has_more_than(scope.on_disk(folder), self._limit.files):
            raise OverLimit
        try:
            contents = scope.lister.list(scope.on_disk(folder))
        except OSError as error:
            if not folder:
                raise
            if not isinstance(error, FileNotFoundError | NotADirectoryError):
                found.left_out[folder] = LeftOut.TOO_BIG
            return
        files, folders = contents.files, contents.folders
        if folder and not files and not folders:
            found.empty_folders.add(folder)
        # A copy of a nested repository may lack its .git.
        if folder and (".git" in files or ".git" in folders or folder in scope.before.repositories):
            found.repositories.add(folder)
            rules = replace(scope.rules, top=folder)
        new = self._keep_known(folder, contents, rules)
        self._sort(folder, new, rules)

    def _keep_known(self, folder: str, contents: Contents, rules: Rules | None) -> Listing:
        """Take in what needs no decision, without a step for each file. Returns the rest."""
        scope = self._scope
        known: Collection[str] = scope.held.folders.get(folder, ())
        if rules and not scope.held.folders and not scope.before.left_out:
            known = rules.tracked.get(folder, ())
        excluded = scope.excluded.get(folder, set())
        others = contents.files_outside(known) | excluded
        files = contents.files
        if others:
            files = {name: seen for name, seen in files.items() if name not in others}
        self.found.files[folder] = files
        if folder in scope.held.ignored_names:
            self.found.ignored[folder] = files.keys() & scope.held.ignored_names[folder]
        new = {name: contents.files[name] for name in others - excluded}
        for name in contents.folders.keys() - excluded:
            if join(folder, name) in scope.held.all_folders:
                self._admit(join(folder, name), contents.folders[name], rules)
            else:
                new[name] = contents.folders[name]
        return new

    def _sort(self, folder: str, new: Listing, rules: Rules | None) -> None:
        if folder not in self._scope.held.all_folders and not self.found.files[folder]:
            self._new_entries[folder] = len(new)
        for name, seen in new.items():
            path = join(folder, name)
            if name.lower() == ".git" or name.endswith(DRAFT_SUFFIX):
                continue
            if path in self._scope.before.left_out:
                self.found.left_out[path] = self._scope.before.left_out[path]
            elif rules and name in rules.tracked.get(folder, ()):
                self._admit(path, seen, rules)
            elif rules:
                self._doubtful.setdefault(rules, {})[path] = seen
            elif reason := self._reason(path, seen):
                self.found.left_out[path] = reason
            else:
                self._admit(path, seen, None, ignored=True)

    def _judge(self, rules: Rules, paths: Listing) -> None:
        around = [folder for folder in folders_of(paths) if len(folder) > len(rules.top)]
        answer = rules.ignored([*paths, *(join(folder, _ANY_NAME) for folder in around)])
        ignored = {path: paths[path] for path in paths.keys() & (answer | self._scope.before.passed_over)}
        for path in paths.keys() - ignored.keys():
            self._admit(path, paths[path], rules)
        ignoring = {
            folder: folder_reason(self._scope.on_disk(folder))
            for folder in around
            if join(folder, _ANY_NAME) in answer
        }
        for path, seen in self._as_whole_folders(ignored, ignoring).items():
            self._meet_ignored(path, seen, rules, ignoring)

    def _as_whole_folders(self, ignored: Listing, ignoring: Collection[str]) -> Listing:
        """A folder that ignores all that it has, as with a .gitignore of `*`, stands for its entries."""
        counts = Counter(path.rpartition("/")[0] for path in ignored)
        whole = {
            folder
            for folder in ignoring
            if counts[folder] == self._new_entries.get(folder)
            and (folder not in self._scope.included or self._is_dependencies(folder))
        }
        rest = {path: seen for path, seen in ignored.items() if path.rpartition("/")[0] not in whole}
        return rest | {folder: self.found.folders[folder] for folder in whole}

    def _meet_ignored(
        self, path: str, seen: Fingerprint, rules: Rules, ignoring: Mapping[str, LeftOut | None]
    ) -> None:
        around = [folder for folder in parents(path) if folder in ignoring]
        reasons = [self._reason(path, seen), *(ignoring[folder] for folder in around)]
        if LeftOut.DEPENDENCIES in reasons:
            self.found.left_out[path] = LeftOut.DEPENDENCIES
        elif path in self._scope.included:
            self._admit(path, seen, rules, ignored=True)
        elif reason := next(filter(None, reasons), None):
            self.found.left_out[path] = reason
        else:
            self.found.candidates.append(Candidate(path, seen, top=[path, *around][-1]))

    def _is_dependencies(self, folder: str) -> bool:
        return folder_reason(self._scope.on_disk(folder)) is LeftOut.DEPENDENCIES

    def _reason(self, path: str, seen: Fingerprint) -> LeftOut | None:
        if stat.S_ISDIR(seen[MODE]):
            return folder_reason(self._scope.on_disk(path))
        if stat.S_ISLNK(seen[MODE]):
            return None
        return file_reason(path.rpartition("/")[2])

    def _admit(self, path: str, seen: Fingerprint, rules: Rules | None, *, ignored: bool = False) -> None:
        if stat.S_ISDIR(seen[MODE]):
            self.found.folders[path] = seen
            self._to_list.append((path, rules))
            return
        folder, _, name = path.rpartition("/")
        self.found.files.setdefault(folder, {})[name] = seen
        if ignored:
            self.found.ignored.setdefault(folder, set()).add(name)
        if self._limit:
            self.size = self.size.plus(Size(seen[SIZE], 1))
            if self.size.exceeds(self._limit):
                raise OverLimit
