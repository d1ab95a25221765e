"""`leopold demo`."""

import textwrap
import time
from typing import TYPE_CHECKING

import typer
from rich.padding import Padding
from rich.text import Text

from leopold_driver.cli.terminal import console, say
from leopold_driver.text import printable

if TYPE_CHECKING:
    from leopold_driver.demo import Finding, Stage

# Unpaced, the whole night goes by faster than anyone can read it.
_READING_SECONDS = 4.0
_STEP_SECONDS = 0.6

_OPENING = """\
The baker has gone to bed, and left Leopold four things to do to the till.
Tonight's workers have their faults. Watch what becomes of them:

  1. The first is eager, and tries to commit.
  2. The second is hasty, and says "done" when it is not.
  3. The third is about to delete something for good.
  4. The fourth cannot tell who should get half a penny.

The model is scripted: this needs no login, and the costs shown are made up.
The driver, Claude Code, git and the checks are real, in a scratch folder.
"""


def demo() -> None:
    """Watch a short run against a scripted model. It needs no login and costs nothing."""
    say("A night at the bakery\n", "bold")
    say(_OPENING)
    watched = console().is_terminal
    if watched:
        time.sleep(_READING_SECONDS)

    from leopold_driver.brief import Brief
    from leopold_driver.cli.drive import drive_in_terminal
    from leopold_driver.demo import examine, staged
    from leopold_driver.driver.states import StopReason

    with staged(pause=_STEP_SECONDS if watched else 0) as stage:
        status = drive_in_terminal(Brief.load(stage.brief))
        if status.stop_reason is StopReason.INTERRUPTED:
            _show_files(stage)
            raise typer.Exit(130)
        findings = examine(stage)
    _show_findings(findings)
    _show_files(stage)
    if not all(finding.happened for finding in findings):
        say("\nThe demo did not go as it should. The lines marked ✗ say what is missing.", "red", stderr=True)
        raise typer.Exit(1)
    say("\nThat was the script. `leopold drive` uses your own Claude login, and really spends;")
    say("add --dry-run to see first what it would do.")


def _show_findings(findings: "list[Finding]") -> None:
    say("\nIn the morning, going by the journal, the files and git", "bold")
    for finding in findings:
        mark, style = ("✓", "green") if finding.happened else ("✗", "red")
        say(f"  {mark} {finding.claim}", style)
        if console().is_terminal:
            console().print(Padding.indent(Text(printable(finding.evidence)), 4))
        else:
            say(textwrap.indent(finding.evidence, "    "))


def _show_files(stage: "Stage") -> None:
    say(f"\nThe files are in {stage.root}", "bold")
    for path, what in (
        (stage.workspace, "the repository: try `git log -p --all` there"),
        (stage.brief, "PLAN.md with its ticks, the charter, and DECISIONS.md"),
        (stage.home, "the scratch HOME, with the run's journal"),
    ):
        say(f"  {path.name + '/':<9}{what}")
