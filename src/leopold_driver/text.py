"""Text from users and models, made fit for one place or another."""

import re
import unicodedata
from collections.abc import Sequence

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_UNSEEN_CATEGORIES = ("Cc", "Cf", "Cs", "Co", "Cn", "Zl", "Zp")
# Letters, marks and symbols that are drawn as nothing.
_BLANKS = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]"
)
# Emoji, Persian and the scripts of India are written with these.
_JOINED = re.compile("[0-9#*]\ufe0f\u20e3|[^\x00-\x7f](?:\ufe0f\u200d|[\ufe0f\u200c\u200d])|.", re.DOTALL)
_LONG_GAP = re.compile(r"[^\S\n]{20,}")


def printable(text: str) -> str:
    """The text with nothing in it that a terminal would obey."""
    return _CONTROLS.sub("\ufffd", text.replace("\r\n", "\n"))


def revealed(text: str) -> str:
    """For a person to approve, with nothing in it that a model reads and they do not see."""
    spelled = _JOINED.sub(lambda found: _spelled(found[0]), text)
    return _LONG_GAP.sub(lambda gap: f" <{len(gap[0])} spaces> ", spelled)


def unseen_in(text: str) -> list[str]:
    """The characters that `revealed` would spell out, but for the joiners after them."""
    return [cluster[0] for cluster in _JOINED.findall(text) if _is_unseen(cluster[0])]


def _spelled(cluster: str) -> str:
    if not _is_unseen(cluster[0]):
        return cluster
    return "".join(f"<U+{ord(character):04X}>" for character in cluster)


def _is_unseen(character: str) -> bool:
    if character in "\n\t":
        return False
    return unicodedata.category(character) in _UNSEEN_CATEGORIES or bool(_BLANKS.match(character))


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


def encodable(text: str) -> str:
    """Without half an emoji, which a model's JSON can hold and for which SQLite refuses the whole text."""
    return text.encode(errors="replace").decode()
