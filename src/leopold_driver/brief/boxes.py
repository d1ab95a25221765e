"""Where a plan's task boxes are, and which text belongs to each."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path

from .markdown import BULLET, INVISIBLE, Block, Bullet, is_unclosed, parse_blocks, squeeze, strip_comments
from .markers import MARKERS, Problem, leading_marker

# `[x](…)` and `[x][…]` are links.
_BOX = re.compile(r"\[(?:[ \t\xa0]\]|(?P<tick>[xX])\](?![(\[:]))")
_GAP = rf"[\s{INVISIBLE}]*"
_NEARLY_OPEN = re.compile(rf"{_GAP}(?:(?:{BULLET}|[•◦▪·–—]|\\-){_GAP}(?:\\?\[\s*\\?\](?![(\w])|☐)|\[ \]\s|☐)")
_OTHER_STATE = re.compile(r"\[(?:[-~/?!>*✓✔✅]| [xX] ?|[xX] )\]\s")


@dataclass(eq=False)
class Box:
    number: int
    ticked: bool
    bullet: Bullet
    headings: tuple[str, ...]
    parents: tuple["Box", ...]
    blocks: list[Block]
    inner: list["Box"] = field(default_factory=list)

    @property
    def line(self) -> int:
        return self.blocks[0].line

    @property
    def holder(self) -> "Box":
        """The item that this box is part of: the outermost open box around it, or else itself."""
        return next((parent for parent in self.parents if not parent.ticked), self)


@dataclass
class Outline:
    boxes: list[Box] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    notices: list[Problem] = field(default_factory=list)


def find_boxes(text: str, path: Path) -> Outline:
    outline = Outline()
    by_bullet: dict[Bullet, Box] = {}
    headings: list[Block] = []
    previous: Box | None = None
    for block in parse_blocks(text, path):
        parents = tuple(by_bullet[bullet] for bullet in block.bullets if bullet in by_bullet)
        owner = parents[-1] if parents else None
        if block.opens_bullet and block.kind in ("paragraph", "heading") and (mark := _BOX.match(block.text)):
            block = replace(block, text=block.text[mark.end() :])
            titles = tuple(squeeze(strip_comments(heading.text)) for heading in headings)
            owner = Box(len(outline.boxes) + 1, bool(mark["tick"]), block.bullets[-1], titles, parents, [])
            by_bullet[owner.bullet] = owner
            outline.boxes.append(owner)
            for parent in parents:
                parent.inner.append(owner)
        elif block.kind == "heading" and owner is None:
            headings = [*(heading for heading in headings if heading.rank < block.rank), block]
        if owner:
            owner.blocks.append(block)
        if owner is None:
            _note_stray_markers(block, previous, outline)
        elif not owner.ticked:
            _note_checks_in_code(block, outline)
        _note_lost_boxes(block, owner, outline)
        previous = owner
    return outline


def with_state(line: str, ticked: bool) -> str:
    """A box's line, with the box in this state. Only list and quote marks can come before its `[`."""
    before, _, rest = line.partition("[")
    return f"{before}[{'x' if ticked else ' '}{rest[1:]}"


def _note_stray_markers(block: Block, previous: Box | None, outline: Outline) -> None:
    if block.kind not in ("paragraph", "indented") or block.quoted:
        return
    for number, line in enumerate(strip_comments(block.text).split("\n"), block.line):
        if (marker := leading_marker(line)) not in MARKERS:
            continue
        cause = f'"@{marker}" is outside every item, so it has no effect; indent it under its box'
        meant_for_item = previous is not None and not previous.holder.ticked and number == block.line
        (outline.problems if meant_for_item else outline.notices).append(Problem(number, cause))


def _note_checks_in_code(block: Block, outline: Outline) -> None:
    opening = "@check " if block.kind == "fence" else "`@check "
    for number, line in enumerate(block.text.split("\n"), block.line):
        if line.lstrip().startswith(opening):
            outline.notices.append(
                Problem(number, '"@check" is inside code here, so it is text and does not run')
            )


def _note_lost_boxes(block: Block, owner: Box | None, outline: Outline) -> None:
    """Work that Markdown does not see as a box would be skipped, and the plan called finished."""
    if is_unclosed(block) and any(
        _NEARLY_OPEN.match(line) or leading_marker(line) == "check" for line in block.text.split("\n")
    ):
        opening = "code fence" if block.kind == "fence" else "comment"
        cause = f"this {opening} is never closed, and hides the plan below it; close it"
        outline.problems.append(Problem(block.start + 1, cause))
    in_item = owner is not None and not owner.holder.ticked
    if block.kind == "indented" and not in_item and _NEARLY_OPEN.match(block.text):
        cause = "this box is indented so far that Markdown reads it as code, so it is not an item"
        outline.notices.append(Problem(block.line, cause))
    if block.kind in ("fence", "indented"):
        return
    opens_box = owner is not None and block is owner.blocks[0]
    if block.opens_bullet and not opens_box and (state := _OTHER_STATE.match(block.text)):
        cause = f'"{state[0].strip()}" is not a box, so this is not an item; use "[ ]" or "[x]"'
        outline.notices.append(Problem(block.line, cause))
    for number, line in enumerate(strip_comments(block.text).split("\n"), block.line):
        first = number == block.line
        if (in_item and (first or line.startswith(" "))) or (first and opens_box):
            continue
        if _NEARLY_OPEN.match(f"- {line}" if first and block.opens_bullet else line):
            cause = (
                'Markdown does not read this as a box; write "- [ ] " with plain spaces, '
                "in line with the other boxes or after a blank line"
            )
            outline.problems.append(Problem(number, cause))
