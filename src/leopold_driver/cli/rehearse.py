"""`leopold rehearse`."""

import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import typer

from leopold_driver.brief import Brief, Item
from leopold_driver.cli.terminal import BriefArgument, JsonFlag, print_json, say
from leopold_driver.driver.journal.activity import Checking
from leopold_driver.driver.journal.moved import find_state
from leopold_driver.driver.journal.records import Event, Notice, TurnStarted, Waiting
from leopold_driver.driver.plan.kept_ticks import with_progress
from leopold_driver.driver.plan.resuming import load_to_drive
from leopold_driver.text import cost_in_words, counted, one_line

if TYPE_CHECKING:
    from leopold_driver.interview.rehearsal import Fork, Rehearsal

_OUTPUT_LINES = 5


def rehearse(path: BriefArgument = None, as_json: JsonFlag = False) -> None:
    """Find tonight's likely forks and weak checks now. It leaves the workspace as it is."""
    from leopold_driver.cli.signals import run_until_signal

    brief = load_to_drive(path)
    brief = with_progress(brief, find_state(brief.plan_path).history(), new_run=False)
    code = run_until_signal(lambda: _rehearse(brief, as_json))
    raise typer.Exit(130 if code is None else code)


async def _rehearse(brief: Brief, as_json: bool) -> int:
    """The exit code."""
    from leopold_driver.interview import rehearsal, rehearsal_talk

    found = await rehearsal.rehearse(brief, _show_progress)
    settled = []
    if as_json:
        print_json(_as_json(found))
    else:
        _show(found)
        if brief.charter_path and sys.stdin.isatty() and sys.stdout.isatty():
            from leopold_driver.cli.dialogue import Terminal

            settled = await rehearsal_talk.settle_now(found.forks, brief.charter_path, Terminal())
    parked = {*found.owners, *(fork.item for fork in found.forks if fork.parks and fork not in settled)}
    if not as_json:
        outlook = f"{counted(len(parked), 'item')} would park" if parked else "Nothing foreseen would park"
        red = f", and {counted(len(found.red), 'verification command')} must turn green" if found.red else ""
        cost = cost_in_words(found.cost_usd, is_estimate=found.cost_is_estimate)
        say(f"\n{outlook}{red}. The rehearsal cost {cost}.", "bold")
    if found.cut_short:
        say(f"It is not whole: {found.cut_short}.", "yellow", stderr=True)
    return 4 if found.cut_short else 3 if parked else 0


def _show_progress(event: Event) -> None:
    match event:
        case TurnStarted(role="scout"):
            say("reading the workspace for likely forks", "dim", stderr=True)
        case Notice():
            say(str(event), "yellow", stderr=True)
        case Checking() | TurnStarted() | Waiting():
            say(str(event), "dim", stderr=True)


def _show(found: "Rehearsal") -> None:
    _section("Likely forks", map(_fork_lines, found.forks))
    _section("Waiting for you in any case", map(_named, found.owners))
    _section(
        "Red already: no box is ticked until these pass",
        (
            "\n    ".join([f"{check.command} ({check.result})", *check.output.splitlines()[-_OUTPUT_LINES:]])
            for check in found.red
        ),
    )
    _section(
        "Green before any work: these cannot tell done from not done",
        (f"Item {item.number}: {command}" for item, command in found.toothless),
    )
    _section("No check of their own", map(_named, found.unchecked))


def _section(title: str, entries: Iterable[str]) -> None:
    if lines := list(entries):
        say(f"\n{title}", "bold")
        say("\n".join(f"  {line}" for line in lines))


def _named(item: Item) -> str:
    return f"Item {item.number}: {one_line(item.text, 200)}"


def _fork_lines(fork: "Fork") -> str:
    lines = [f"Item {fork.item.number}: {one_line(fork.question.text)}"]
    if fork.judgement is None:
        lines.append("would park: the judge gave no verdict")
    elif fork.parks:
        why = fork.judgement.why_parked
        lines.append(f"would park: {why[0].lower()}{why[1:]}")
    else:
        ruling, clause = fork.judgement.ruling, fork.judgement.clause
        doubt = ", marked for your review" if _outcome(fork) == "decide_for_review" else ""
        lines.append(f"would decide{doubt}: {one_line(ruling.choice)}")
        lines.append(f'by "{one_line(clause)}"' if clause else "the charter is silent")
    return "\n    ".join(lines)


def _outcome(fork: "Fork") -> str:
    return fork.judgement.course.name.lower() if fork.judgement else "park"


def _as_json(found: "Rehearsal") -> dict[str, Any]:
    forks = [
        {
            "item": fork.item.number,
            "question": fork.question.text,
            "options": [option.label for option in fork.question.options],
            "outcome": _outcome(fork),
            "choice": fork.judgement.ruling.choice if fork.judgement and not fork.parks else None,
            "clause": fork.judgement.clause if fork.judgement else "",
        }
        for fork in found.forks
    ]
    return {
        "forks": forks,
        "needs_owner": [item.number for item in found.owners],
        "red_already": [check.command for check in found.red],
        "green_before_work": [{"item": item.number, "command": command} for item, command in found.toothless],
        "no_check": [item.number for item in found.unchecked],
        "cost_usd": round(found.cost_usd, 6),
        "cost_is_estimate": found.cost_is_estimate,
    }
