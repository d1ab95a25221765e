"""`leopold go`."""

import os
import shlex
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from leopold_driver.brief import Brief, Guardrails
from leopold_driver.brief.folder import DEFAULT_FOLDER
from leopold_driver.brief.guardrails import with_overrides
from leopold_driver.cli import plan_view
from leopold_driver.cli.drive import EXIT_CODES, drive_in_terminal, with_guardrail_flags
from leopold_driver.cli.terminal import console, say
from leopold_driver.driver.journal.moved import find_state
from leopold_driver.driver.plan.resuming import load_to_drive, plan_as_driven
from leopold_driver.driver.report.status import as_resumed, preview
from leopold_driver.driver.states import StopReason
from leopold_driver.errors import UsageError
from leopold_driver.person import PersonLeft
from leopold_driver.text import listed

if TYPE_CHECKING:
    from leopold_driver.interview.draft import Revision
    from leopold_driver.interview.planning.goal import Goal
    from leopold_driver.interview.planning.planner import Choice, Planner

_GOAL_HELP = "What you want: words, a file or plan, - for standard input, or a GitHub issue's URL."
_CHECK_HELP = "Add a verification command to the brief. Repeatable."


@with_guardrail_flags
def go(
    words: Annotated[list[str], typer.Argument(metavar="GOAL", help=_GOAL_HELP, show_default=False)],
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Ask nothing, and start at once.")] = False,
    check: Annotated[list[str] | None, typer.Option("--check", metavar="COMMAND", help=_CHECK_HELP)] = None,
    **flags: Any,
) -> None:
    """Plan a goal, show you the plan, and drive it on a branch.

    A flag named after a guardrail is written into the new brief.
    """
    from leopold_driver.cli.dialogue import Terminal
    from leopold_driver.interview.papers import GUARDRAILS
    from leopold_driver.interview.planning import project
    from leopold_driver.interview.planning.goal import other_tools_plan
    from leopold_driver.interview.planning.planner import Choice, Planner
    from leopold_driver.interview.planning.terms import Terms, settings_from
    from leopold_driver.interview.standing import earlier_briefs, last_guardrails, standing_in

    if flags["workspace"]:
        raise UsageError("`leopold go` takes no --workspace. Run it inside the project.")
    if not all(command.strip() for command in check or ()):
        raise UsageError('--check is empty. Give it a command, as in --check "make test".')
    if plan_path := other_tools_plan(" ".join(words)):
        _go_as_it_stands(plan_path, check, flags, yes=yes)
        return
    papers = project.blank_papers()
    workspace = papers.workspace()
    # The address may hold a secret, so it is neither shown nor written.
    overrides = {"notify": flags.pop("notify"), "workspace": workspace}
    with_overrides(Guardrails(), overrides)
    earlier = earlier_briefs(workspace)
    standing = standing_in(earlier)
    goal = _read_goal(" ".join(words), workspace)
    terms = Terms(
        papers,
        settings_from(flags, last_guardrails(earlier)),
        checks=tuple(command.strip() for command in check or ()),
        charter=standing.charter,
        issue_url=goal.issue_url,
        unseen=yes,
    )
    login = project.require_ready(papers, terms.rules)
    terms.require_usable()

    can_ask = not yes and sys.stdin.isatty()
    secret_files = [brief.paths[GUARDRAILS] for brief in earlier]
    planner = Planner(terms, login, Terminal(), secret_files, can_ask=can_ask)
    say(f"The planner reads {workspace}, and changes nothing.", "bold")
    say(f"It stops at {planner.money(terms.planner_budget)}. Paid by {login.words}.", "dim")
    if standing.charter:
        say(f"Your standing rulings carry over from {listed(list(map(str, standing.sources)))}.", "dim")
    if goal.notice:
        say(goal.notice, "yellow")
    if not terms.takes_commands:
        say("With --yes, an issue's plan is checked only by the project's tests and your --check.", "yellow")
    if terms.rules.wants_branch and (changed := project.uncommitted(workspace)):
        say(f"The branch starts from HEAD, without your uncommitted {listed(changed, 5)}.", "yellow")

    revision, choice = _plan(planner, goal)
    if choice is Choice.DISCARD:
        say("Nothing was written.")
        return
    brief = Brief.load(project.write_brief(revision), **overrides)
    _say_where(brief)
    if choice is Choice.START:
        _drive(brief)
    say(f"Nothing has run. To start: {brief.command('drive')}", "yellow")
    if not can_ask:
        say("There is no terminal to ask you at. Next time, --yes starts without asking.", "yellow")
        raise typer.Exit(EXIT_CODES[StopReason.NEEDS_OWNER])


def _go_as_it_stands(path: Path, checks: list[str] | None, flags: dict[str, Any], *, yes: bool) -> None:
    from leopold_driver.cli.dialogue import Terminal
    from leopold_driver.cli.signals import run_until_signal
    from leopold_driver.interview.planning.terms import flags_for_plan
    from leopold_driver.interview.standing import earlier_briefs, last_guardrails

    brief = load_to_drive(path, check=checks, **flags)
    last = last_guardrails(earlier_briefs(brief.workspace))
    history = find_state(brief.plan_path).history()
    is_resumed = not history.is_over and plan_as_driven(brief.plan_path, history) is not None
    options: dict[str, Any] = flags_for_plan(flags, brief.guardrails, last, is_resumed=is_resumed)
    brief = as_resumed(load_to_drive(path, check=checks, **options), history, new_run=False)
    say(f"This is a {brief.plan.format} plan, so it is driven as it stands, with no planner.", "bold")
    say(f"To have it planned anew instead: leopold go - < {shlex.quote(str(path))}", "dim")
    say("No brief is written. To resume on these terms, give this same command again.\n", "dim")
    if yes:
        _drive(brief)
    plan_view.show_preview(console(), brief, preview(brief, history, new_run=False))
    for notice in brief.notices:
        say(notice, "yellow")
    if not sys.stdin.isatty():
        say("Nothing has run, since there is no terminal to ask you at. To start, add --yes.", "yellow")
        raise typer.Exit(EXIT_CODES[StopReason.NEEDS_OWNER])
    agreed = None
    with suppress(PersonLeft):
        agreed = run_until_signal(lambda: Terminal().confirm("Start?"))
    if agreed:
        _drive(brief)
    say("Nothing has run.")
    if agreed is None:
        raise typer.Exit(EXIT_CODES[StopReason.INTERRUPTED])


def _read_goal(given: str, workspace: Path) -> "Goal":
    from leopold_driver.interview.planning.goal import in_words, read_goal

    if given != "-":
        return read_goal(given, workspace)
    goal = in_words(sys.stdin.buffer.read().decode("utf-8-sig", errors="replace"))
    # The goal has used up the input, but the owner may still be at the terminal.
    if sys.stdout.isatty():
        with suppress(OSError), open(os.ttyname(sys.stdout.fileno()), "r+b", buffering=0) as terminal:
            os.dup2(terminal.fileno(), sys.stdin.fileno())
    return goal


def _plan(planner: "Planner", goal: "Goal") -> tuple["Revision", "Choice"]:
    from leopold_driver.cli.signals import run_until_signal

    planned = None
    try:
        with suppress(PersonLeft):
            planned = run_until_signal(lambda: planner.plan(goal))
    finally:
        if planned is None:
            say(f"Nothing was written. Planning has cost {planner.money(planner.cost_usd)}.", "yellow")
    if planned is None:
        raise typer.Exit(EXIT_CODES[StopReason.INTERRUPTED])
    return planned


def _say_where(brief: Brief) -> None:
    say(f"\nThe brief is in {brief.folder}", "green")
    if brief.folder.name != DEFAULT_FOLDER:
        say(
            f"{DEFAULT_FOLDER}/ itself belongs to an earlier brief, so give each command this path.", "yellow"
        )
    say(f"  Follow it: {brief.command('status')}")
    say(f"  Stop it:   {brief.command('stop')}")
    say(f"  Resume it: {brief.command('drive')}")
    if brief.branch_name:
        say(f"  Offer it:  {brief.command('pr')}")
    say("")


def _drive(brief: Brief) -> None:
    result = drive_in_terminal(brief)
    raise typer.Exit(EXIT_CODES[result.stop_reason or StopReason.INTERRUPTED])
