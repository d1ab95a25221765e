"""Telling the items' work from the owner's: what each commit holds, and what stays staged."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from leopold_driver.driver.control.commits.edits import Edit, Version
from leopold_driver.driver.journal.progress import Landing
from leopold_driver.driver.workspace.repository import CannotCommit
from leopold_driver.driver.workspace.snapshots.entries import Entries, differing, folders_of
from leopold_driver.text import listed

Merge = Callable[[Entries, Entries, Entries], tuple[Entries, list[str]]]
"""From base, ours and theirs to the merged entries and the paths in conflict."""

_BY_HAND = "Commit that file by hand, then run `leopold commit` again for the rest."


@dataclass
class Sorted:
    """`due` is still to be committed, HEAD has what is `held`, and the owner has since dropped `gone`."""

    due: list[Edit] = field(default_factory=list)
    held: list[Edit] = field(default_factory=list)
    gone: list[Edit] = field(default_factory=list)


def sort_edits(edits: Sequence[Edit], head: Entries, on_disk: Mapping[str, Version], merge: Merge) -> Sorted:
    by_path = defaultdict(list)
    for edit in edits:
        by_path[edit.path].append(edit)
    result, round_trips = Sorted(), []
    for path, series in by_path.items():
        start, committed = series[0].old, head.get(path)
        # Versions that leave the file as it began are in HEAD whether or not anybody committed them.
        held = _through_last(e.new != start and holds(committed, start, e.new, merge) for e in series)
        found_next = [*(edit.old for edit in series[1:]), on_disk[path]]
        gone = _through_last(
            found != edit.new and (found == committed or holds(found, edit.new, start, merge))
            if edit.new != start
            else False
            for edit, found in zip(series, found_next, strict=True)
        )
        rest = series[max(held, gone) :]
        result.held += series[:held]
        result.gone += series[held:gone]
        if rest and rest[0].old == rest[-1].new:
            round_trips += rest
        else:
            result.due += rest
    # A file that came and went has a place in the items' commits, and none after a commit by hand.
    by_hand = max((edit.landing for edit in result.held), default=-1)
    skipped = {edit.path for edit in round_trips if edit.landing <= by_hand}
    for edit in round_trips:
        (result.held if edit.path in skipped else result.due).append(edit)
    return result


def apply(
    landing: Landing,
    edits: Sequence[Edit],
    tree: Entries,
    renames: Mapping[str, str],
    unfinished: Mapping[str, Landing],
    merge: Merge,
) -> Entries:
    """`tree` with the landing's edits. `unfinished` names the pending item that last changed a path."""
    old = {edit.path: edit.old for edit in edits if edit.old}
    new = {edit.path: edit.new for edit in edits if edit.new}
    merged, conflicts = merge(old, tree, new)
    # Under its new name, a file that was never committed would pass for the item's own.
    for source, target in renames.items():
        if source not in tree and source not in unfinished and target in new:
            raise CannotCommit(
                f"item {landing.number} moved {source}, which is not committed, to {target}. {_BY_HAND}"
            )
    conflicts += [source for source in renames if source not in tree and source in unfinished]
    if not conflicts:
        return merged
    path = conflicts[0]
    changed = f"item {landing.number} changed {listed(conflicts, 1)}"
    if path in unfinished:
        raise CannotCommit(
            f"{changed} on top of the work of item {unfinished[path].number}, which is still pending. "
            "Drive again until that is verified, or commit the file by hand."
        )
    cause = "where it also has changes of yours" if path in tree else "a file that you have not committed"
    raise CannotCommit(f"{changed}, {cause}, and the two cannot be told apart. {_BY_HAND}")


def move_index(
    staged: Entries, versions: Sequence[Entries], on_disk: Mapping[str, Version], merge: Merge
) -> dict[str, tuple[Version, Version]]:
    """Each entry that must change, before and after, as HEAD goes through `versions`."""
    moves = {}
    for path in {path for older, newer in pairwise(versions) for path in differing(older, newer)}:
        mine, series = staged.get(path), [version.get(path) for version in versions]
        if mine in series:
            if mine != series[-1]:
                moves[path] = (mine, series[-1])
            continue
        # The owner may have staged some of the items' work too.
        base = next(version for version in reversed(series) if holds(mine, series[0], version, merge))
        merged, conflicts = merge(*_alone(base, mine, series[-1]))
        if conflicts and mine != on_disk[path]:
            raise _staged_in_the_way([path])
        if merged.get("file") != mine:
            moves[path] = (mine, merged.get("file"))
    after = {path for path in {*staged, *moves} if path not in moves or moves[path][1]}
    if clashes := folders_of(after) & after:
        raise _staged_in_the_way(clashes)
    return moves


def _staged_in_the_way(paths: Collection[str]) -> CannotCommit:
    return CannotCommit(
        f"what you have staged for {min(paths)} overlaps the items' work. Commit it or unstage it first."
    )


def holds(version: Version, old: Version, new: Version, merge: Merge) -> bool:
    """Whether `version` already has the change from `old` to `new`."""
    if new in (old, version):
        return True
    if version == old:
        return False
    base, ours, theirs = _alone(old, version, new)
    return merge(base, ours, theirs) == (ours, [])


def _alone(*versions: Version) -> list[Entries]:
    return [{"file": version} if version else {} for version in versions]


def _through_last(flags: Iterable[bool]) -> int:
    """How many there are, up to and including the last that is true."""
    return max((count for count, flag in enumerate(flags, 1) if flag), default=0)
