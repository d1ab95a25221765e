"""Where a plan's task boxes are, and which text belongs to each."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path

from .item_settings import read_setting
from .markdown import BULLET, INVISIBLE, Block, Bullet, is_unclosed, parse_blocks, squeeze, strip_comments
from .markers import MARKERS, Problem, check_in_backticks, leading_marker

# `[x](…)` and `[x][…]` are links.
_BOX = re.compile(r"\[(?:[ \t\xa0]\]|(?P<tick>[xX])\](?![(\[:]))")
_GAP = rf"[\s{INVISIBLE}]*"
_ANY_BULLET = rf"(?:{BULLET}|[•◦▪·–—]|\\[-*]|\(?\w{{1,3}}\\?[.)]){_GAP}[*_]{{0,3}}"
_EMPTY = rf"(?:\\?[\[［【]{_GAP}\\?[\]］】](?![(\w])|\[ \](?!\()|[☐□⬜🔲])"
_NEARLY_OPEN = re.compile(
    rf"{_GAP}(?:(?:{_ANY_BULLET}){{1,3}}{_EMPTY}|[*_]*\[ \][*_]*\s|☐|\|(?:.*\|)? *\[ \])"
)
# Other letters and digits are labels, as in `[P]` and `[1]`.
_STATE = r"(?:[^\w\s\[\]]{1,2}|[_ov]|xx|x(?= )|(?<= )x|wip|todo|doing|in[ -]progress|pending|blocked)"
_OTHER_STATE = re.compile(
    rf"{_GAP}(?:{_ANY_BULLET})?(?P<mark>\\?\[ {{0,3}}{_STATE} {{0,3}}\])(?![(\[])[*_:]*\s*\S", re.IGNORECASE
)
_LISTED = re.compile(rf"{_GAP}{_ANY_BULLET}")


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
    # Mistakes that leave every item as it is, but may hide more work.
    unread: list[Problem] = field(default_factory=list)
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
            _note_checks_in_fence(block, outline)
        _note_unclosed(block, outline)
        _note_lost_boxes(block, owner, outline)
        previous = owner
    outline.unread.sort(key=lambda problem: problem.line)
    return outline


def with_state(line: str, ticked: bool) -> str:
    """A box's line, with the box in this state. Only list and quote marks can come before its `[`."""
    before, _, rest = line.partition("[")
    return f"{before}[{'x' if ticked else ' '}{rest[1:]}"


def _note_stray_markers(block: Block, previous: Box | None, outline: Outline) -> None:
    if block.kind == "fence" or block.quoted:
        return
    for number, line in enumerate(strip_comments(block.text).split("\n"), block.line):
        marker = "check" if check_in_backticks(line) else leading_marker(line)
        if read_setting(line):
            cause = f'"{line.strip()}" is outside every item, so it has no effect; indent it under its box'
            outline.notices.append(Problem(number, cause))
        if marker not in MARKERS:
            continue
        cause = (
            f'"@{marker}" is outside every item, so it has no effect; '
            "indent it under its box, or put it in a code fence if it is an example"
        )
        if previous is None or number != block.line:
            outline.unread.append(Problem(number, cause))
        elif previous.holder.ticked:
            outline.notices.append(Problem(number, cause))
        else:
            outline.problems.append(Problem(number, cause))


def _note_checks_in_fence(block: Block, outline: Outline) -> None:
    if block.kind != "fence":
        return
    for number, line in enumerate(block.text.split("\n"), block.line):
        if line.lstrip().startswith("@check "):
            cause = '"@check" is inside code here, so it is text and does not run'
            outline.notices.append(Problem(number, cause))


def _note_unclosed(block: Block, outline: Outline) -> None:
    if is_unclosed(block) and any(
        _NEARLY_OPEN.match(line) or _OTHER_STATE.match(line) or leading_marker(line) == "check"
        for line in block.text.split("\n")
    ):
        opening = "code fence" if block.kind == "fence" else "comment"
        cause = f"this {opening} is never closed, and hides the plan below it; close it"
        outline.problems.append(Problem(block.start + 1, cause))


def _note_lost_boxes(block: Block, owner: Box | None, outline: Outline) -> None:
    """Work that Markdown does not see as a box would be skipped, and the plan called finished.

    It makes no difference whether the box around it is open, or a tick would make the plan unreadable.
    """
    if block.kind == "fence":
        return
    lines = strip_comments(block.text).split("\n")
    if owner is not None and block is owner.blocks[0]:
        lines[0] = ""
    elif block.opens_bullet:
        lines[0] = f"- {lines[0]}"
    for number, line in enumerate(lines, block.line):
        if cause := _why_no_box(line, block):
            outline.unread.append(Problem(number, cause))


def _why_no_box(line: str, block: Block) -> str | None:
    if block.kind == "indented" and not _LISTED.match(line):
        return None
    # Tools disagree on these: `[~]` and `[-]` mean "under way" in some and "dropped" in others.
    if state := _OTHER_STATE.match(line):
        return (
            f'"{state["mark"]}" is not a box; write "[ ]" for work to do or "[x]" for work to leave alone, '
            "or put it in backticks if it is text"
        )
    if not _NEARLY_OPEN.match(line):
        return None
    if block.kind == "indented":
        return (
            "this box is indented so far that Markdown reads it as code; "
            "line it up with the other boxes, or put it in a code fence if it is an example"
        )
    return (
        'Markdown does not read this as a box; write "- [ ] " with plain spaces, '
        "in line with the other boxes or after a blank line"
    )
