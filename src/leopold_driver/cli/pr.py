"""`leopold pr`."""

from typing import Annotated

import typer

from leopold_driver.cli.terminal import BriefArgument, say
from leopold_driver.driver.report.status import load_as_driven
from leopold_driver.text import printable

DryRunFlag = Annotated[bool, typer.Option("--dry-run", help="Print the title and text, and push nothing.")]


def pr(path: BriefArgument = None, dry_run: DryRunFlag = False) -> None:
    """Push the run's branch, and open a draft pull request or update the open one.

    Only that branch is pushed, and never by force. Without GitHub's `gh`, the text is saved for you.
    """
    from leopold_driver.driver.control.pr import propose, publish

    brief, folder = load_as_driven(path)
    proposal = propose(brief, folder, offline=dry_run)
    for warning in proposal.warnings:
        say(warning, "yellow", stderr=True)
    if dry_run:
        print(printable(f"{proposal.description.title}\n\n{proposal.description.body()}"), end="")
        return
    publish(proposal, folder, say)
