"""DECISIONS.md, the log of forks and how each was settled."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from .markdown import (
    Block,
    is_unclosed,
    parse_blocks,
    read_bytes,
    split_lines,
    squeeze,
    strip_comments,
    write_bytes,
)

MAX_LOG_BYTES = 20_000_000

Decider = Literal["judge", "worker", "owner"]

_PREAMBLE = "# Decisions\n\nForks that were settled during runs, newest last.\n"
_HEADING = re.compile(r"[*_]*D(\d{1,9})\b[*_]*\s*(?:[:.—–]|-+\s)?(.*)", re.IGNORECASE)
_FIELD = re.compile(
    r"\s*[*_]*(item|time|by|fork|class|charter|decision|why|reversal|review)[*_]*:(?:\*\*|__)?(.*)",
    re.IGNORECASE,
)
_CLASSES = {True: "reversible", False: "irreversible", None: "not stated"}
_DECIDERS: dict[str, Decider] = {"worker": "worker", "owner": "owner"}
_NO_CLAUSE = "silent"


@dataclass(frozen=True)
class Decision:
    """A settled fork. `review` marks it for the owner's attention."""

    number: int
    title: str
    item: str
    time: float
    by: Decider
    fork: str
    reversible: bool | None
    clause: str
    decision: str
    why: str
    reversal: str
    review: bool

    @property
    def is_revision(self) -> bool:
        """Whether it holds what the owner asked for with `revise`."""
        return bool(re.match(r'Revision \d+ of "', self.fork))


def read_decisions(path: Path) -> tuple[Decision, ...]:
    """The decisions in the log. One with no heading has the number 0, and a missing field is left empty."""
    return _decisions(parse_blocks(_read(path).decode("utf-8-sig", errors="replace"), path))


def last_decision_number(path: Path) -> int:
    return max((decision.number for decision in read_decisions(path)), default=0)


def append_decision(path: Path, decision: Decision) -> None:
    """Add the decision, unless its number is there: a run that resumes may log it a second time."""
    content = _read(path)
    text = content.decode("utf-8-sig", errors="replace")
    blocks = parse_blocks(text, path)
    if any(logged.number == decision.number for logged in _decisions(blocks)):
        return
    first_end = re.search(r"\r\n|\r|\n", text)
    addition = f"{_lead_in(text, blocks)}\n{_render(decision)}".replace(
        "\n", first_end[0] if first_end else "\n"
    )
    write_bytes(path, content + addition.encode(errors="replace"))


def _read(path: Path) -> bytes:
    return read_bytes(path, MAX_LOG_BYTES) if path.exists() else b""


def _lead_in(text: str, blocks: list[Block]) -> str:
    """What must come first for a new entry to stand by itself, outside any comment or fence left open."""
    if not text:
        return _PREAMBLE
    lead_in = "" if text.endswith(("\n", "\r")) else "\n"
    if blocks and not blocks[-1].bullets and not blocks[-1].quoted and is_unclosed(blocks[-1]):
        fence = re.match(r"\W*?(`{3,}|~{3,})", split_lines(text)[blocks[-1].start])
        lead_in += f"{fence[1] if fence else '-->'}\n"
    return lead_in


def _escape(text: str) -> str:
    """Text that stays on its line and opens no HTML, whatever a model put in it."""
    printable = re.sub(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]", " ", text)
    return re.sub(
        r"<(?=[!?/A-Za-z])|&(?=lt;|amp;)", lambda m: "&lt;" if m[0] == "<" else "&amp;", squeeze(printable)
    )


def _unescape(text: str) -> str:
    return squeeze(text).replace("&lt;", "<").replace("&amp;", "&")


def _render(decision: Decision) -> str:
    fields = {
        "Fork": decision.fork,
        "Class": _CLASSES[decision.reversible],
        "Charter": f'"{decision.clause.strip()}"' if decision.clause.strip() else _NO_CLAUSE,
        "Decision": decision.decision,
        "Why": decision.why,
        "Reversal": decision.reversal,
        "Item": decision.item,
        "Time": datetime.fromtimestamp(decision.time, UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        "By": decision.by,
        **({"Review": "marked for the owner's review"} if decision.review else {}),
    }
    lines = [f"- **{label}:** {_escape(value)}".rstrip() for label, value in fields.items()]
    return "\n".join([f"## D{decision.number} — {_escape(decision.title)}".rstrip(), "", *lines, ""])


def _decisions(blocks: list[Block]) -> tuple[Decision, ...]:
    entries: list[dict[str, str]] = [{}]
    for block in blocks:
        if block.kind == "heading":
            heading = _HEADING.match(block.text)
            entries.append({"number": heading[1], "title": heading[2]} if heading else {})
        elif block.kind == "paragraph":
            for label, value in _fields(block):
                if label == "fork" and label in entries[-1]:
                    entries.append({})
                entries[-1][label] = value
    return tuple(
        _decision(fields) for fields in entries if "number" in fields or {"fork", "decision"} <= set(fields)
    )


def _fields(block: Block) -> list[tuple[str, str]]:
    fields: list[tuple[str, str]] = []
    for line in strip_comments(block.text).split("\n"):
        if match := _FIELD.match(line):
            fields.append((match[1].lower(), match[2]))
        elif fields:
            fields[-1] = (fields[-1][0], f"{fields[-1][1]} {line}")
    return fields


def _decision(fields: dict[str, str]) -> Decision:
    def said(label: str) -> str:
        return _unescape(fields.get(label, ""))

    try:
        time = datetime.fromisoformat(said("time")).timestamp()
    except ValueError:
        time = 0.0
    stated_class = said("class").lower()
    return Decision(
        number=int(fields.get("number", 0)),
        title=said("title" if "title" in fields else "fork"),
        item=said("item"),
        time=time,
        by=_DECIDERS.get(said("by").lower(), "judge"),
        fork=said("fork"),
        reversible=next((value for value, name in _CLASSES.items() if stated_class.startswith(name)), None),
        clause="" if said("charter") == _NO_CLAUSE else re.sub(r'^"(.*)"$', r"\1", said("charter")),
        decision=said("decision"),
        why=said("why"),
        reversal=said("reversal"),
        review=said("review").lower().startswith(("marked", "yes")),
    )
