"""`leopold stop`, `answer`, `overrule`, `revise` and `accept`."""

import sys
from typing import Annotated

import typer

from leopold_driver.brief import Brief, Decision, Item, locate_plan
from leopold_driver.brief.plan import read_plan
from leopold_driver.cli.changes import show_later
from leopold_driver.cli.terminal import BriefArgument, item_number, say, with_optional_brief
from leopold_driver.driver.control import remote
from leopold_driver.driver.journal.folder import StateFolder
from leopold_driver.driver.journal.guidance import is_guidance
from leopold_driver.driver.journal.inbox import Message
from leopold_driver.driver.report.status import load_as_driven
from leopold_driver.errors import UsageError

_TEXT = "TEXT is what you want done, in your own words."
_ItemAndText = Annotated[
    list[str], typer.Argument(metavar="[BRIEF] N TEXT", help=f"N is as `status` shows it. {_TEXT}")
]


def stop(
    path: BriefArgument = None,
    after_item: Annotated[bool, typer.Option("--after-item", help="Finish the current item first.")] = False,
) -> None:
    """Stop a running drive, with its work kept."""
    if not remote.stop(StateFolder(locate_plan(path)), after_item=after_item):
        say("No drive is running on this brief.")
    else:
        say("The drive will stop after its current item." if after_item else "Stopped, with all work kept.")


def answer(words: _ItemAndText) -> None:
    """Answer a parked item, during the run or after it. On a @human item this ticks the box."""
    from leopold_driver.driver.control import rulings

    brief, folder, item, text = _read_item_and_text(words)
    heard_by_driver = rulings.answer(brief, folder, item, text)
    say(f"Logged as your decision. Item {item.number} is {'ticked' if item.human else 'open again'}.")
    _say_what_follows(brief, heard_by_driver=heard_by_driver)


def overrule(
    words: Annotated[
        list[str],
        typer.Argument(metavar="[BRIEF] D<n> TEXT", help=f"D<n> is as DECISIONS.md names it. {_TEXT}"),
    ],
    yes: Annotated[bool, typer.Option("--yes", help="Add the line to the charter without asking.")] = False,
    rule: Annotated[
        str, typer.Option(metavar="LINE", help="Add this line to the charter, in place of the one offered.")
    ] = "",
) -> None:
    """Replace a decision with your own, and have its item done again."""
    from leopold_driver.driver.control import rulings
    from leopold_driver.driver.control.claim import with_ledger

    path, [name, text] = with_optional_brief(words, "D<n>", "TEXT")
    brief, folder = load_as_driven(path)
    done = with_ledger(brief, folder, "overrule", lambda ledger: rulings.overrule(ledger, name, text))
    say(f"Logged as D{done.ruling.number}, which binds every later worker.")
    if done.item is None and is_guidance(done.ruling):
        return
    if done.item is None:
        say("Its item is no longer in the plan, so nothing was undone.")
    elif done.conflict:
        say(f"Item {done.item.number} is open again. Later edits overlap its work, so that is left in.")
    else:
        say(f"Item {done.item.number} is open again, to be done by your ruling.")
    show_later(done.later, "the old decision")
    line = rule.strip() or rulings.rule_to_offer(folder.history(), done.ruling)
    if brief.charter_path and line:
        _offer_rule(brief, folder, done.ruling, line, agreed=yes or bool(rule.strip()))
    say(f"To go on: {brief.command('drive')}")


def _offer_rule(brief: Brief, folder: StateFolder, ruling: Decision, rule: str, *, agreed: bool) -> None:
    from leopold_driver.driver.control import rulings
    from leopold_driver.driver.control.charter_rules import add_to_charter, as_bullet

    assert brief.charter_path
    line = as_bullet(rule)
    say(f"\nThis line in the charter would settle such a fork next time:\n{line}")
    reply = "y" if agreed else _read_line("Add it? [y/N, or e to edit it] ").lower()
    if reply in ("e", "edit") and (edited := _read_line("The rule: ", line.removeprefix("- "))):
        line, reply = as_bullet(edited), "y"
    if reply in ("y", "yes"):
        add_to_charter(brief.charter_path, line, rulings.rules_replaced_by(folder.history(), ruling))
        say(f"Added to {brief.charter_path}.")
    rulings.keep_rule(brief, folder, ruling, line)


def _read_line(question: str, begun: str = "") -> str:
    """Empty at the end of the input. At a terminal, `begun` is there to be edited."""
    if begun and sys.stdin.isatty() and sys.stdout.isatty():
        from prompt_toolkit import prompt

        try:
            return prompt(question, default=begun).strip()
        except EOFError:
            return ""
    print(question, end="", flush=True)
    reply = sys.stdin.readline()
    if not (sys.stdin.isatty() and reply):
        print()
    return reply.strip()


def revise(words: _ItemAndText) -> None:
    """Reopen a finished item with its work kept, to have something in it changed."""
    from leopold_driver.driver.control.amendments import amend
    from leopold_driver.driver.control.revise import require_revisable
    from leopold_driver.driver.control.rulings import checked

    brief, folder, item, text = _read_item_and_text(words)
    require_revisable(item, brief.plan, folder.history())
    heard_by_driver = amend(brief, folder, Message("revise", item.key, checked(text)))
    say(f"Logged as your decision. Item {item.number} is open again, with its work kept.")
    _say_what_follows(brief, heard_by_driver=heard_by_driver)


def accept(
    words: Annotated[
        list[str],
        typer.Argument(metavar="[BRIEF] D<n>|F<n>", help="A decision or a finding, as the report names it."),
    ],
) -> None:
    """Agree with a decision, or add a finding to the plan as an item."""
    from leopold_driver.driver.control.accept import parse_name

    path, [name] = with_optional_brief(words, "D<n> or F<n>")
    letter, number = parse_name(name)
    brief, folder = load_as_driven(path)
    if letter == "D":
        _accept_decision(brief, folder, f"D{number}")
    else:
        _accept_finding(brief, folder, number)


def _accept_decision(brief: Brief, folder: StateFolder, name: str) -> None:
    from leopold_driver.driver.control.amendments import amend
    from leopold_driver.driver.control.rulings import decision_named

    history = folder.history()
    decision = decision_named(brief, history, name)
    if decision.number in history.overruled:
        raise UsageError(f"You have overruled {name}. `leopold overrule` changes your ruling.")
    if not history.awaits_review(decision):
        say(f"{name} stands, and is not among the decisions to review.")
        return
    amend(brief, folder, Message("accept", text=name))
    say(f"{name} stands, and is no longer among the decisions to review.")


def _accept_finding(brief: Brief, folder: StateFolder, number: int) -> None:
    from leopold_driver.driver.control.accept import finding_to_add
    from leopold_driver.driver.control.amendments import amend

    finding = finding_to_add(brief, folder.history(), number)
    if item := brief.plan.find(finding.key):
        say(f"{finding.name} is in the plan already, as item {item.number}.")
        return
    heard_by_driver = amend(brief, folder, Message("accept", text=finding.name))
    key = finding_to_add(brief, folder.history(), number).key
    if item := read_plan(brief.plan_path, strict=False).find(key):
        say(f"{finding.name} is item {item.number} of the plan: {item.text}")
    _say_what_follows(brief, heard_by_driver=heard_by_driver)


def _read_item_and_text(words: list[str]) -> tuple[Brief, StateFolder, Item, str]:
    from leopold_driver.driver.control.undo import numbered

    path, [number, text] = with_optional_brief(words, "N", "TEXT")
    wanted = item_number(number)
    brief, folder = load_as_driven(path)
    return brief, folder, numbered(brief.plan, wanted), text


def _say_what_follows(brief: Brief, *, heard_by_driver: bool) -> None:
    say("The running drive has it." if heard_by_driver else f"To go on: {brief.command('drive')}")
