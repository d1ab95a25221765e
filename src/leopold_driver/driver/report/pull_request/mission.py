"""What a pull request takes from MISSION.md."""

import re
from dataclasses import dataclass

from leopold_driver.brief.markdown import Block, normalise, parse_blocks, strip_comments

_LABEL = re.compile(r"^(?:the )?(?:mission|goal|brief)\s*(?:$|[:—–]\s*|-\s+)", re.IGNORECASE)
_LEFT_OUT = re.compile(r"not in this|out of scope|non-?goals", re.IGNORECASE)
# A hope for the run would read as a claim about it.
_HOPED_FOR = re.compile(r"done means|definition of done|acceptance", re.IGNORECASE)
ISSUE_URL = re.compile(r"https://[\w.-]+/[\w.-]+/[\w.-]+/issues/\d+\b")
_ISSUE_LINE = re.compile(
    rf"^(?P<part>part of )?issue: *<?(?P<url>{ISSUE_URL.pattern})>? *$\n*", re.IGNORECASE | re.MULTILINE
)


@dataclass(frozen=True)
class Mission:
    # Empty unless its heading names the work.
    title: str
    purpose: list[Block]
    left_out: list[Block]
    issue_url: str
    # Whether the plan sets out to do all that the issue asks.
    covers_issue: bool


def with_issue(text: str, url: str, *, is_whole: bool) -> str:
    """The mission with a line that names this issue, and with no line that names another."""
    text = _ISSUE_LINE.sub("", normalise(text))
    if not url:
        return text
    label = "Issue" if is_whole else "Part of issue"
    return f"{text.rstrip()}\n\n{label}: {url}\n"


def read_mission(text: str) -> Mission:
    # `with_issue` writes the last one.
    issues = list(_ISSUE_LINE.finditer(strip_comments(text)))
    text = _ISSUE_LINE.sub("", text)
    title = ""
    sections: list[tuple[str, list[Block]]] = [("", [])]
    for place, block in enumerate(parse_blocks(text)):
        if block.kind == "heading":
            sections.append((block.text, []))
            if place == 0 and block.rank == 1:
                title = _LABEL.sub("", block.text)
        elif block.kind == "paragraph" and strip_comments(block.text).strip():
            sections[-1][1].append(block)
    purpose: list[Block] = []
    left_out: list[Block] = []
    for heading, blocks in sections:
        if _LEFT_OUT.match(heading):
            left_out += blocks
        elif not purpose and not _HOPED_FOR.match(heading):
            purpose = blocks
    if not issues:
        return Mission(title, purpose, left_out, "", covers_issue=False)
    return Mission(title, purpose, left_out, issues[-1]["url"], covers_issue=not issues[-1]["part"])
