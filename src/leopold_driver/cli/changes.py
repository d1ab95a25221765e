"""`leopold diff` and `leopold undo`."""

import sys
from typing import Annotated

import typer

from leopold_driver.cli.terminal import BriefArgument, GivenBrief, ItemNumber, console, say
from leopold_driver.driver.remote import with_ledger
from leopold_driver.driver.status import command_for, load_as_driven, read_history
from leopold_driver.text import one_line, printable


def diff(
    path: BriefArgument = None,
    number: Annotated[int | None, typer.Argument(metavar="[N]", help="By default, every item.")] = None,
) -> None:
    """Show an item's own change, set-aside work too. Piped, it is a patch for `git apply`."""
    from rich.syntax import Syntax

    from leopold_driver.driver.undo import changes_of, numbered

    if path and number is None and str(path).isdigit() and not path.exists():
        path, number = None, int(str(path))
    brief = load_as_driven(path)
    history = read_history(brief)
    items = [*brief.plan.items] if number is None else [numbered(brief.plan, number)]
    if number is not None and not history.landings_of(items[0].key):
        items = [*(outer for outer in brief.plan.items if items[0].key in outer.inner), *items]
    found = [shown for item in items for shown in changes_of(brief, history, item) if shown.patch]
    if not found:
        say(f"No change is on record for {'this plan' if number is None else f'item {number}'}.", stderr=True)
    screen = console()
    for shown in found:
        say(f"# Item {shown.item.number} ({shown.where}): {one_line(shown.item.text, 200)}", "bold")
        if screen.is_terminal:
            screen.print(Syntax(printable(shown.patch), "diff", theme="ansi_dark", word_wrap=True))
        else:
            sys.stdout.buffer.write(shown.patch.encode(errors="surrogateescape"))
            sys.stdout.flush()


def undo(path: GivenBrief, number: ItemNumber) -> None:
    """Take one item's change out of the workspace, and reopen its box."""
    from leopold_driver.driver import undo as undoing

    brief = load_as_driven(path)
    item = undoing.numbered(brief.plan, number)
    paths = with_ledger(brief, "undo", lambda ledger: undoing.undo(ledger, item))
    say(f"Item {item.number} is open again, and the next drive starts it afresh.")
    if item.key in read_history(brief).aside:
        say(f"Its set-aside work will not be used. Until then: {command_for(brief, 'diff', item.number)}")
    for changed in paths:
        say(f"  undone: {changed}")
