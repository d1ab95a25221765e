"""`leo search`."""

from dataclasses import asdict
from datetime import date, datetime
from typing import Annotated
from zoneinfo import ZoneInfo

import typer
from typer import Argument, Option

from leopold_driver.cli.leo.options import Where, located
from leopold_driver.cli.terminal import JsonFlag, print_json, say
from leopold_driver.leo.permissions.restriction import refuse_if_restricted

_DAY = ["%Y-%m-%d"]


def register(app: typer.Typer) -> None:
    app.command()(search)


@located
def search(
    where: Where,
    words: Annotated[list[str], Argument(help="A hit holds them all. A word's beginning is enough.")],
    since: Annotated[datetime | None, Option(formats=_DAY, metavar="DAY", help="From this day on.")] = None,
    until: Annotated[datetime | None, Option(formats=_DAY, metavar="DAY", help="Up to this day.")] = None,
    limit: Annotated[int, Option("-n", "--limit", min=1, max=100_000, help="How many hits to show.")] = 20,
    as_json: JsonFlag = False,
) -> None:
    """Find what was said in chat or reported by a task, the newest first."""
    from leopold_driver.leo import archive
    from leopold_driver.leo.archive.wording import heading
    from leopold_driver.leo.permissions.audience import OWNER_ALONE

    # It shows every chat, which an agent that answers in one of them may not see.
    refuse_if_restricted()
    config = where.load()
    hits = archive.search(
        config, " ".join(words), OWNER_ALONE, since=_day(since), until=_day(until), most=limit
    )
    if as_json:
        rows = []
        for hit in hits:
            time = datetime.fromtimestamp(hit.said.time, ZoneInfo(config.timezone))
            rows.append(
                asdict(hit.said) | {"time": time.isoformat(timespec="seconds"), "snippet": hit.snippet}
            )
        print_json(rows)
        return
    if not hits:
        say("Nothing holds all of those words.")
    for hit in hits:
        say(heading(config, hit.said), "bold")
        say(f"  {hit.snippet}")
    if len(hits) == limit:
        say("There may be more: raise --limit, or look further back with --until.", "dim")


def _day(moment: datetime | None) -> date | None:
    if moment is None:
        return None
    return moment.date()
