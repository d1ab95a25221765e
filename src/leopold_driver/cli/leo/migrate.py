"""`leo migrate`."""

import shlex
import time
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.text import Text
from typer import Option

from leopold_driver.cli.leo.options import Where, located
from leopold_driver.cli.terminal import console, say
from leopold_driver.text import counted, printable

if TYPE_CHECKING:
    from leopold_driver.leo.migrate.plan import Plan
    from leopold_driver.leo.migrate.target import Target

_LOOKS = {"imported": ("✓", "green"), "approximated": ("≈", "yellow"), "skipped": ("–", "dim")}


def register(app: typer.Typer) -> None:
    app.command()(migrate)


@located
def migrate(
    where: Where,
    folder: Annotated[
        Path | None, Option("--from", help="OpenClaw's folder, or its config file. By default ~/.openclaw.")
    ] = None,
    agent: Annotated[str | None, Option(help="Which of OpenClaw's agents. By default its main one.")] = None,
    name: Annotated[str | None, Option(help="The assistant's name here. By default the one it had.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Show the list, and write nothing.")] = False,
) -> None:
    """Import an assistant from OpenClaw into the workspace -w, by default ~/NAME.

    OpenClaw's files are never changed, and none of yours is overwritten."""
    from leopold_driver.leo.migrate.pages import usual_name
    from leopold_driver.leo.migrate.plan import make_plan
    from leopold_driver.leo.migrate.source import read_source
    from leopold_driver.leo.migrate.target import apply, read_target
    from leopold_driver.leo.permissions.restriction import refuse_if_restricted
    from leopold_driver.leo.setup.wording import shown

    if not dry_run:
        refuse_if_restricted()
    source = read_source(folder, agent)
    target = read_target(
        source, config=where.config, folder=where.workspace, name=name, usual_name=usual_name(source)
    )
    plan = make_plan(source, target, time.time())
    if not dry_run:
        apply(plan.steps, target)
    config = target.config
    say(
        f"From agent {source.agent} in {shown(source.state)} to {config.name} in {shown(config.workspace)}\n",
        "bold",
    )
    _show_steps(plan)
    _show_enabled(plan, "Would be enabled" if dry_run else "Now enabled")
    if dry_run:
        _tell("\nThis was a dry run: nothing was written. Run it without --dry-run to import.", "bold")
    else:
        _show_next(plan, target)


def _tell(text: str, style: str = "") -> None:
    console().print(Text(printable(text), style))


def _show_steps(plan: "Plan") -> None:
    from leopold_driver.cli.plan_view import show_rows

    rows = []
    for step in plan.steps:
        mark, style = _LOOKS[step.outcome]
        rows.append(
            (Text(f"{mark} {step.outcome}", style), Text.assemble((step.subject, "bold"), f": {step.reason}"))
        )
    show_rows(console(), rows, widths=(len("≈ approximated"),))
    counts = Counter[str](step.outcome for step in plan.steps)
    say("\n" + ", ".join(f"{counts[outcome]} {outcome}" for outcome in _LOOKS) + ".", "bold")


def _show_enabled(plan: "Plan", heading: str) -> None:
    from leopold_driver.cli.plan_view import show_rows

    if enabled := plan.enabled:
        runs = counted(sum(task.runs_a_week for task in enabled), "model run")
        _tell(f"\n{heading}, for {runs} in the next 7 days on your Claude login or key:", "bold")
        show_rows(
            console(), [(Text(" "), Text(f"{task.name}: {task.when}")) for task in enabled], widths=(1,)
        )
    if held := len(plan.tasks) - len(enabled):
        _tell(f"\nDisabled: {counted(held, 'task')}. Read each one, then `leo task enable NAME`.")
    if plan.tasks:
        _tell(
            "\nThe import gives the agent no shell: list the commands that a task needs in its allowed_tools."
        )


def _show_next(plan: "Plan", target: "Target") -> None:
    if target.may_be_running:
        _tell("\nThis Leo is in use, so no imported task runs until you enable it.", "bold")
    else:
        _tell("\nNothing runs until `leo cron install` or `leo chat`.", "bold")
    _tell("Stop OpenClaw first, or jobs run twice and the two compete for the bot. Then:\n")
    say(f"  cd {shlex.quote(str(target.config.path.parent))}")
    if not plan.has_telegram:
        say("  leo setup         # connects Telegram, which reports need")
    say("  leo doctor\n  leo cron install  # runs the tasks\n  leo chat          # answers you in Telegram")
