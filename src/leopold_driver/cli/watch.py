"""`leopold watch`. It only reads, so nothing that happens to it can touch the run."""

import signal
import time
from contextlib import closing

from rich.console import Console

from leopold_driver.brief import Brief
from leopold_driver.cli import plan_view
from leopold_driver.cli.event_log import PASSING, show_event
from leopold_driver.cli.terminal import BriefArgument, console, say
from leopold_driver.driver.journal.feed import Feed
from leopold_driver.driver.journal.fold import fold
from leopold_driver.driver.journal.folder import StateFolder
from leopold_driver.driver.journal.records import DriveStarted
from leopold_driver.driver.report.status import (
    Status,
    load_as_driven,
    read_status,
    status_of,
    tally,
    with_steps,
)
from leopold_driver.driver.report.steps import Steps
from leopold_driver.driver.states import State

_LOOK_AGAIN_SECONDS = 0.2


def watch(path: BriefArgument = None) -> None:
    """Follow a drive from any terminal, until it ends. Ctrl-C leaves it running."""
    screen = console()
    brief, folder = load_as_driven(path)
    if not folder.is_claimed():
        plan_view.show_status(screen, brief, folder, read_status(brief, folder))
        say("No drive is running, so there is nothing to watch.", stderr=True)
        return
    # So that the terminal gets its cursor back.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        while folder.is_claimed():
            _follow(screen, brief, folder)
            brief, folder = _reloaded(brief, folder)
    except KeyboardInterrupt:
        say(f"\nThe drive goes on. To end it: {brief.command('stop')}", stderr=True)
        return
    plan_view.show_summary(screen, brief, folder, read_status(brief, folder))


def _reloaded(brief: Brief, folder: StateFolder) -> tuple[Brief, StateFolder]:
    """With the plan as it is now, unless a checkout or a stash has taken that away."""
    if not brief.plan_path.exists():
        return brief, folder
    return load_as_driven(brief.plan_path)


def _follow(screen: Console, brief: Brief, folder: StateFolder) -> None:
    """Until the claim is free, or a drive opens in the journal, which may begin another run."""
    from leopold_driver.cli.live_view import watching

    with closing(Feed(folder)) as feed:
        status = status_of(brief.plan, fold(feed.records), running=True)
        with watching(screen, status, feed.past) as listen:
            if not screen.is_terminal:
                _show_present(screen, with_steps(status, brief.plan, Steps(feed.past)))
            is_claimed = True
            while is_claimed:
                time.sleep(_LOOK_AGAIN_SECONDS)
                # Asked first, so that the drive's last words are read.
                is_claimed = folder.is_claimed()
                for event in feed.news():
                    if is_claimed and isinstance(event, DriveStarted):
                        return
                    listen(event)
                    # A pipe has no board to show these on.
                    if not screen.is_terminal and isinstance(event, PASSING):
                        show_event(screen, event)


def _show_present(screen: Console, status: Status) -> None:
    running = [item for item in status.items if item.state is State.RUNNING]
    plan_view.show_items(screen, (plan_view.item_row(item, item.doing or "") for item in running))
    screen.print(tally(status))
