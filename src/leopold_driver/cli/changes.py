"""`leopold diff` and `leopold undo`."""

import sys
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from leopold_driver.brief import Item
from leopold_driver.cli.terminal import BriefArgument, console, item_number, say, with_optional_brief
from leopold_driver.driver.report.status import load_as_driven
from leopold_driver.text import listed, one_line, printable

if TYPE_CHECKING:
    from leopold_driver.driver.journal.values import Work
    from leopold_driver.driver.workspace.snapshots import Snapshots

# Colouring is slow, and nobody reads more than this on a screen.
_SCREEN_BYTES = 1_000_000


def diff(
    path: BriefArgument = None,
    number: Annotated[int | None, typer.Argument(metavar="[N]", help="By default, every item.")] = None,
) -> None:
    """Show an item's own change, even in progress or set aside. Piped, it is a patch for `git apply`."""
    from leopold_driver.driver.control.undo import numbered, works_of
    from leopold_driver.driver.workspace.in_progress import has_moved_on, work_in_progress
    from leopold_driver.driver.workspace.sources import snapshots_of

    path, number = brief_and_number(path, number)
    brief, folder = load_as_driven(path)
    history, snapshots = folder.history(), snapshots_of(brief, folder)
    items = [*brief.plan.items] if number is None else [numbered(brief.plan, number)]
    if number is not None and not history.landings_of(items[0].key):
        items = [*(outer for outer in brief.plan.items if items[0].key in outer.inner), *items]
    with ExitStack() as looks:
        unrecorded = {}
        for item in items:
            if found := looks.enter_context(work_in_progress(brief, folder, history.items[item.key])):
                unrecorded[item.key] = found
        latest = folder.history() if unrecorded else history
        works = []
        for item in items:
            works += [(item, where, snapshots, work) for where, work in works_of(latest, item)]
            if item.key in unrecorded and not has_moved_on(history.items[item.key], latest.items[item.key]):
                works.append((item, "in progress", *unrecorded[item.key]))
        works = [(item, where, source, work) for item, where, source, work in works if work.base != work.tree]
        for item, where, source, work in works:
            say(f"# Item {item.number} ({where}): {one_line(item.text, 200)}", "bold")
            _show(source, work)
    if not works:
        say(f"No change is on record for {'this plan' if number is None else f'item {number}'}.", stderr=True)


def brief_and_number(path: Path | None, number: int | None) -> tuple[Path | None, int | None]:
    """Of `[BRIEF] [N]`, a lone number is N unless a file has that name."""
    if path and number is None and str(path).isdecimal() and not path.exists():
        return None, int(str(path))
    return path, number


def _show(snapshots: "Snapshots", work: "Work") -> None:
    from rich.syntax import Syntax

    if ignored := snapshots.ignored_changes(work.base, work.tree):
        say(f"# Not shown, since git ignores them: {one_line(listed(ignored))}", "dim")
    screen = console()
    if screen.is_terminal:
        patch = snapshots.diff(work.base, work.tree, limit=_SCREEN_BYTES)
        screen.print(Syntax(printable(patch), "diff", theme="ansi_dark", word_wrap=True))
        return
    sys.stdout.buffer.writelines(snapshots.patch(work.base, work.tree))
    sys.stdout.flush()


def undo(
    words: Annotated[list[str], typer.Argument(metavar="[BRIEF] N", help="N is as `status` shows it.")],
) -> None:
    """Take one item's change out of the workspace, and reopen its box."""
    from leopold_driver.driver.control import undo as undoing
    from leopold_driver.driver.control.claim import with_ledger
    from leopold_driver.driver.report.next_steps import waiting_commits

    path, [number] = with_optional_brief(words, "N")
    brief, folder = load_as_driven(path)
    item = undoing.numbered(brief.plan, item_number(number))
    undone = with_ledger(brief, folder, "undo", lambda ledger: undoing.undo(ledger, item))
    say(f"Item {item.number} is open again, and the next drive starts it afresh.")
    if item.key in folder.history().aside:
        say(f"Its set-aside work will not be used. Until then: {brief.command('diff', item.number)}")
    if undone.revert:
        say(f"Reverted on {undone.revert.branch} by {undone.revert.sha[:7]}.")
    for changed in undone.paths:
        say(f"  undone: {changed}")
    for left, command in undone.left:
        say(
            f"  left as it is, since it has changed again: {left}. As it was before the item: {command}",
            "yellow",
        )
    show_later(undone.later, "it")
    if undone.revert and (waiting := waiting_commits(brief.workspace, undone.revert.branch)):
        say(f"{waiting.purpose}: {waiting.command}", "yellow")


def show_later(items: Sequence[Item], what: str) -> None:
    if items:
        say(f"These came later, and may rest on {what}:", "yellow")
    for item in items:
        say(f"  {item.number}. {one_line(item.text, 200)}")
