"""`leopold drive` and `leopold status`."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

from leopold_driver.brief import KEYS, Brief
from leopold_driver.brief.plan_formats import FORMAT_NAMES
from leopold_driver.cli import plan_view
from leopold_driver.cli.detach import drive_detached
from leopold_driver.cli.terminal import BriefArgument, JsonFlag, console, print_json, say
from leopold_driver.driver.journal.moved import find_state
from leopold_driver.driver.plan.kept_ticks import with_progress
from leopold_driver.driver.plan.resuming import load_to_drive
from leopold_driver.driver.report.status import Status, as_resumed, load_as_driven, preview, read_status
from leopold_driver.driver.states import StopReason

EXIT_CODES = {
    StopReason.FINISHED: 0,
    StopReason.ERROR: 1,
    StopReason.BREACH: 1,
    StopReason.NEEDS_OWNER: 3,
    StopReason.BUDGET: 4,
    StopReason.TIME: 4,
    StopReason.ITERATIONS: 4,
    StopReason.FAILURES: 4,
    StopReason.STOPPED: 4,
    StopReason.INTERRUPTED: 130,
}


def with_guardrail_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Turn the command's `**overrides` into one flag for each guardrail key."""
    signature = inspect.signature(command)
    flags = [
        inspect.Parameter(
            key.name,
            inspect.Parameter.KEYWORD_ONLY,
            default=typer.Option(None, key.flag, help=key.help, metavar="VALUE", show_default=False),
            annotation=list[str] | None if key.many else str | None,
        )
        for key in KEYS
    ]
    *own, _ = signature.parameters.values()
    command.__signature__ = signature.replace(parameters=[*own, *flags])  # type: ignore[attr-defined]
    return command


@with_guardrail_flags
def drive(
    path: BriefArgument = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would be used, and stop.")] = False,
    as_json: JsonFlag = False,
    new_run: Annotated[bool, typer.Option("--new-run", help="Start afresh rather than resume.")] = False,
    plan_format: Annotated[
        str | None, typer.Option(metavar="NAME", help=f"How to read the plan: {', '.join(FORMAT_NAMES)}.")
    ] = None,
    check: Annotated[
        list[str] | None, typer.Option(metavar="COMMAND", help="Add a verification command. Repeatable.")
    ] = None,
    only: Annotated[
        str | None, typer.Option(metavar="ITEMS", help="Work on these items alone, as in 2,5-7; or all.")
    ] = None,
    detach: Annotated[bool, typer.Option("--detach", help="Go on in the background.")] = False,
    **overrides: Any,
) -> None:
    """Work through a brief's plan.

    A flag named after a guardrail beats the value in GUARDRAILS.md.
    """
    brief = load_to_drive(path, new_run=new_run, plan_format=plan_format, check=check, only=only, **overrides)
    history = find_state(brief.plan_path).history()
    brief = as_resumed(brief, history, new_run=new_run)
    if dry_run:
        _dry_run(brief, preview(brief, history, new_run=new_run), as_json=as_json)
        return
    if detach:
        raise typer.Exit(drive_detached(find_state(brief.plan_path), path, as_json=as_json))
    result = drive_in_terminal(brief, new_run=new_run, stderr=as_json)
    if as_json:
        print_json(result.as_json())
    raise typer.Exit(EXIT_CODES[result.stop_reason or StopReason.INTERRUPTED])


def _dry_run(brief: Brief, ahead: Status, *, as_json: bool) -> None:
    for notice in brief.notices:
        say(notice, "yellow", stderr=True)
    if not as_json:
        plan_view.show_preview(console(), brief, ahead)
        return
    whole = ahead.as_json()
    for row, item in zip(whole["items"], brief.plan.items, strict=True):
        row["checks"] = [*item.checks, *brief.guardrails.verification]
    # The prose is not a setting, and the notify address may hold a secret.
    settings = {key.name: getattr(brief.guardrails, key.name) for key in KEYS if key.name != "notify"}
    settings["setup"] = brief.guardrails.setup
    settings["final_checks"] = brief.guardrails.final_checks
    print_json(whole | {"workspace": brief.workspace, "guardrails": settings})


def drive_in_terminal(brief: Brief, new_run: bool = False, *, stderr: bool = False) -> Status:
    from leopold_driver.cli.live_view import watching
    from leopold_driver.cli.signals import run_until_signal
    from leopold_driver.driver import loop

    screen, folder = console(stderr=stderr), find_state(brief.plan_path)
    plan_view.show_terms(screen, brief)
    with watching(screen, preview(brief, folder.history(), new_run=new_run)) as listener:
        result = run_until_signal(lambda: loop.drive(brief, on_event=listener, new_run=new_run))
    result = result or read_status(with_progress(brief, folder.history(), new_run=False), folder)
    plan_view.show_summary(screen, brief, folder, result)
    return result


def status(path: BriefArgument = None, as_json: JsonFlag = False) -> None:
    """Show where a run stands, from any terminal."""
    brief, folder = load_as_driven(path)
    current = read_status(brief, folder)
    if as_json:
        print_json(current.as_json())
    else:
        plan_view.show_status(console(), brief, folder, current)
