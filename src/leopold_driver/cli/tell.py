"""`leopold tell`."""

from typing import Annotated

import typer

from leopold_driver.cli.terminal import say, with_optional_brief
from leopold_driver.driver.report.status import load_as_driven


def tell(
    words: Annotated[
        list[str], typer.Argument(metavar="[BRIEF] TEXT", help="TEXT is what you want, in your own words.")
    ],
    number: Annotated[
        int | None, typer.Option("--item", metavar="N", help="For this item alone, as `status` shows it.")
    ] = None,
) -> None:
    """Guide the agent at work, and every later one. With no drive running, it is kept for the next."""
    from leopold_driver.driver.control import tell as guidance
    from leopold_driver.driver.control.undo import numbered

    path, [text] = with_optional_brief(words, "TEXT")
    brief, folder = load_as_driven(path)
    item = None if number is None else numbered(brief.plan, number)
    say(guidance.tell(brief, folder, item, text).in_words(item))
