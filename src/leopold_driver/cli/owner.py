"""`leopold stop`, `leopold answer` and `leopold overrule`."""

from typing import Annotated

import typer

from leopold_driver.brief import locate_plan
from leopold_driver.cli.terminal import BriefArgument, GivenBrief, ItemNumber, agrees, say
from leopold_driver.driver import remote
from leopold_driver.driver.status import command_for, load_as_driven
from leopold_driver.text import one_line

Words = Annotated[str, typer.Argument(metavar="TEXT", help="What you want done, in your own words.")]


def stop(
    path: BriefArgument = None,
    after_item: Annotated[bool, typer.Option("--after-item", help="Finish the current item first.")] = False,
) -> None:
    """Stop a running drive, with its work kept."""
    if not remote.stop(locate_plan(path), after_item=after_item):
        say("No drive is running on this brief.")
    else:
        say("The drive will stop after its current item." if after_item else "Stopped, with all work kept.")


def answer(path: GivenBrief, number: ItemNumber, text: Words) -> None:
    """Answer a parked item, during the run or after it. On a @human item this ticks the box."""
    from leopold_driver.driver.undo import numbered

    brief = load_as_driven(path)
    item = numbered(brief.plan, number)
    heard_by_driver = remote.answer(brief, item, text)
    say(f"Logged as your decision. Item {item.number} is {'ticked' if item.human else 'open again'}.")
    say("The running drive has it." if heard_by_driver else f"To go on: {command_for(brief, 'drive')}")


def overrule(
    path: GivenBrief,
    name: Annotated[str, typer.Argument(metavar="D<n>", help="The decision, as DECISIONS.md names it.")],
    text: Words,
    yes: Annotated[bool, typer.Option("--yes", help="Add the line to the charter without asking.")] = False,
) -> None:
    """Replace a decision with your own, and have its item done again."""
    from leopold_driver.driver import rulings

    brief = load_as_driven(path)
    done = remote.with_ledger(brief, "overrule", lambda ledger: rulings.overrule(ledger, name, text))
    say(f"Logged as D{done.ruling.number}, which binds every later worker.")
    if done.item is None:
        say("Its item is no longer in the plan, so nothing was undone.")
    elif done.conflict:
        say(f"Item {done.item.number} is open again. Later edits overlap its work, so that is left in.")
    else:
        say(f"Item {done.item.number} is open again, to be done by your ruling.")
    if done.later:
        say("These came later, and may rest on the old decision:", "yellow")
        for item in done.later:
            say(f"  {item.number}. {one_line(item.text, 200)}")
    if brief.charter_path:
        line = rulings.charter_line(done.ruling.fork, text)
        say(f"\nThis line in the charter would settle such a fork next time:\n{line}")
        if yes or agrees("Add it?"):
            rulings.add_to_charter(brief.charter_path, line)
            say(f"Added to {brief.charter_path}.")
    say(f"To go on: {command_for(brief, 'drive')}")
