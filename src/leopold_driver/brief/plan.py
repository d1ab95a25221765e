"""PLAN.md as items, and ticking them."""

import hashlib
import re
import textwrap
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from ..errors import BriefError
from .boxes import Box, find_boxes, with_state
from .markdown import BULLET, normalise, read_text, split_lines, write_text
from .markers import Markers, Problem, read_markers, without_after

MAX_BOXES = 5_000
CHECKLIST = "checklist"

_LIST_MARKS = re.compile(rf"^[ \t>]*(?:{BULLET}[ \t]+(?:\[[\sxX]\])?)?", re.MULTILINE)


@dataclass(frozen=True)
class Item:
    """A task box. `key` names it for good; `number` is only its present position among all boxes."""

    number: int
    key: str
    text: str
    body: str
    line: int
    ticked: bool
    headings: tuple[str, ...] = ()
    after: tuple[str, ...] = ()
    checks: tuple[str, ...] = ()
    scenarios: tuple[str, ...] = ()
    tool: str | None = None
    human: bool = False
    inner: tuple[str, ...] = ()
    nested: bool = False
    # A ticked box within another box. It counts as part of that one, and is no item of its own.
    inside: bool = False
    # Those of `checks` that are written only in backticks. The fingerprint has them as wording.
    backticked_checks: tuple[str, ...] = ()
    optional: bool = False
    # What another tool's plan calls it, such as T012.
    task_id: str = ""
    # If not, the journal keeps its tick.
    can_be_marked: bool = True
    # The most rounds in which to work towards its checks. None if it is done in one go.
    repeat: int | None = None
    # Its worker's, in place of the guardrails' `model`.
    model: str | None = None
    # What its key was made from, where that is more than `text`.
    key_text: str = ""

    @property
    def fingerprint(self) -> str:
        """Changes with the body's wording, and not with its ticks, its wrapping or its `after` numbers."""
        wording = without_after(_LIST_MARKS.sub("", self.body))
        checks = [check for check in self.checks if check not in self.backticked_checks]
        return _digest("\0".join([_letters(wording), *checks, self.tool or ""]))


@dataclass(frozen=True)
class Plan:
    boxes: tuple[Item, ...]
    notices: tuple[str, ...] = field(default=(), compare=False)
    # Lines that may hide work, which only a lenient read lets through.
    unread: tuple[Problem, ...] = field(default=(), compare=False)
    format: str = CHECKLIST
    # What another tool's plan says outside its tasks, and the spec or design that belongs to it.
    context: str = ""
    documents: tuple[Path, ...] = ()
    # The commands that it names for the work as a whole.
    checks: tuple[str, ...] = ()

    @cached_property
    def items(self) -> tuple[Item, ...]:
        """The open items and the ticked boxes, without those that lie inside an open box."""
        return tuple(box for box in self.boxes if not box.nested)

    def find(self, key: str) -> Item | None:
        return self._by_key.get(key)

    def key_of_next_twin(self, item: Item) -> str:
        """The key that one more box with this text would have."""
        text = _letters(item.key_text or item.text)
        return _key(text, self._texts[text] + 1)

    def numbered(self, number: int) -> Item | None:
        """The item with this number, or the one that holds the box with this number."""
        if not 1 <= number <= len(self.boxes):
            return None
        return next(box for box in reversed(self.boxes[:number]) if not box.nested)

    @cached_property
    def _texts(self) -> Counter[str]:
        return Counter(_letters(box.key_text or box.text) for box in self.boxes)

    @cached_property
    def _by_key(self) -> dict[str, Item]:
        return {box.key: box for box in self.boxes}


def read_plan(path: Path, *, strict: bool = True) -> Plan:
    return parse_plan(read_text(path), path, strict=strict)


def parse_plan(text: str, path: Path, *, strict: bool = True) -> Plan:
    """Read a plan.

    Unless `strict`, a cycle is let through, a dangling `after` is left out, and a line that may hide work
    is listed in `unread`.
    """
    outline = find_boxes(text, path)
    boxes = outline.boxes
    if len(boxes) > MAX_BOXES:
        raise BriefError(f"has more than {MAX_BOXES:,} boxes; split it into several plans", path)
    markers = {box: read_markers(box.blocks) for box in boxes}
    problems = outline.problems + [problem for box in boxes for problem in _problems(box, markers[box])]
    problems += [problem for box in boxes for problem in _setting_problems(box, markers)]
    if strict or not boxes:
        problems += outline.unread
    if problems:
        first = min(problems, key=lambda problem: problem.line)
        raise BriefError(first.cause, path, first.line)
    if not boxes:
        raise BriefError('has no task boxes; write each item as "- [ ] what to do"', path)
    needs = {box: _needs(box, boxes, markers) for box in boxes}
    if strict:
        _check_order(boxes, markers, needs, path)
    keys = dict(zip(boxes, keys_for(markers[box].key_text for box in boxes), strict=True))
    lines = normalise(text).split("\n")
    items = (
        Item(
            number=box.number,
            key=keys[box],
            text=markers[box].text,
            body=_body(lines[box.bullet.start : box.bullet.end]),
            line=box.line,
            ticked=box.ticked,
            headings=box.headings,
            after=tuple(keys[needed] for needed in needs[box]),
            checks=_plain_checks(box, markers) + _backticked_checks(box, markers),
            backticked_checks=_backticked_checks(box, markers),
            scenarios=tuple(scenario for part in _parts(box) for scenario in markers[part].scenarios),
            tool=markers[box].tool,
            human=markers[box].human,
            repeat=markers[box].repeat,
            model=markers[box].model,
            key_text=markers[box].key_text if markers[box].key_text != markers[box].text else "",
            inner=tuple(keys[inner] for inner in box.inner),
            nested=box.holder is not box,
            inside=box.ticked and bool(box.parents),
        )
        for box in boxes
    )
    remarks = outline.notices + [notice for box in boxes if not box.ticked for notice in markers[box].notices]
    notices = tuple(f"{path}:{notice.line}: {notice.cause}" for notice in remarks)
    return Plan(tuple(items), notices, tuple(outline.unread))


def boxes_by_key(text: str, path: Path) -> dict[str, Box]:
    """Unlike `parse_plan`, this reads a plan that has mistakes in it."""
    boxes = find_boxes(text, path).boxes
    return dict(zip(keys_for(read_markers(box.blocks).key_text for box in boxes), boxes, strict=True))


def set_boxes(path: Path, keys: Iterable[str], ticked: bool) -> bool:
    """Tick or reopen these boxes in the file as it is now. If the first is gone, change nothing."""
    wanted = list(keys)
    text = read_text(path)
    by_key = boxes_by_key(text, path)
    if wanted and wanted[0] not in by_key:
        return False
    changing = [by_key[key] for key in wanted if key in by_key and by_key[key].ticked != ticked]
    lines = split_lines(text)
    for box in changing:
        lines[box.line - 1] = with_state(lines[box.line - 1], ticked)
    if changing:
        write_text(path, "".join(lines))
    return True


def _letters(text: str) -> str:
    # Spaces go altogether, since wrapping adds them to scripts that are written without any.
    return "".join(unicodedata.normalize("NFC", text).split())


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def keys_for(texts: Iterable[str]) -> Iterator[str]:
    seen: Counter[str] = Counter()
    for text in map(_letters, texts):
        seen[text] += 1
        yield _key(text, seen[text])


def _key(letters: str, place_among_twins: int) -> str:
    return _digest(f"{place_among_twins}:{letters}")


def _body(lines: list[str]) -> str:
    return textwrap.dedent("\n".join(lines)).rstrip()


def _parts(box: Box) -> list[Box]:
    """The boxes whose markers count for this one."""
    return [box] if box.ticked else [box, *(inner for inner in box.inner if not inner.ticked)]


def _plain_checks(box: Box, markers: dict[Box, Markers]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(check for part in _parts(box) for check in markers[part].checks))


def _backticked_checks(box: Box, markers: dict[Box, Markers]) -> tuple[str, ...]:
    plain = _plain_checks(box, markers)
    checks = dict.fromkeys(check for part in _parts(box) for check in markers[part].backticked_checks)
    return tuple(check for check in checks if check not in plain)


def _problems(box: Box, markers: Markers) -> Iterator[Problem]:
    yield from markers.problems
    if box.ticked:
        return
    yield from markers.doubts
    if not markers.text:
        yield Problem(box.line, "this box has no text; say what to do, or remove it")
    if box.holder is not box and (markers.human or markers.tool):
        marker = "@human" if markers.human else "@tool"
        yield Problem(
            box.line,
            f"a {marker} box inside another open box would be ticked with it; make it an item of its own",
        )


def _setting_problems(box: Box, markers: dict[Box, Markers]) -> Iterator[Problem]:
    own = markers[box]
    if box.ticked or not (own.repeat or own.model):
        return
    marker = "@repeat" if own.repeat else "@model"
    if box.holder is not box:
        yield Problem(box.line, f"a box inside another open box is done with it; move {marker} to that one")
    elif own.human or own.tool:
        yield Problem(box.line, f"a @tool or @human item has no worker, so {marker} cannot apply; remove it")
    elif own.repeat and not (_plain_checks(box, markers) or _backticked_checks(box, markers)):
        cause = 'a @repeat item ends when its own check passes, and this has none; add "@check COMMAND"'
        yield Problem(box.line, cause)


def _needs(box: Box, boxes: list[Box], markers: dict[Box, Markers]) -> list[Box]:
    numbers = (number for part in _parts(box) for number in markers[part].after)
    holders = (boxes[number - 1].holder for number in numbers if 1 <= number <= len(boxes))
    return [holder for holder in dict.fromkeys(holders) if holder is not box.holder]


def _check_order(
    boxes: list[Box], markers: dict[Box, Markers], needs: dict[Box, list[Box]], path: Path
) -> None:
    open_boxes = [box for box in boxes if not box.ticked]
    for box in open_boxes:
        for number in markers[box].after:
            if not 1 <= number <= len(boxes):
                cause = f'"(after: {number})" names no box; they are numbered from 1 to {len(boxes)}'
                raise BriefError(cause, path, box.line)
            if number == box.number:
                cause = f'"(after: {number})" is a cycle: this is box {number}, so it would wait for itself'
                raise BriefError(cause, path, box.line)
    try:
        TopologicalSorter({box: needs[box] for box in open_boxes}).prepare()
    except CycleError as error:
        cycle: list[Box] = error.args[1][::-1]
        chain = " after ".join(str(box.number) for box in cycle)
        cause = f'these items wait for each other in a cycle: {chain}; remove one "(after: …)"'
        raise BriefError(cause, path, cycle[0].line) from None
