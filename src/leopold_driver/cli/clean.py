"""`leopold clean`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.filesize import decimal

from leopold_driver.cli.terminal import agrees, say
from leopold_driver.driver.journal.folder import state_root
from leopold_driver.errors import LeopoldError, explain
from leopold_driver.text import counted

if TYPE_CHECKING:
    from leopold_driver.driver.control.clean import Survey


def clean(
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would be freed, and stop.")] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Free it without asking.")] = False,
) -> None:
    """List each run's state, and free what nothing needs.

    A live run is left alone, and so is work that exists nowhere else.
    """
    from leopold_driver.driver.control.clean import survey_all

    root = state_root()
    runs = survey_all(root)
    for run in runs:
        _show(run)
    say(f"{counted(len(runs), 'run')} in {root}: {decimal(sum(run.size for run in runs))}.")
    due = [run for run in runs if run.frees]
    if not due:
        say("Nothing to free.")
        return
    amount = decimal(sum(run.freeable for run in due))
    if dry_run:
        say(f"About {amount} can be freed. Nothing was changed.")
    elif not yes and not (sys.stdin and sys.stdin.isatty()):
        say(f"Nothing was freed, as there is no terminal to ask at. To free about {amount}, add --yes.")
    elif yes or agrees(f"Free about {amount}?"):
        _free(root, due)
    else:
        say("Nothing was freed.")


def _show(run: "Survey") -> None:
    say(run.title, "bold")
    say(f"  {run.standing}; {decimal(run.size)}")
    if run.frees:
        say(f"  can free about {decimal(run.freeable)}: {'; '.join(run.frees)}", "green")
    for reason in run.keeps:
        say(f"  keeps {reason}", "dim")
    say("")


def _free(root: Path, runs: list["Survey"]) -> None:
    from leopold_driver.driver.control.clean import clean as clean_run

    freed, failed = 0, False
    for run in runs:
        try:
            freed += clean_run(root, run.folder)
        except (LeopoldError, OSError) as error:
            say(f"{run.title} was not cleaned. {explain(error)}", "red", stderr=True)
            failed = True
    say(f"Freed {decimal(freed)}.")
    if failed:
        raise typer.Exit(1)
