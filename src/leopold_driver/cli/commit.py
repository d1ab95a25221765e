"""`leopold commit`."""

import textwrap
from contextlib import AsyncExitStack
from typing import Annotated

import typer

from leopold_driver.brief import Brief
from leopold_driver.cli.terminal import BriefArgument, say
from leopold_driver.driver.journal.folder import StateFolder
from leopold_driver.driver.journal.records import Committed, Event, Notice
from leopold_driver.driver.report.status import load_as_driven
from leopold_driver.driver.states import State
from leopold_driver.text import counted


def commit(
    path: BriefArgument = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show each commit's message and files, and make none.")
    ] = False,
    no_verify: Annotated[bool, typer.Option("--no-verify", help="Run no hook.")] = False,
) -> None:
    """Make one commit for each finished item.

    Your own uncommitted changes are left out, and nothing is pushed.
    Your pre-commit and commit-msg hooks run, unless you pass --no-verify.
    """
    from leopold_driver.cli.signals import run_until_signal

    brief, folder = load_as_driven(path)
    if dry_run:
        count = run_until_signal(lambda: _preview(brief, folder))
    else:
        count = run_until_signal(lambda: _commit(brief, folder, no_verify=no_verify))
    if count is None:
        raise typer.Exit(130)
    history = folder.history()
    in_checkout = [landing for landing in history.landings if not landing.branch and not landing.undone]
    for number in sorted({landing.number for landing in in_checkout if landing.state is State.PENDING}):
        say(f"item {number} is pending, so its work stays uncommitted", "yellow")
    if count and dry_run:
        say(f"Would make {counted(count, 'commit')}. No hook was run, and nothing was changed.")
    elif count:
        say(f"Made {counted(count, 'commit')}. Nothing was pushed.")
    elif history.branch:
        say(f"There is nothing to do: each item is already a commit on {history.branch.name}.")
    else:
        say("Nothing to commit.")


async def _commit(brief: Brief, folder: StateFolder, *, no_verify: bool) -> int:
    from anyio.lowlevel import checkpoint

    from leopold_driver.driver.control.claim import claimed
    from leopold_driver.driver.control.commits import commit_finished
    from leopold_driver.driver.control.commits.vetting import owners_hooks

    async with claimed(brief, folder, "commit", [_show]) as ledger, AsyncExitStack() as stack:
        judge = None if no_verify else await stack.enter_async_context(owners_hooks(ledger))
        commits = await commit_finished(ledger, judge)
    # A Ctrl-C that came too late to stop it still sets the exit code.
    await checkpoint()
    return len(commits)


async def _preview(brief: Brief, folder: StateFolder) -> int:
    from leopold_driver.driver.control.commits import preview_commits
    from leopold_driver.driver.workspace.ledger import Ledger

    with folder.claim(brief.workspace, "commit"):
        previews = await preview_commits(Ledger(brief, folder, [_show], keep=False))
    for preview in previews:
        say(f"item {preview.number}", "bold")
        say(textwrap.indent(preview.message.rstrip(), "    ") + "\n")
        say("".join(f"  {letter} {path}\n" for letter, path in preview.files))
    return len(previews)


def _show(event: Event) -> None:
    if isinstance(event, Notice | Committed):
        say(str(event), "yellow" if isinstance(event, Notice) else "")
