"""Making good what a killed drive left: a step half taken, work half delivered, and work in its copies."""

import glob
import os

from anyio import to_thread

from leopold_driver.brief import Item
from leopold_driver.driver.endings import CUT_SHORT, Held
from leopold_driver.driver.journal.progress import Progress
from leopold_driver.driver.journal.records import ItemPaused, ItemReset
from leopold_driver.driver.journal.values import Work
from leopold_driver.driver.states import State
from leopold_driver.driver.workspace.checkout import take_back
from leopold_driver.driver.workspace.copy.layout import Layout
from leopold_driver.driver.workspace.copy.links import repoint_links
from leopold_driver.driver.workspace.copy.redirect import repair_environments
from leopold_driver.driver.workspace.ledger import Ledger
from leopold_driver.driver.workspace.place import set_aside_record
from leopold_driver.driver.workspace.sources import store_command
from leopold_driver.gate.lock import Audit


async def recover(ledger: Ledger) -> None:
    """Afterwards no item is under way, and no copy holds anything that is not on record."""
    for path in ledger.brief.files:
        # A kill in the middle of `replace_file` leaves its draft among the owner's files.
        target = path.resolve()
        for draft in target.parent.glob(f".{glob.escape(target.name)}.*.leopold-draft"):
            draft.unlink(missing_ok=True)
    if ledger.history.workspace != ledger.brief.workspace:
        return
    await ledger.finish_step()
    await take_back(ledger)
    for key, progress in ledger.history.running().items():
        item = ledger.brief.plan.find(key) or Item(0, key, progress.text, "", 0, False)
        if progress.copy:
            await _shelve(ledger, item, progress, progress.copy)
        else:
            ledger.record(ItemPaused(), item)


async def _shelve(ledger: Ledger, item: Item, progress: Progress, name: str) -> None:
    brief, state = ledger.brief, ledger.folder
    layout = Layout.load(state.copies / name, brief.workspace)
    await to_thread.run_sync(repair_environments, os.environ, layout.checkout_root, layout.root)
    tree = progress.settled
    if tree is None and not layout.workspace.is_dir():
        ledger.record(ItemReset(f"The copy that it worked in is gone, so it starts again: {item.text}"), item)
        return
    if tree is None:
        tree = await to_thread.run_sync(_read_copy, ledger, layout, progress.base)
    held = CUT_SHORT
    if Audit((), layout.git_lock, keep_index=False).look().wiped:
        held = Held(State.OPEN, "git overwrote its files, so it starts afresh", spoiled=True)
    ledger.record(set_aside_record(item, held, Work(progress.base, tree)), item)
    if tree != progress.base and not brief.plan.find(item.key):
        patch = f"{store_command(brief, state)} diff --binary {progress.base}:files {tree}:files"
        ledger.notice(f"For the work on an item that left the plan: {patch}")


def _read_copy(ledger: Ledger, layout: Layout, base: str) -> str:
    snapshots = layout.snapshots(ledger.brief, ledger.snapshots.store)
    repoint_links(layout.workspace, snapshots.links(base), layout.root, layout.checkout_root)
    return snapshots.take(base)
