"""A commit's message."""

import re
import textwrap

from leopold_driver.driver.journal.progress import Landing
from leopold_driver.driver.states import State
from leopold_driver.text import one_line, printable

_WIDTH = 72
_BOX = re.compile(r"\A.*?\[[ xX]\]\s*")


def subject_of(landing: Landing) -> str:
    text = re.sub(r"^@tool\b", "Run", one_line(landing.text)) or f"Item {landing.number}"
    if landing.undone:
        text = f"Revert: {text}"
    if len(text) > _WIDTH:
        text = re.split(r"(?<=\w{3}\.) (?=[A-Z])", text)[0]
    if len(text) <= _WIDTH:
        return re.sub(r"(?<=\w)\.$", "", text)
    words = text[:_WIDTH].rpartition(" ")[0]
    return (words if len(words) > _WIDTH // 2 else text[: _WIDTH - 1]).rstrip(" ,;:") + "…"


def message_of(landing: Landing, body: str) -> str:
    """`body` is the item as the plan has it, if it still does."""
    if landing.undone:
        why = f"Item {landing.number} of the plan was undone. This reverts commit\n{landing.commit}."
        return printable(f"{subject_of(landing)}\n\n{why}\n")
    first, _, rest = (_BOX.sub("", body) or landing.text).partition("\n")
    item = f"{first}\n{textwrap.dedent(rest)}".strip()
    if landing.state is State.VERIFIED:
        proof = "Verified by:\n" + textwrap.indent("\n".join(dict.fromkeys(landing.verified_by)), "    ")
    else:
        proof = "Not verified: the brief has no check for this item."
    parts = (
        subject_of(landing),
        _wrapped(landing.summary),
        f"Item {landing.number} of the plan:\n{textwrap.indent(item, '    ')}",
        proof,
    )
    return printable("\n\n".join(filter(None, parts))) + "\n"


def _wrapped(text: str) -> str:
    lines = text.strip().splitlines()
    return "\n".join(
        textwrap.fill(line, _WIDTH, break_long_words=False, break_on_hyphens=False) for line in lines
    )
