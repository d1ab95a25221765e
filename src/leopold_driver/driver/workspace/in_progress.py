"""A look at the files that a worker is still editing, from another process. The run's own are only read."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from leopold_driver.brief import Brief
from leopold_driver.driver.journal.folder import StateFolder
from leopold_driver.driver.journal.progress import Progress
from leopold_driver.driver.journal.values import Work
from leopold_driver.driver.states import State
from leopold_driver.driver.workspace.copy.layout import Layout
from leopold_driver.driver.workspace.snapshots import Snapshots, Store
from leopold_driver.driver.workspace.sources import wanted_patterns


@contextmanager
def work_in_progress(
    brief: Brief, folder: StateFolder, progress: Progress
) -> Iterator[tuple[Snapshots, Work] | None]:
    """The item's work that no snapshot holds yet, if it has any, with what can show it within the block."""
    if not _is_being_edited(progress):
        yield None
        return
    recorded = Store(folder.snapshots(brief.workspace))
    with recorded.scratch() as scratch:
        snapshots = _snapshots(brief, folder, progress, _store_over(recorded, Path(scratch), progress.base))
        if snapshots.folder.is_dir():
            yield snapshots, Work(progress.base, snapshots.take(progress.base))
        else:
            yield None


def has_moved_on(before: Progress, now: Progress) -> bool:
    """If so, its copy may have been refilled or removed during the look."""
    return not _is_being_edited(now) or (before.base, before.copy) != (now.base, now.copy)


def _is_being_edited(progress: Progress) -> bool:
    return progress.state is State.RUNNING and progress.settled is None


def _store_over(recorded: Store, folder: Path, base: str) -> Store:
    """A store that reads the run's objects, and keeps new ones to itself."""
    store = Store(folder)
    store.create()
    (folder / "objects/info").mkdir()
    (folder / "objects/info/alternates").write_bytes(os.fsencode(recorded.folder / "objects") + b"\n")
    store.keep_surroundings(base, recorded.surroundings(base), replace=False)
    return store


def _snapshots(brief: Brief, folder: StateFolder, progress: Progress, store: Store) -> Snapshots:
    if progress.copy is None:
        exclude = (*brief.files, folder.root)
        return Snapshots(brief.workspace, store, exclude, include=wanted_patterns(brief))
    layout = Layout.load(folder.copies / progress.copy, brief.workspace)
    snapshots = layout.snapshots(brief, store)
    snapshots.pin({*layout.set_up_paths, *_adapted_links(layout, snapshots, progress.base)})
    return snapshots


def _adapted_links(layout: Layout, snapshots: Snapshots, base: str) -> Iterator[str]:
    """Those that the driver has changed to suit the copy, which is no work of the item's."""
    for path in snapshots.links(base):
        link = layout.workspace / path
        if link.name == "node_modules" and link.is_dir() and not link.is_symlink():
            yield path
        # It may be a link no longer, or not lead into the copy.
        with suppress(OSError, ValueError):
            in_checkout = layout.checkout_root / link.readlink().relative_to(layout.root)
            if in_checkout == Path(os.fsdecode(snapshots.read(base, path) or b"")):
                yield path
