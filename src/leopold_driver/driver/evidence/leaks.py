"""The files in which an item's work has put a secret, or the stand-in for one. All of this blocks."""

from leopold_driver.artifacts import is_built
from leopold_driver.driver.journal.values import Work
from leopold_driver.driver.workspace.snapshots import Snapshots
from leopold_driver.known_secrets import KnownSecrets


def leaks_in(snapshots: Snapshots, work: Work, secrets: KnownSecrets) -> list[tuple[str, str]]:
    """Each path that git does not ignore, with the name of each secret that the work has put there."""
    if not secrets or work.base == work.tree:
        return []
    store = snapshots.store
    differences = store.entries(work.base).differences(store.entries(work.tree))
    leaks: list[tuple[str, str]] = []
    with store.blobs() as fetch:
        for path, old, new in differences:
            if new is None or new.ignored:
                continue
            names = secrets.names_in(fetch(new.blob))
            if names and old and not old.ignored:
                held_before = secrets.names_in(fetch(old.blob))
                names = [name for name in names if name not in held_before]
            leaks += [(path, name) for name in names]
    return sorted(leaks)


def stand_ins_in(snapshots: Snapshots, work: Work, secrets: KnownSecrets) -> list[tuple[str, str]]:
    """Each path, with each `[redacted NAME]` that the work has copied there from a prompt.

    Ignored files count, since they land too, and `.env` is the likeliest to be spoiled.
    """
    if not secrets or work.base == work.tree:
        return []
    store = snapshots.store
    differences = store.entries(work.base).differences(store.entries(work.tree))
    copied: list[tuple[str, str]] = []
    with store.blobs() as fetch:
        for path, old, new in differences:
            if new is None or (new.ignored and is_built(path)):
                continue
            found = secrets.stand_ins_in(fetch(new.blob))
            if found and old:
                found -= secrets.stand_ins_in(fetch(old.blob))
            copied += [(path, stand_in) for stand_in in found]
    return sorted(copied)
