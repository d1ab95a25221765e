"""`leopold log`."""

import json
import sys
import time
from typing import Annotated

import typer
from msgspec.structs import asdict

from leopold_driver.cli.changes import brief_and_number
from leopold_driver.cli.terminal import BriefArgument, say
from leopold_driver.driver.journal.activity_file import read_activity
from leopold_driver.driver.journal.file import read_journal
from leopold_driver.driver.report.log import Entry, entries, of_items, of_run, unrecorded_end
from leopold_driver.driver.report.status import load_as_driven

_INDENT = " " * len("2000-01-01 00:00:00   ")


def log(
    path: BriefArgument = None,
    number: Annotated[int | None, typer.Argument(metavar="[N]", help="By default, the whole run.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON object a line.")] = False,
) -> None:
    """Tell what happened: tool calls, denials, checks, reviews and decisions."""
    path, number = brief_and_number(path, number)
    brief, folder = load_as_driven(path)
    # Asked first, or a drive that ends just now would seem to have been killed.
    may_be_running = folder.is_claimed()
    records, activity = list(read_journal(folder.journal)), read_activity(folder)
    if number is None:
        events = of_run(records, activity)
    else:
        from leopold_driver.driver.control.undo import numbered

        key = numbered(brief.plan, number).key
        outer = [item.key for item in brief.plan.items if key in item.inner]
        events = of_items(records, activity, [key]) or of_items(records, activity, outer)
    if not events:
        say("No run has started." if number is None else f"Item {number} has not started.", stderr=True)
        return
    if not may_be_running:
        events += unrecorded_end(records, events)
    # Plain writes, since rich takes seconds over a night's lines.
    for entry in entries(events, brief.plan):
        print(json.dumps(asdict(entry)) if as_json else _line(entry))
    sys.stdout.flush()
    if folder.older_activity.exists() and activity and events[0].time < activity[0].time:
        say(f"Only the tool calls since {_moment(activity[0].time)} are kept.", "dim", stderr=True)


def _line(entry: Entry) -> str:
    text = entry.text.replace("\n", "\n" + _INDENT)
    if entry.item is None:
        return f"{_moment(entry.time)} {text}"
    return f"{_moment(entry.time)} item {entry.item}: {text}"


def _moment(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(seconds))
