"""What a pull request takes from MISSION.md."""

import re
from dataclasses import dataclass

from leopold_driver.brief.markdown import Block, parse_blocks, strip_comments

_LABEL = re.compile(r"^(?:the )?(?:mission|goal|brief)\s*(?:$|[:—–]\s*|-\s+)", re.IGNORECASE)
_LEFT_OUT = re.compile(r"not in this|out of scope|non-?goals", re.IGNORECASE)
# A hope for the run would read as a claim about it.
_HOPED_FOR = re.compile(r"done means|definition of done|acceptance", re.IGNORECASE)


@dataclass(frozen=True)
class Mission:
    # Empty unless its heading names the work.
    title: str
    purpose: list[Block]
    left_out: list[Block]


def read_mission(text: str) -> Mission:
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
    return Mission(title, purpose, left_out)
