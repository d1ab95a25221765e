"""What differs between two snapshots, as a list and as a patch. Nothing here writes."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from leopold_driver.artifacts import is_built
from leopold_driver.driver.workspace.snapshots.entries import parents, same, within
from leopold_driver.driver.workspace.snapshots.store import DIFF, FILES, IGNORED, MAX_TEXT_BYTES, MODES, Store
from leopold_driver.git import split_paths

Status = Literal["added", "modified", "deleted"]

_STATUSES: dict[str, Status] = {"A": "added", "D": "deleted"}
# With --binary, git reads a file before it looks at the size, and would then compare its lines after all.
_ALL_AS_BINARY = ("-c", "diff.default.binary=true")
_PATHS_PER_CALL = 200
_LONGEST_READ = 65_536


@dataclass(frozen=True)
class FileChange:
    """`added` and `removed` count lines. Both are 0 for a binary or very large file, or a change of mode.

    It is `ignored` if either snapshot has it so, and then no patch shows it.
    """

    path: str
    status: Status
    added: int
    removed: int
    ignored: bool = False

    @property
    def is_output(self) -> bool:
        """Whether it is only something that a build or a tool has written."""
        return self.ignored and is_built(self.path)


def changes(store: Store, a: str, b: str) -> list[FileChange]:
    records = iter(split_paths(store.comparison(a, b)))
    statuses: dict[str, Status] = {}
    found: dict[str, FileChange] = {}
    unclear: set[str] = set()
    # Git gives every status first, then the counts, in the order files/, ignored/, modes/.
    for record in records:
        if record.startswith(":"):
            statuses[next(records)] = _STATUSES.get(record[-1], "modified")
            continue
        added, removed, name = record.split("\t", 2)
        path = name.partition("/")[2]
        if name.startswith(MODES):
            unclear |= {path.partition("/")[2]} - found.keys()
        elif path in found:
            # It has moved between files/ and ignored/.
            del found[path]
            unclear.add(path)
        elif path:
            counts = (0, 0) if added == "-" else (int(added), int(removed))
            found[path] = FileChange(path, statuses[name], *counts, name.startswith(IGNORED))
    for path in unclear:
        old, new = store.entries(a)[path], store.entries(b)[path]
        if not same(old, new):
            found[path] = FileChange(path, "modified", 0, 0, old.ignored or new.ignored)
    return _seen_by_both(store, a, b, [found[path] for path in sorted(found)])


def patch(
    store: Store, a: str, b: str, paths: Iterable[str] | None, *, binary: bool
) -> Generator[bytes, None, None]:
    """The patch in pieces, each a line or part of a very long one."""
    shown = _shown(store, a, b, paths)
    large = _large(store, shown) if binary else set()
    # Where a file and a folder swapped, the one name already brings in all that is below it.
    names = {path for path in shown if not within(path.rpartition("/")[0], shown)}
    large_names = names & large.union(*map(parents, large))
    options = (*DIFF, "--patch", f"--relative={FILES}", *(["--binary"] if binary else []))
    for settings, group in (((), names - large_names), (_ALL_AS_BINARY, large_names)):
        for batch in _batches(group):
            with store.pipes(*settings, *options, a, b, "--", *batch) as (_, output):
                while piece := output.readline(_LONGEST_READ):
                    yield piece


def _seen_by_both(store: Store, a: str, b: str, found: list[FileChange]) -> list[FileChange]:
    """An ignored file that one snapshot did not look at was neither added nor deleted."""
    if not any(change.ignored for change in found):
        return found
    lacking = {"added": store.surroundings(a), "deleted": store.surroundings(b)}
    return [
        change
        for change in found
        if not (change.ignored and change.status in lacking and lacking[change.status].hides(change.path))
    ]


def _shown(store: Store, a: str, b: str, paths: Iterable[str] | None) -> dict[str, list[str]]:
    """The wanted paths that changed and that neither side ignores, each with its old and new blob."""
    records = iter(split_paths(store.comparison(a, b)))
    changed = {next(records): record for record in records if record.startswith(":")}
    wanted = None if paths is None else set(paths)
    shown = {}
    for name, details in changed.items():
        path = name.removeprefix(FILES)
        if (
            name.startswith(FILES)
            and IGNORED + path not in changed
            and (wanted is None or within(path, wanted))
        ):
            shown[path] = details.split()[2:4]
    return shown


def _large(store: Store, shown: dict[str, list[str]]) -> set[str]:
    question = "".join(f"{blob}\n" for blobs in shown.values() for blob in blobs)
    answer = store.git("cat-file", "--batch-check=%(objectname) %(objectsize)", stdin=question.encode())
    sizes = (line.split() for line in answer.decode().splitlines())
    large = {blob for blob, size in sizes if size.isdigit() and int(size) > MAX_TEXT_BYTES}
    return {path for path, blobs in shown.items() if not large.isdisjoint(blobs)}


def _batches(paths: Iterable[str]) -> Iterator[Sequence[str]]:
    """Runs of names that are short enough for a command line."""
    names = [FILES + path for path in sorted(paths)]
    for start in range(0, len(names), _PATHS_PER_CALL):
        yield names[start : start + _PATHS_PER_CALL]
