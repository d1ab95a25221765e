"""`leopold doctor`."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import typer
from rich.text import Text

from leopold_driver.cli.plan_view import show_rows
from leopold_driver.cli.terminal import BriefArgument, console, say
from leopold_driver.text import counted, printable

if TYPE_CHECKING:
    from leopold_driver.driver.control.doctor import Finding

_LOOKS = {"fine": ("✓", "green"), "warning": ("!", "yellow"), "problem": ("✗", "red")}


def doctor(path: BriefArgument = None) -> None:
    """Check Claude Code, the login, git, the lock and the brief. It calls no model."""
    from leopold_driver.driver.control.doctor import examine

    raise typer.Exit(show_findings(examine(path)))


def show_findings(findings: "Iterable[Finding]") -> int:
    """Print each with its remedy, and return the exit status: 1 if any is a problem."""
    found, rows = list(findings), []
    for finding in found:
        mark, style = _LOOKS[finding.level]
        text = Text(printable(finding.detail))
        if finding.remedy:
            text.append(f"\n→ {printable(finding.remedy)}", "bold")
        rows.append((Text(f"{mark} {finding.subject}", style), text))
    show_rows(console(), rows, widths=(max((len(head) for head, _ in rows), default=0),))
    problems, warnings = (sum(one.level == level for one in found) for level in ("problem", "warning"))
    if problems:
        say(f"\n{counted(problems, 'problem')} would stop a run.", "bold red")
    else:
        say(f"\nNothing found would stop a run; {counted(warnings, 'warning')}.", "bold")
    return 1 if problems else 0
