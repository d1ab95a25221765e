"""Which of the new ignored paths there is room for."""

import stat
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from leopold_driver.artifacts import is_built
from leopold_driver.driver.workspace.snapshots.entries import (
    MAX_FILE_BYTES,
    MODE,
    SIZE,
    Fingerprint,
    folders_of,
    join,
    parents,
)
from leopold_driver.driver.workspace.snapshots.found import Candidate, Found, Scope, Size
from leopold_driver.driver.workspace.snapshots.left_out import LeftOut
from leopold_driver.driver.workspace.snapshots.listing import status_of
from leopold_driver.driver.workspace.snapshots.rules import matching
from leopold_driver.driver.workspace.snapshots.walk import OverLimit, Walk

FOLDER_LIMIT = Size(200_000_000, 5_000)
TOTAL_LIMIT = Size(500_000_000, 20_000)


@dataclass(frozen=True, eq=False)
class _Lot:
    """Paths that are held or left out together."""

    candidates: tuple[Candidate, ...]
    size: Size
    found: Found


class Admission:
    """It remembers what was too big, and looks again only once that folder's own entries have changed."""

    def __init__(self, include: Sequence[str]) -> None:
        lines = (line.rstrip() for line in include)
        self._patterns = [line for line in lines if line and not line.startswith("#")]
        self._included: set[str] = set()
        self._searched: set[tuple[str, Fingerprint]] = set()
        self._too_big: set[tuple[Candidate, ...]] = set()

    def find(self, scope: Scope) -> Found:
        """All that a snapshot is to hold, and what it leaves out."""
        found = self._walk(scope)
        if included := self._search(scope, found) - self._included:
            self._included |= included | folders_of(included)
            return self._walk(scope)
        return found

    def _walk(self, scope: Scope) -> Found:
        scope = replace(scope, included=self._included)
        walk = Walk(scope)
        walk.workspace()
        found = walk.found
        # An ignored repository, once admitted, may have ignored paths of its own.
        while found.candidates:
            candidates, found.candidates = sorted(found.candidates), []
            held = _ignored_sizes(found, self._included)
            lots = list(self._lots(scope, candidates, held))
            admitted = _fitting(lots, _room(TOTAL_LIMIT, held.get("", Size())))
            for lot in admitted:
                found.add(lot.found)
            for candidate in set(candidates).difference(*(lot.candidates for lot in admitted)):
                found.left_out[candidate.path] = _reason(candidate)
            self._too_big.update(lot.candidates for lot in set(lots).difference(admitted))
        return found

    def _lots(self, scope: Scope, candidates: list[Candidate], held: dict[str, Size]) -> Iterator[_Lot]:
        by_top: dict[str, list[Candidate]] = {}
        for candidate in candidates:
            if candidate.seen[SIZE] <= MAX_FILE_BYTES:
                by_top.setdefault(candidate.top, []).append(candidate)
        for top, group in by_top.items():
            if top not in held:
                yield from self._measured(scope, tuple(group))
                continue
            # The folder stays held, so one large newcomer must not keep the others out.
            lots = [lot for candidate in group for lot in self._measured(scope, (candidate,))]
            yield from _fitting(lots, _room(FOLDER_LIMIT, held[top]))

    def _measured(self, scope: Scope, candidates: tuple[Candidate, ...]) -> list[_Lot]:
        """The lot, unless it is over a folder's limit."""
        if candidates in self._too_big:
            return []
        walk = Walk(scope, FOLDER_LIMIT)
        try:
            walk.ignored(candidates)
        except OverLimit:
            self._too_big.add(candidates)
            return []
        return [_Lot(candidates, walk.size, walk.found)]

    def _search(self, scope: Scope, found: Found) -> set[str]:
        """What the patterns match in the places that have just been left out."""
        if not self._patterns:
            return set()
        places = {
            (path, status_of(scope.on_disk(path)))
            for path, reason in found.left_out.items()
            if reason is not LeftOut.DEPENDENCIES and path not in scope.before.left_out
        }
        paths = {path for path, _ in places - self._searched}
        if not paths:
            return set()
        included = matching(scope.rules.workspace, scope.rules.store, self._patterns, paths)
        self._searched |= places
        return included


def _ignored_sizes(found: Found, included: set[str]) -> dict[str, Size]:
    """How much that is ignored is held already below each folder, not counting what was asked for."""
    sizes: dict[str, Size] = {}
    for folder, names in found.ignored.items():
        counted = [found.files[folder][name][SIZE] for name in names if join(folder, name) not in included]
        if counted:
            for place in {"", folder, *parents(folder)}:
                sizes[place] = sizes.get(place, Size()).plus(Size(sum(counted), len(counted)))
    return sizes


def _room(limit: Size, held: Size) -> Size:
    """What is held stays held however it has grown, and must not shut out every small new file."""
    return Size(
        max(limit.bytes - held.bytes, limit.bytes // 100), max(limit.files - held.files, limit.files // 100)
    )


def _fitting(lots: list[_Lot], room: Size) -> list[_Lot]:
    """The lots that are left once the largest have gone: first by bytes, then by number of files."""
    kept = sorted(lots, key=lambda lot: lot.size)
    total = sum(lot.size.bytes for lot in kept)
    while total > room.bytes:
        total -= kept.pop().size.bytes
    kept.sort(key=lambda lot: lot.size.files)
    total = sum(lot.size.files for lot in kept)
    while total > room.files:
        total -= kept.pop().size.files
    return kept


def _reason(candidate: Candidate) -> LeftOut:
    """Build output can be made again, so too much of it is as good as a cache."""
    if stat.S_ISDIR(candidate.seen[MODE]):
        built = is_built(f"{candidate.path}/")
    else:
        built = is_built(candidate.path) and candidate.seen[SIZE] <= MAX_FILE_BYTES
    return LeftOut.CACHE if built else LeftOut.TOO_BIG
