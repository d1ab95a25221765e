"""Lengths of time as people write them: `90s`, `1h30m`, `2 hours`."""

import re

_SECONDS = {
    "ms": 0.001,
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600),
    **dict.fromkeys(("d", "day", "days"), 86400),
}
_PART = r"(\d{1,12}(?:\.\d+)?|\.\d+)\s*([a-z]+)\s*"


def seconds_in(text: str) -> float | None:
    """None unless all of the text is numbers, each with its unit."""
    written = text.strip().lower()
    if not re.fullmatch(rf"(?:{_PART})+\.?", written):
        return None
    parts = re.findall(_PART, written)
    if any(unit not in _SECONDS for _, unit in parts):
        return None
    return sum(float(amount) * _SECONDS[unit] for amount, unit in parts)
