"""What snapshots leave out: how it gets into a copy, and what of it reaches the checkout."""

import os
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from leopold_driver.driver.workspace.copy import builds, trees
from leopold_driver.driver.workspace.copy.dependencies import duplicate_dependencies, is_generated
from leopold_driver.driver.workspace.copy.hand_over import (
    hand_over_big,
    hand_over_output,
    keep_big,
    replace_dependencies,
)
from leopold_driver.driver.workspace.copy.stamps import Stamp
from leopold_driver.driver.workspace.snapshots import LeftOut
from leopold_driver.files import remove_tree

# Every copy hands over to the same checkout.
_CHECKOUT_LOCK = threading.Lock()


@dataclass
class _Loan:
    """Something duplicated into the copy, and how each side stood then."""

    kind: LeftOut
    original: Stamp
    duplicate: Stamp


class LeftOutFiles:
    """One copy's dependencies, configured builds and big files. Paths are relative to the roots.

    `read_only` are to be mounted over the copy. What stands in for them there is empty, so the
    copy's snapshots must pass over it.
    """

    def __init__(
        self, checkout_root: Path, copy_root: Path, *, mounted: bool, wanted: Callable[[str], bool]
    ) -> None:
        self.read_only: list[Path] = []
        self.absent: list[str] = []
        self._checkout = checkout_root
        self._copy = copy_root
        self._mounted = mounted
        self._seen_at = checkout_root if mounted else copy_root
        self._wanted = wanted
        self._loans: dict[str, _Loan] = {}
        self._mount_points: set[str] = set()
        self._own: dict[str, LeftOut] = {}

    def lend(self, in_checkout: Mapping[str, LeftOut]) -> None:
        """Give the copy what the checkout has now.

        Call it before bringing the copy's files up to date: it clears a path that is no longer left out.
        """
        due = {path: kind for path, kind in sorted(in_checkout.items()) if self._is_due(path, kind)}
        for path in {*self._loans, *self._mount_points}.difference(due):
            self._remove(path)
        self.read_only, self.absent = [], []
        for path, kind in due.items():
            if kind is not LeftOut.TOO_BIG or self._wanted(path):
                self._lend(path, kind)
            elif self._mounted:
                self.read_only.append(self._make_mount_point(path))
            else:
                self._leave_absent(path)

    def adopt(self, in_copy: Mapping[str, LeftOut]) -> None:
        """What the setup commands made is the copy's own, and what they changed is no item's work."""
        self._own |= self._made(in_copy)
        self.absent = [path for path in self.absent if path not in self._own]
        for path, loan in self._loans.items():
            if loan.duplicate.changed():
                loan.duplicate = _stamp(self._copy / path, loan.kind)

    def to_hand_over(self, in_copy: Mapping[str, LeftOut]) -> list[str]:
        """The dependencies and big files that would be lost with the copy."""
        kinds = (LeftOut.DEPENDENCIES, LeftOut.TOO_BIG)
        return sorted(path for path, kind in self._changed(in_copy).items() if kind in kinds)

    def hand_over(self, in_copy: Mapping[str, LeftOut], keep: Path) -> list[str]:
        """Give the checkout what a landed item made or changed. Returns what the owner must know."""
        notes = []
        with _CHECKOUT_LOCK:
            for path, kind in sorted(self._changed(in_copy).items()):
                if _is_there(self._copy, path):
                    notes += self._hand_over(path, kind, keep)
        return notes

    def hold_back(self, in_copy: Mapping[str, LeftOut], keep: Path) -> list[str]:
        """Like `hand_over`, for a checkout that is to stay as it is. Big files are copied to `keep`."""
        notes = []
        for path, kind in sorted(self._changed(in_copy).items()):
            if kind is LeftOut.TOO_BIG and _is_there(self._copy, path):
                notes.append(keep_big(path, self._copy, keep))
            elif kind is LeftOut.DEPENDENCIES:
                notes.append(f"It changed {path} in its copy alone. Install again when you take the branch.")
        self.adopt({path: kind for path, kind in in_copy.items() if kind is not LeftOut.CACHE})
        return notes

    def discard(self, in_copy: Mapping[str, LeftOut]) -> None:
        """Remove what an item that did not land made or changed."""
        changed = [path for path, loan in self._loans.items() if loan.duplicate.changed(thorough=True)]
        for path in [*changed, *self._made(in_copy)]:
            self._remove(path)

    def _is_due(self, path: str, kind: LeftOut) -> bool:
        return kind is not LeftOut.CACHE and not self._is_own(path) and _is_there(self._checkout, path)

    def _is_own(self, path: str) -> bool:
        holds = (own.startswith(f"{path}/") for own, kind in self._own.items() if kind is not LeftOut.CACHE)
        return not self._own.keys().isdisjoint(_lineage(path)) or any(holds)

    def _changed(self, in_copy: Mapping[str, LeftOut]) -> dict[str, LeftOut]:
        changed = {path: loan.kind for path, loan in self._loans.items() if loan.duplicate.changed()}
        return changed | self._made(in_copy)

    def _made(self, in_copy: Mapping[str, LeftOut]) -> dict[str, LeftOut]:
        lent = {*self._loans, *self._mount_points}
        fresh = (path for path in in_copy if lent.isdisjoint(_lineage(path)) and not self._is_own(path))
        return {path: in_copy[path] for path in fresh}

    def _lend(self, path: str, kind: LeftOut) -> None:
        loan = self._loans.get(path)
        if loan and loan.kind is kind and _is_there(self._copy, path) and not loan.original.changed():
            return
        source = self._checkout / path
        if kind is LeftOut.CONFIGURED_BUILD and not builds.can_duplicate(source, mounted=self._mounted):
            self._leave_absent(path)
            return
        with _CHECKOUT_LOCK:
            trees.remove_drafts(source)
        try:
            original = self._duplicate(path, kind)
            if original.changed():
                # An install, or another copy's hand-over, ran meanwhile and left a mixture.
                original = self._duplicate(path, kind)
        except (FileNotFoundError, PermissionError):
            self._remove(path)
            self._leave_absent(path)
            return
        self._loans[path] = _Loan(kind, original, _stamp(self._copy / path, kind))

    def _duplicate(self, path: str, kind: LeftOut) -> Stamp:
        source = self._checkout / path
        target = self._clear(path)
        if kind is LeftOut.CONFIGURED_BUILD:
            original = Stamp(builds.configuration(source))
            builds.duplicate_build(path, self._checkout, self._copy, mounted=self._mounted)
            return original
        original = _stamp(source, kind)
        if kind is LeftOut.DEPENDENCIES:
            # Behind a link, it belongs to another checkout of the project.
            its_root = Path(str(source.resolve()).removesuffix(f"/{path}"))
            duplicate_dependencies(source, target, its_root, self._seen_at)
        else:
            duplicator = trees.Duplicator(self._checkout, self._seen_at)
            duplicator.tree(str(source), str(target), duplicator.copy)
        return original

    def _make_mount_point(self, path: str) -> Path:
        source = self._checkout / path
        is_made = path in self._mount_points and _is_there(self._copy, path)
        if not is_made or source.is_dir() != (self._copy / path).is_dir():
            point = self._clear(path)
            if source.is_dir():
                point.mkdir(exist_ok=True)
            else:
                point.touch()
            self._mount_points.add(path)
        return source

    def _leave_absent(self, path: str) -> None:
        if path in self._loans:
            self._remove(path)
        if not _is_there(self._copy, path):
            self.absent.append(path)

    def _clear(self, path: str) -> Path:
        """An empty place in the copy, with real folders above it."""
        for folder in reversed(_lineage(path)[1:]):
            place = self._copy / folder
            if place.is_symlink() or place.is_file():
                place.unlink()
            place.mkdir(exist_ok=True)
        self._remove(path)
        return self._copy / path

    def _remove(self, path: str) -> None:
        self._loans.pop(path, None)
        self._mount_points.discard(path)
        if _is_there(self._copy, path):
            remove_tree(self._copy / path)

    def _hand_over(self, path: str, kind: LeftOut, keep: Path) -> list[str]:
        if kind is LeftOut.DEPENDENCIES:
            return self._hand_over_dependencies(path)
        if kind is LeftOut.TOO_BIG:
            self._loans.pop(path, None)
            return hand_over_big(path, self._copy, self._checkout, keep)
        if kind is LeftOut.CACHE:
            return hand_over_output(path, self._copy, self._checkout)
        if path in self._loans:
            self._loans[path].duplicate = _stamp(self._copy / path, kind)
        return []

    def _hand_over_dependencies(self, path: str) -> list[str]:
        loan = self._loans.pop(path, None)
        cause = replace_dependencies(
            path, self._copy, self._seen_at, self._checkout, loan.original if loan else None
        )
        if cause:
            self._remove(path)
            return [
                f"The item changed {self._checkout / path}, but yours stays as it is: {cause}. "
                "Install the project's dependencies again to get the item's."
            ]
        kind = LeftOut.DEPENDENCIES
        self._loans[path] = _Loan(kind, _stamp(self._checkout / path, kind), _stamp(self._copy / path, kind))
        return []


def _stamp(path: Path, kind: LeftOut) -> Stamp:
    if kind is LeftOut.DEPENDENCIES:
        return Stamp(path.resolve(), is_generated)
    return Stamp(path)


def _lineage(path: str) -> list[str]:
    """The path, and then each folder above it."""
    return [path, *(str(folder) for folder in PurePosixPath(path).parents[:-1])]


def _is_there(root: Path, path: str) -> bool:
    """Through a symlinked folder, a path of the copy could be one of the owner's."""
    return os.path.lexists(root / path) and not any((root / up).is_symlink() for up in _lineage(path)[1:])
