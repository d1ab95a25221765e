"""`leopold commit`."""

import typer

from leopold_driver.cli.terminal import BriefArgument, say
from leopold_driver.driver.events import Event, Kind
from leopold_driver.driver.folder import StateFolder
from leopold_driver.driver.states import State
from leopold_driver.driver.status import load_as_driven
from leopold_driver.text import counted


def commit(path: BriefArgument = None) -> None:
    """Make one commit for each finished item.

    Your own uncommitted changes are left out, no hook is run, and nothing is pushed.
    """
    from leopold_driver.cli.signals import run_until_signal
    from leopold_driver.driver.control.commits import Commit, commit_finished
    from leopold_driver.driver.ledger import Ledger

    brief = load_as_driven(path)
    with StateFolder(brief.plan_path).claim(brief.workspace, "commit"):
        ledger = Ledger(brief, [_show])

        async def job() -> list[Commit]:
            await ledger.finish_step()
            return await commit_finished(ledger)

        commits = run_until_signal(job)
    if commits is None:
        raise typer.Exit(130)
    waiting = (one for one in ledger.history.landings if one.state is State.PENDING and not one.undone)
    for number in sorted({landing.number for landing in waiting}):
        say(f"item {number} is pending, so its work stays uncommitted", "yellow")
    say(f"Made {counted(len(commits), 'commit')}. Nothing was pushed." if commits else "Nothing to commit.")


def _show(event: Event) -> None:
    say(str(event), "yellow" if event.kind == Kind.NOTICE else "")
