"""What differs between two snapshots, as a list and as a patch. Nothing here writes."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from leopold_driver.driver.workspace.snapshots.entries import within
from leopold_driver.driver.workspace.snapshots.store import FILES, MODES, Store
from leopold_driver.git import split_paths

Status = Literal["added", "modified", "deleted"]

_STATUSES: dict[str, Status] = {"A": "added", "D": "deleted"}
_DIFF = ("diff-tree", "-r", "--no-renames")
_PATHS_PER_CALL = 200
_LONGEST_READ = 65_536


@dataclass(frozen=True)
class Change:
    """`added` and `removed` count lines. Both are 0 for a binary file or a change of mode."""

    path: str
    status: Status
    added: int
    removed: int


def changes(store: Store, a: str, b: str) -> list[Change]:
    records = iter(split_paths(store.git(*_DIFF, "-z", "--raw", "--numstat", a, b)))
    statuses: dict[str, Status] = {}
    found: dict[str, Change] = {}
    # Git gives every status first, then the counts, and files/ before modes/.
    for record in records:
        if record.startswith(":"):
            statuses[next(records)] = _STATUSES.get(record[-1], "modified")
            continue
        added, removed, name = record.split("\t", 2)
        if name.startswith(MODES):
            path = name.split("/", 2)[2]
            found.setdefault(path, Change(path, "modified", 0, 0))
        else:
            path = name.removeprefix(FILES)
            counts = (0, 0) if added == "-" else (int(added), int(removed))
            found[path] = Change(path, statuses[name], *counts)
    return [found[path] for path in sorted(found)]


def patch(
    store: Store, a: str, b: str, paths: Iterable[str] | None, binary: bool
) -> Generator[bytes, None, None]:
    """The patch in pieces, each a line or part of a very long one."""
    options = (*_DIFF, "--patch", f"--relative={FILES}", *(["--binary"] if binary else []))
    for batch in [[FILES]] if paths is None else _batches(store, a, b, set(paths)):
        with store.pipes(*options, a, b, "--", *batch) as (_, output):
            while piece := output.readline(_LONGEST_READ):
                yield piece


def _batches(store: Store, a: str, b: str, wanted: set[str]) -> Iterator[Sequence[str]]:
    """The wanted names that changed, in runs short enough for a command line."""
    changed = split_paths(store.git(*_DIFF, "-z", "--name-only", f"--relative={FILES}", a, b))
    selected = {path for path in changed if within(path, wanted)}
    # Where a file and a folder swapped, the one name already brings in all that is below it.
    names = [FILES + path for path in sorted(selected) if not within(path.rpartition("/")[0], selected)]
    for start in range(0, len(names), _PATHS_PER_CALL):
        yield names[start : start + _PATHS_PER_CALL]
