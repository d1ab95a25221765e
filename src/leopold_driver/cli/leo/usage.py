"""`leo usage`."""

import time

import typer

from leopold_driver.cli.leo.options import Where, located
from leopold_driver.cli.terminal import JsonFlag, print_json, say


def register(app: typer.Typer) -> None:
    app.command()(usage)


@located
def usage(where: Where, as_json: JsonFlag = False) -> None:
    """Show what tasks and chat have cost, by task and by day, and the budget."""
    from leopold_driver.leo.spending import usage as report

    spent = report.usage_of(where.load(), time.time())
    if as_json:
        print_json(report.as_json(spent))
        return
    for line in report.summary(spent):
        say(line)
    for heading, *rows in report.tables(spent):
        say("")
        say(heading, "bold")
        for row in rows:
            say(row)
