"""Text from users and models, made fit for one place or another."""

import re
from collections.abc import Sequence

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """The text with nothing in it that a terminal would obey."""
    return _CONTROLS.sub("\ufffd", text.replace("\r\n", "\n"))


def one_line(text: str, limit: int | None = None) -> str:
    line = printable(" ".join(text.split()))
    return line if limit is None or len(line) <= limit else line[: limit - 1] + "…"


def fenced(text: str, language: str = "") -> str:
    """A Markdown code block that the text cannot close."""
    fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`*", text)))
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def at_most(entries: Sequence[str], most: int) -> list[str]:
    """The first entries, and then one that counts the rest."""
    if len(entries) <= most:
        return list(entries)
    return [*entries[:most], f"and {len(entries) - most} more"]


def listed(names: Sequence[str], most: int = 20) -> str:
    return ", ".join(at_most(names, most))


def duration(seconds: float) -> str:
    minutes, second = divmod(round(seconds), 60)
    hour, minute = divmod(minutes, 60)
    parts = ((hour, "h"), (minute, "m")) if hour else ((minute, "m"), (second, "s"))
    return " ".join(f"{number}{unit}" for number, unit in parts if number) or "0s"


def cost_in_words(usd: float, *, is_estimate: bool) -> str:
    """A subscription is not billed by the token, so there the figure is what a key would have paid."""
    if is_estimate:
        return f"an estimated ${usd:.2f} at API prices"
    return f"${usd:.2f}"
