"""The disk as the agent sees it. Every path in the gate is the agent's, and is looked up through a view."""

import fnmatch
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path

_WILDCARD = re.compile(r"[*?[]")
_MOST_LINKS = 40


def within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def folded(path: str) -> str:
    """One spelling for all that macOS's disks take for the same name."""
    return unicodedata.normalize("NFC", unicodedata.normalize("NFD", path).casefold())


def below(path: str, folder: str) -> str | None:
    """The rest of the path, from its slash, if it lies in the folder under any spelling of that."""
    if not within(folded(path), folded(folder)):
        return None
    depth = folder.rstrip("/").count("/")
    return "".join(f"/{name}" for name in path.split("/")[depth + 1 :])


def moved(path: str, old: str, new: str) -> str:
    """The same path under `new`, if it lies under `old`."""
    if within(path, old):
        return new + path[len(old) :]
    return path


class View:
    """The disk as this process sees it too."""

    def real(self, path: str) -> str:
        return os.path.realpath(path)

    def on_disk(self, path: str) -> str:
        """Where this process finds what the path leads to."""
        return path

    def entry_on_disk(self, path: str) -> str:
        """Where this process finds the entry itself, which may be a symlink."""
        return path

    def seen(self, path_on_disk: str) -> str:
        """What the agent calls a real path of this process."""
        return path_on_disk

    def for_one_walk(self) -> "View":
        """A view that may remember what it has looked up, so it must not be kept or shared."""
        return self

    def entry(self, path: str) -> str:
        """The real path of the entry itself: a symlink at the end is followed only if a slash follows it."""
        folder, name = os.path.split(path)
        if name in ("", ".", ".."):
            return self.real(path)
        return os.path.join(self.real(folder), name)

    def is_folder(self, path: str) -> bool:
        return os.path.isdir(self.on_disk(path))

    def is_file(self, path: str) -> bool:
        return os.path.isfile(self.on_disk(path))

    def is_link(self, path: str) -> bool:
        return os.path.islink(self.entry_on_disk(path))

    def has(self, path: str) -> bool:
        return os.path.lexists(self.entry_on_disk(path))

    def names(self, folder: str) -> list[str]:
        try:
            return os.listdir(self.on_disk(folder))
        except OSError:
            return []

    def repository_of(self, real: str) -> str | None:
        """The nearest folder, from this one upward, that has a `.git`."""
        folders = (Path(real), *Path(real).parents)
        return next((str(folder) for folder in folders if self.has(str(folder / ".git"))), None)

    def glob(self, pattern: str, *, hidden_too: bool = False) -> Iterable[str]:
        """What an absolute pattern matches."""
        paths: Iterable[str] = ["/"]
        for step in pattern.split("/"):
            paths = self._matches(paths, step, hidden_too)
        return paths

    def _matches(self, folders: Iterable[str], step: str, hidden_too: bool) -> Iterator[str]:
        for folder in filter(self.is_folder, folders):
            if _WILDCARD.search(step):
                for name in fnmatch.filter(self.names(folder), step):
                    if hidden_too or step.startswith(".") or not name.startswith("."):
                        yield os.path.join(folder, name)
            elif self.has(os.path.join(folder, step)):
                yield os.path.join(folder, step)


class MountedView(View):
    """A copy is mounted over the checkout for the agent, and not for this process."""

    def __init__(self, copy_root: str, checkout_root: str) -> None:
        self._copy_root = copy_root
        self._checkout_root = checkout_root

    def real(self, path: str) -> str:
        return self._follow("/", path)

    def _follow(self, real: str, path: str) -> str:
        """The system's own realpath would follow the checkout's symlinks, not the copy's."""
        steps = path.split("/")[::-1]
        links = 0
        while steps:
            reached = os.path.normpath(os.path.join(real, steps.pop()))
            target = _link_target(self._behind(reached))
            if target is None or links == _MOST_LINKS:
                real = reached
                continue
            links += 1
            steps += target.split("/")[::-1]
            if target.startswith("/"):
                real = "/"
        return real

    def on_disk(self, path: str) -> str:
        return self._behind(self.real(path))

    def entry_on_disk(self, path: str) -> str:
        return self._behind(self.entry(path))

    def seen(self, path_on_disk: str) -> str:
        return moved(path_on_disk, self._copy_root, self._checkout_root)

    def for_one_walk(self) -> View:
        return _RememberingView(self._copy_root, self._checkout_root)

    def _behind(self, real: str) -> str:
        return moved(real, self._checkout_root, self._copy_root)


class _RememberingView(MountedView):
    """Spares a walk from following the same parents again for each of their files."""

    def __init__(self, copy_root: str, checkout_root: str) -> None:
        super().__init__(copy_root, checkout_root)
        self._known: dict[str, str] = {}

    def real(self, path: str) -> str:
        if path in self._known:
            return self._known[path]
        folder, name = os.path.split(path)
        if folder in self._known:
            self._known[path] = self._follow(self._known[folder], name)
        else:
            self._known[path] = self._follow("/", path)
        return self._known[path]


def _link_target(path: str) -> str | None:
    try:
        return os.readlink(path)
    except OSError:
        return None
