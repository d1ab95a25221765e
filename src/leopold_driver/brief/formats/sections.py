"""Another tool's Markdown as sections and boxes, without what fences and comments hold.

Every `start` and `end` slices the file's lines, and every `line` is counted from 1.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from ...errors import BriefError
from ..markdown import (
    BULLET,
    Block,
    is_unclosed,
    normalise,
    parse_blocks,
    split_lines,
    squeeze,
    strip_comments,
)

_BOX = re.compile(r"\[([ xX~/!>-]?)\](?![(\[])(.*)", re.DOTALL)
_BOX_IN_LINE = re.compile(rf"^(\ufeff?(?:[ \xa0\t>]|{BULLET})*)\[[ \xa0xX~/!>-]?\]")
_LONE_TAG = re.compile(r"^[ \t]*</?[a-zA-Z][^<>\n]*>[ \t]*$|^(?=</?(?:details|summary)\b).*", re.MULTILINE)
_TIGHT_HEADING = re.compile(r"^[\u200b\ufeff]*(#{2,6})(?!#) ?", re.MULTILINE)
_RULE = re.compile(r"\s*-{1,3}\s*")


@dataclass(frozen=True)
class Section:
    """A heading and all up to the next one of its rank or above."""

    title: str
    rank: int
    start: int
    end: int
    # The titles of the sections that hold it, outermost first.
    parents: tuple[str, ...]

    @property
    def line(self) -> int:
        return self.start + 1

    @property
    def name(self) -> str:
        """The title in lower case, without a leading number or emoji, or a closing colon."""
        return re.sub(r"^[\W\d_]+|[\W_]+$", "", self.title).casefold()

    def holds(self, start: int) -> bool:
        return self.start <= start < self.end


@dataclass(frozen=True)
class Box:
    """A list item that opens with a box. It ends after all that is nested in it."""

    state: str
    # The paragraph after the closing bracket, as written.
    text: str
    line: int
    start: int
    end: int
    depth: int

    @property
    def ticked(self) -> bool:
        return self.state in ("x", "X")


@dataclass(frozen=True)
class Document:
    lines: tuple[str, ...]
    blocks: tuple[Block, ...]
    sections: tuple[Section, ...]
    boxes: tuple[Box, ...]

    def is_title(self, section: Section) -> bool:
        return section.rank == 1 and section is self.sections[0] and section.end == len(self.lines)

    def boxes_in(self, section: Section) -> list[Box]:
        return [box for box in self.boxes if section.holds(box.start)]

    def blocks_in(self, section: Section) -> list[Block]:
        return [block for block in self.blocks if section.start < block.start < section.end]

    def sections_over(self, start: int) -> list[Section]:
        """Those that hold this line, outermost first."""
        return [section for section in self.sections if section.holds(start)]

    def source(self, start: int, end: int) -> str:
        return normalise("".join(self.lines[start:end])).strip("\n").rstrip()

    def source_outside(self, spans: Iterable[tuple[int, int]]) -> str:
        left_out = {index for start, end in spans for index in range(start, end)}
        kept = [line for index, line in enumerate(self.lines) if index not in left_out]
        return normalise("".join(kept)).strip()


def parse(text: str) -> Document:
    """It never raises: a file that is nested too deeply to read has no sections and no boxes."""
    text = text.removeprefix("\ufeff")
    lines = tuple(split_lines(text))
    try:
        parsed = parse_blocks(_as_meant(text))
    except BriefError:
        parsed = []
    blocks = tuple(_without_false_heading(block, lines) for block in parsed)
    return Document(lines, blocks, tuple(_sections(blocks, len(lines))), tuple(_boxes(blocks)))


def refuse_unclosed(document: Document, path: Path) -> None:
    """Raise if a fence or a comment is never closed, and hides headings or boxes."""
    for block in filter(is_unclosed, document.blocks):
        if re.search(rf"^\s*(?:#{{2,6}} |{BULLET} \[[ xX]\])", block.text, re.MULTILINE):
            cause = "this code fence or comment is never closed, so it hides what follows; close it"
            raise BriefError(cause, path, block.start + 1)


def plain(text: str) -> str:
    """The text on one line, without bold or comments."""
    return squeeze(re.sub(r"(`[^`]*`)|\*\*", lambda found: found[1] or "", strip_comments(text)))


def with_state(text: str, boxes: Iterable[Box], state: str) -> str:
    """The text with this character in each of these boxes, and no other byte changed."""
    lines = split_lines(text)
    for box in boxes:
        lines[box.line - 1] = _BOX_IN_LINE.sub(rf"\1[{state}]", lines[box.line - 1], count=1)
    return "".join(lines)


def with_ticks(text: str, boxes: Iterable[Box], *, done: bool) -> str:
    """Tick or reopen the boxes. Those that are so already keep their own mark."""
    changing = [box for box in boxes if box.ticked != done]
    return with_state(text, changing, "x" if done else " ")


def _as_meant(text: str) -> str:
    """The same lines, without the slips that would keep Markdown from seeing a heading or a box."""
    text = normalise(text).replace("\xa0", " ")
    text = _TIGHT_HEADING.sub(r"\1 ", text)
    # A tag such as <details> would take all that is under it for HTML.
    return _LONE_TAG.sub("", text)


def _without_false_heading(block: Block, lines: tuple[str, ...]) -> Block:
    """A rule right under a paragraph makes it a heading, which its writer hardly ever means."""
    if block.kind == "heading" and _RULE.fullmatch(lines[block.end - 1]):
        return replace(block, kind="paragraph", rank=0)
    return block


def _sections(blocks: tuple[Block, ...], length: int) -> Iterator[Section]:
    headings = [block for block in blocks if block.kind == "heading" and not block.quoted]
    above: list[Block] = []
    for index, heading in enumerate(headings):
        above = [parent for parent in above if parent.rank < heading.rank]
        later = (headings[place] for place in range(index + 1, len(headings)))
        end = next((other.start for other in later if other.rank <= heading.rank), length)
        parents = tuple(plain(parent.text) for parent in above)
        yield Section(plain(heading.text), heading.rank, heading.start, end, parents)
        above.append(heading)


def _boxes(blocks: tuple[Block, ...]) -> Iterator[Box]:
    for block in blocks:
        found = _BOX.match(block.text)
        if found and block.opens_bullet and block.kind in ("paragraph", "heading") and not block.quoted:
            bullet = block.bullets[-1]
            yield Box(found[1], found[2], block.line, bullet.start, bullet.end, bullet.depth)
