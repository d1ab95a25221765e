"""Which landing turned a command red."""

from collections.abc import Awaitable, Callable, Sequence
from enum import Enum, auto

from leopold_driver.driver.journal.progress import Landing


class Nobody(Enum):
    """Why no landing is to blame."""

    RED_BEFORE = auto()
    # It fails now on the very code on which it passed.
    NOT_THE_CODE = auto()
    # It broke between two landings, or after the last.
    OUTSIDE = auto()


async def blame(
    command: str,
    landings: Sequence[Landing],
    passes_on: Callable[[str], Awaitable[bool]],
    authors: Sequence[int] = (),
) -> Landing | Nobody:
    """The command fails on the final code. It is tried on a logarithmic number of snapshots.

    `authors` are the places of the landings that may have made it possible to pass, by writing its script.
    """
    green = max((index for index, landing in enumerate(landings) if command in landing.passed), default=-1)
    if green >= 0 and not await passes_on(landings[green].work.tree):
        return Nobody.NOT_THE_CODE
    if green < 0 and not await passes_on(landings[0].work.base):
        passed = [index for index in authors if await passes_on(landings[index].work.tree)]
        if not passed:
            return Nobody.RED_BEFORE
        green = max(passed)
    red = len(landings)
    while red - green > 1:
        middle = (green + red) // 2
        if await passes_on(landings[middle].work.tree):
            green = middle
        else:
            red = middle
    if red == len(landings) or not await passes_on(landings[red].work.base):
        return Nobody.OUTSIDE
    return landings[red]
