"""`leopold stop`, `leopold answer` and `leopold overrule`."""

from typing import Annotated

import typer

from leopold_driver.brief import locate_plan
from leopold_driver.cli.changes import show_later
from leopold_driver.cli.terminal import BriefArgument, agrees, item_number, say, with_optional_brief
from leopold_driver.driver.control import remote
from leopold_driver.driver.journal.folder import StateFolder
from leopold_driver.driver.report.status import load_as_driven

_TEXT = "TEXT is what you want done, in your own words."


def stop(
    path: BriefArgument = None,
    after_item: Annotated[bool, typer.Option("--after-item", help="Finish the current item first.")] = False,
) -> None:
    """Stop a running drive, with its work kept."""
    if not remote.stop(StateFolder(locate_plan(path)), after_item=after_item):
        say("No drive is running on this brief.")
    else:
        say("The drive will stop after its current item." if after_item else "Stopped, with all work kept.")


def answer(
    words: Annotated[
        list[str], typer.Argument(metavar="[BRIEF] N TEXT", help=f"N is as `status` shows it. {_TEXT}")
    ],
) -> None:
    """Answer a parked item, during the run or after it. On a @human item this ticks the box."""
    from leopold_driver.driver.control import rulings
    from leopold_driver.driver.control.undo import numbered

    path, [number, text] = with_optional_brief(words, "N", "TEXT")
    wanted = item_number(number)
    brief, folder = load_as_driven(path)
    item = numbered(brief.plan, wanted)
    heard_by_driver = rulings.answer(brief, folder, item, text)
    say(f"Logged as your decision. Item {item.number} is {'ticked' if item.human else 'open again'}.")
    say("The running drive has it." if heard_by_driver else f"To go on: {brief.command('drive')}")


def overrule(
    words: Annotated[
        list[str],
        typer.Argument(metavar="[BRIEF] D<n> TEXT", help=f"D<n> is as DECISIONS.md names it. {_TEXT}"),
    ],
    yes: Annotated[bool, typer.Option("--yes", help="Add the line to the charter without asking.")] = False,
) -> None:
    """Replace a decision with your own, and have its item done again."""
    from leopold_driver.driver.control import rulings
    from leopold_driver.driver.control.claim import with_ledger

    path, [name, text] = with_optional_brief(words, "D<n>", "TEXT")
    brief, folder = load_as_driven(path)
    done = with_ledger(brief, folder, "overrule", lambda ledger: rulings.overrule(ledger, name, text))
    say(f"Logged as D{done.ruling.number}, which binds every later worker.")
    if done.item is None:
        say("Its item is no longer in the plan, so nothing was undone.")
    elif done.conflict:
        say(f"Item {done.item.number} is open again. Later edits overlap its work, so that is left in.")
    else:
        say(f"Item {done.item.number} is open again, to be done by your ruling.")
    show_later(done.later, "the old decision")
    if brief.charter_path:
        line = rulings.charter_line(done.ruling.fork, text)
        say(f"\nThis line in the charter would settle such a fork next time:\n{line}")
        if yes or agrees("Add it?"):
            rulings.add_to_charter(brief.charter_path, line)
            say(f"Added to {brief.charter_path}.")
    say(f"To go on: {brief.command('drive')}")
