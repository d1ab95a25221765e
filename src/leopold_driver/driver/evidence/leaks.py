"""The files in which an item's work has put a secret, or the stand-in for one. All of this blocks."""

from collections.abc import Callable, Iterable

from leopold_driver.artifacts import is_built
from leopold_driver.driver.journal.values import Work
from leopold_driver.driver.workspace.snapshots import Snapshots
from leopold_driver.known_secrets import KnownSecrets


def leaks_in(snapshots: Snapshots, work: Work, secrets: KnownSecrets) -> list[tuple[str, str]]:
    """Each path that git does not ignore, with the name of each secret that the work has put there."""
    if not secrets:
        return []
    return _added(snapshots, work, secrets.names_in, ignored_too=False)


def stand_ins_in(snapshots: Snapshots, work: Work, secrets: KnownSecrets) -> list[tuple[str, str]]:
    """Each path, with each `[redacted NAME]` that the work has copied there from a prompt.

    Ignored files count, since they land too, and `.env` is the likeliest to be spoiled.
    """
    if not secrets:
        return []
    return _added(snapshots, work, secrets.stand_ins_in, ignored_too=True)


def _added(
    snapshots: Snapshots, work: Work, find: Callable[[bytes], Iterable[str]], *, ignored_too: bool
) -> list[tuple[str, str]]:
    """Each path, with each thing that `find` sees there now and did not before."""
    if work.base == work.tree:
        return []
    store = snapshots.store
    differences = store.entries(work.base).differences(store.entries(work.tree))
    added: list[tuple[str, str]] = []
    with store.blobs() as fetch:
        for path, old, new in differences:
            if new is None or (new.ignored and (is_built(path) or not ignored_too)):
                continue
            found = set(find(fetch(new.blob)))
            if found and old and (ignored_too or not old.ignored):
                found.difference_update(find(fetch(old.blob)))
            added += [(path, one) for one in found]
    return sorted(added)
