"""The items that `--only` picks."""

import re
from collections.abc import Sequence

from ..errors import BriefError
from .plan import Plan

Only = str | int | Sequence[int]

_RANGE = re.compile(r"(\d{1,9})(?:\s*[-–]\s*(\d{1,9}))?")


def chosen_keys(plan: Plan, only: Only) -> tuple[str, ...]:
    """Empty for "all". A box inside an item stands for that item."""
    written = str(only) if isinstance(only, str | int) else ",".join(map(str, only))
    if written.strip().lower() == "all":
        return ()
    numbers: set[int] = set()
    for part in written.split(","):
        numbers.update(_numbers(part.strip(), len(plan.boxes)))
    items = filter(None, map(plan.numbered, sorted(numbers)))
    return tuple(dict.fromkeys(item.key for item in items))


def _numbers(part: str, most: int) -> range:
    match = _RANGE.fullmatch(part)
    numbers = range(int(match[1]), int(match[2] or match[1]) + 1) if match else range(0)
    if not numbers:
        raise BriefError(f'--only cannot use "{part}"; give the numbers that --dry-run shows, as in 2,5-7')
    if numbers[0] < 1 or numbers[-1] > most:
        raise BriefError(f"--only names {part}, but the plan's items are numbered from 1 to {most}")
    return numbers
