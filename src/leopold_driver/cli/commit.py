"""`leopold commit`."""

import typer

from leopold_driver.cli.terminal import BriefArgument, say
from leopold_driver.driver.journal.records import Committed, Event, Notice
from leopold_driver.driver.report.status import load_as_driven
from leopold_driver.driver.states import State
from leopold_driver.text import counted


def commit(path: BriefArgument = None) -> None:
    """Make one commit for each finished item.

    Your own uncommitted changes are left out, no hook is run, and nothing is pushed.
    """
    from leopold_driver.cli.signals import run_until_signal
    from leopold_driver.driver.control.claim import claimed
    from leopold_driver.driver.control.commits import Commit, commit_finished

    brief, folder = load_as_driven(path)

    async def job() -> list[Commit]:
        async with claimed(brief, folder, "commit", [_show]) as ledger:
            return await commit_finished(ledger)

    commits = run_until_signal(job)
    if commits is None:
        raise typer.Exit(130)
    waiting = (one for one in folder.history().landings if one.state is State.PENDING and not one.undone)
    for number in sorted({landing.number for landing in waiting}):
        say(f"item {number} is pending, so its work stays uncommitted", "yellow")
    say(f"Made {counted(len(commits), 'commit')}. Nothing was pushed." if commits else "Nothing to commit.")


def _show(event: Event) -> None:
    if isinstance(event, Notice | Committed):
        say(str(event), "yellow" if isinstance(event, Notice) else "")
