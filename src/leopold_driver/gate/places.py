"""Which paths may be changed, and how."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from leopold_driver.gate.denial import Denied, Why
from leopold_driver.gate.globs import protected
from leopold_driver.gate.rules import paths as rules
from leopold_driver.gate.survey import git_folders, survey
from leopold_driver.gate.view import MountedView, View, below, folded, within

__all__ = ["Change", "Copy", "Places", "entry_path", "readings", "within"]


class Change(Enum):
    ADD = auto()  # creates, appends or sets a mode: no content is lost
    ADD_BELOW = auto()  # the same, to all that is in a folder
    WRITE = auto()  # replaces the content, through a symlink too
    UNLINK = auto()  # removes or replaces the entry, and fails on a folder that is not empty
    REMOVE = auto()  # removes the entry and all below it


@dataclass(frozen=True)
class Copy:
    """The real paths of the private copy that holds the workspace, and of the checkout that it copies."""

    root: str
    checkout_root: str
    mounted: bool


def entry_path(path: str) -> str:
    """The real path of the entry itself, where nothing is mounted."""
    return View().entry(path)


def readings(path: str, folder: str) -> list[str]:
    """Claude Code trims a path and folds `..` away before the system follows symlinks; a server may not."""
    given = os.path.join(folder, os.path.expanduser(path.strip()))
    return list(dict.fromkeys((os.path.normpath(given), given)))


class Places:
    """Never changes once it is made, so threads can share it."""

    view = View()
    #: Set when the copy is not mounted, so that the checkout's own path leads to the owner's files.
    exposed: Copy | None = None

    def __init__(
        self,
        workspace: str,
        protect: Sequence[str],
        locked: Sequence[str],
        environment: Mapping[str, str],
        in_copy: Copy | None = None,
    ) -> None:
        if in_copy and in_copy.mounted:
            self.view = MountedView(in_copy.root, in_copy.checkout_root)
        else:
            self.exposed = in_copy
        self.workspace = self.view.seen(os.path.realpath(workspace))
        self.home = os.path.realpath(os.path.expanduser("~"))
        self.checkout = self.view.repository_of(self.workspace) or self.workspace
        # A lock on a folder above this one does not reach into it.
        self._top = self.workspace
        if in_copy:
            self.checkout = self._top = self.view.seen(in_copy.root)
        self._protect = tuple(protect)
        temps = (*rules.TEMP_FOLDERS, environment.get("TMPDIR", ""))
        self._temps = {os.path.realpath(path) for path in temps if os.path.isabs(path)} - {"/"}
        self._caches = [os.path.realpath(os.path.join(self.home, name)) for name in rules.CACHE_FOLDERS]
        self._kept = self._find_kept(locked, environment, in_copy)

    def _find_kept(
        self, locked: Sequence[str], environment: Mapping[str, str], in_copy: Copy | None
    ) -> dict[str, tuple[str, Why]]:
        view = self.view
        found = survey(view.on_disk(self.workspace))
        repositories = [view.on_disk(self.checkout), *found.checkouts]
        if in_copy:
            repositories.append(in_copy.checkout_root)
        roots = (self.workspace, self.checkout)
        settings = [os.path.join(root, name) for root in roots for name in rules.PROJECT_SETTINGS]
        settings += (os.path.join(self.home, name) for name in rules.USER_SETTINGS)
        settings += filter(None, [os.path.expanduser(environment.get("CLAUDE_CONFIG_DIR", ""))])
        locks = {
            Why.GIT_FILES: [view.seen(path) for top in repositories for path in git_folders(top)],
            Why.SETTINGS: settings,
            Why.LOCKED: [os.path.join(self.workspace, rules.DEFAULT_BRIEF), *locked],
        }
        kept = [(view.seen(path), Why.IGNORED) for path in found.ignored]
        for why, paths in locks.items():
            for path in map(os.path.abspath, paths):
                kept += [(view.entry(path), why), (view.real(path), why)]
        if self.exposed:
            kept += [(self._in_copy(path), why) for path, why in kept if why is Why.LOCKED]
            kept.append((self.exposed.checkout_root, Why.CHECKOUT))
        # Keyed without letter case, since on macOS `.GIT/config` is `.git/config`.
        return {folded(path): (path, why) for path, why in kept}

    def objections(self, path: str, change: Change) -> Iterator[Denied]:
        """Every reason against this change to an absolute path."""
        if change in (Change.ADD, Change.WRITE) and rules.STREAMS.fullmatch(path):
            return
        view = self.view
        entry = view.entry(path)
        removes = change in (Change.UNLINK, Change.REMOVE)
        real = entry if removes else view.real(entry)
        if change in (Change.REMOVE, Change.ADD_BELOW) and view.is_folder(real) and not view.is_link(real):
            yield from self._against_folder(real, change)
        if real != entry:
            yield from self._against_entry(entry, Change.ADD)
        yield from self._against_entry(real, change)
        if not (within(real, self.workspace) or self.is_temp(real) or self._is_owners(real)):
            yield Denied(Why.OUTSIDE, real)
        elif removes and (real == self.workspace or real in self._temps):
            yield Denied(Why.ROOT, real)

    def against_running_in(self, folder: str) -> Iterator[Denied]:
        """A program may write anything in its current folder, and the gate would not see it."""
        real = self.view.real(folder)
        if self._is_owners(real):
            yield Denied(Why.IN_CHECKOUT, real, self._in_copy(real))

    def is_temp(self, real: str) -> bool:
        """The home folder and the repository are never temp, though they may lie in a temp folder."""
        return below(real, self.checkout) is None and any(
            within(real, temp) and (below(real, self.home) is None or not within(self.home, temp))
            for temp in self._temps
        )

    def is_cache(self, path: str) -> bool:
        return any(within(self.view.real(path), cache) for cache in self._caches)

    def is_scratch_repository(self, path: str) -> bool:
        """Whether git, started in this folder, would find nothing but a repository in a temp folder."""
        real = self.view.real(path)
        folders = [real]
        repository = self.view.repository_of(real)
        if repository:
            folders += map(self.view.seen, git_folders(self.view.on_disk(repository)))
        return real not in self._temps and all(
            self.is_temp(folder) and not within(self.checkout, folder) and not self._keeper(folder)
            for folder in folders
        )

    def kept_below(self, real: str) -> list[tuple[str, Why]]:
        prefix = folded(real).rstrip("/") + "/"
        return [kept for key, kept in self._kept.items() if key.startswith(prefix)]

    def protected_below(self, real: str) -> Iterator[str]:
        if self._protect and below(real, self.workspace) is not None:
            for folder, folders, files in os.walk(self.view.on_disk(real)):
                folders[:] = (name for name in folders if name != ".git")
                yield from filter(self._is_protected, (f"{self.view.seen(folder)}/{name}" for name in files))

    def _against_entry(self, real: str, change: Change) -> Iterator[Denied]:
        why = self._keeper(real)
        if why is Why.IGNORED:
            if change not in (Change.ADD, Change.ADD_BELOW) and self.view.has(real):
                yield Denied(why, self._shown(real))
        elif why:
            yield self._denial(why, real)
        rest = below(real, self.workspace)
        if rest is not None:
            inside = folded(rest) + "/"
            # A repository that a scaffolding tool made during the run may be deleted again.
            if "/.git/" in inside and not (change is Change.REMOVE and inside.endswith("/.git/")):
                yield Denied(Why.GIT_FILES, self._shown(real))
            if any(f"/{name}/" in inside for name in rules.PROJECT_SETTINGS[:2]):
                yield Denied(Why.SETTINGS, self._shown(real))
            if self._is_protected(real):
                yield Denied(Why.PROTECTED, self._shown(real))

    def _against_folder(self, real: str, change: Change) -> Iterator[Denied]:
        wholes = (self.workspace, self.home) if change is Change.REMOVE else ()
        if any(below(whole, real) is not None for whole in wholes):
            yield Denied(Why.ROOT, real)
        for path, why in self.kept_below(real):
            if (why is not Why.IGNORED or change is Change.REMOVE) and self.view.has(path):
                yield self._denial(why, path)
        for path in self.protected_below(real):
            yield Denied(Why.PROTECTED, self._shown(path))

    def _keeper(self, real: str) -> Why | None:
        """Why this path, or a folder above it, is kept. A workspace inside a locked folder stays writable."""
        key, top = folded(real), folded(self._top)
        why = None
        while key:
            if key in self._kept and (why := self._kept[key][1]) is not Why.IGNORED:
                break
            key = "" if key == top else key.rpartition("/")[0]
        return why

    def _denial(self, why: Why, real: str) -> Denied:
        if why is Why.CHECKOUT:
            return Denied(why, real, self._in_copy(real))
        return Denied(why, self._shown(real))

    def _is_owners(self, real: str) -> bool:
        """Whether the path is in the checkout that the workspace is a copy of."""
        if not self.exposed or within(real, self.exposed.root):
            return False
        return below(real, self.exposed.checkout_root) is not None

    def _in_copy(self, real: str) -> str:
        if not (self.exposed and self._is_owners(real)):
            return real
        return self.exposed.root + (below(real, self.exposed.checkout_root) or "")

    def _is_protected(self, real: str) -> bool:
        return bool(self._protect) and protected(self._protect, below(real, self.workspace) or "")

    def _shown(self, real: str) -> str:
        return real.removeprefix(self.workspace + "/")
