"""What the Markdown and the page say alike."""

import re

from leopold_driver.check_output import failing_tests, failure_excerpt
from leopold_driver.driver.report.values import Diffstat
from leopold_driver.text import counted, listed, one_line, printable

MOST_LISTED = 20
_LONGEST_TEXT = 2_000
_OUTPUT_CHARACTERS = 1_500
_CODE_SPAN = re.compile(r"(?<!`)`([^`]+)`(?!`)")


def runs(text: str) -> list[tuple[str, bool]]:
    """The text on one line, in pieces, each with whether it stood between backticks."""
    pieces = _CODE_SPAN.split(one_line(text, _LONGEST_TEXT))
    return [(piece, bool(place % 2)) for place, piece in enumerate(pieces)]


def diffstat(change: Diffstat) -> str:
    if change.files is None:
        return "its snapshots are gone"
    if not change.files:
        return "no file changed"
    added, removed = sum(file.added for file in change.files), sum(file.removed for file in change.files)
    return f"{counted(len(change.files), 'file')}, +{added} −{removed}, {change.where}"


def excerpt(output: str, limit: int = _OUTPUT_CHARACTERS) -> str:
    return printable(failure_excerpt(output, limit)).rstrip()


def failing(output: str, most: int = MOST_LISTED) -> str:
    """The failing tests' names; empty if the output gives none."""
    return listed([f"`{name}`" for name in failing_tests(output)], most)


def lost(conversations: int) -> str:
    return f"Claude Code no longer has the transcript of {counted(conversations, 'conversation')}."
