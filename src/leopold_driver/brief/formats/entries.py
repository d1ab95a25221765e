"""What the formats share in which a task is one box of a list."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from textwrap import dedent

from ...errors import BriefError
from ..markdown import BULLET, Block, strip_comments
from .protocol import Task
from .sections import Box, Document, plain

# A box with any mark in it, with or without a bullet.
LOOSE_BOX = rf"\s*(?:{BULLET}|[•\u2013])?\s*\**\[\s*[^\]\s]{{0,2}}\s*\](?!\()"
_NOT_WORK = re.compile(
    r"(?:acceptance|success|completion|exit) criteria(?: .*)?|definition of done.*|dod|qa(?: results)?"
    r"|(?:validation|verification|completion|dod|qa) checklist.*"
)
_OPTIONAL = re.compile(
    r"^(?:\[\w+\]\s*|task \d+\W*?)*[(\[]?(?:op[tc]ion(?:al|nel)|可选)\s*[)\]:]"
    r"|[(\[](?:op[tc]ion(?:al|nel)|可选)(?:[,:][^()]*| -[^()]*)?[)\]](?!\s*\w)",
    re.IGNORECASE,
)
_HUMAN = re.compile(r"\[(?:manual|human|hitl|decision)\]", re.IGNORECASE)
_DROPPED = re.compile(
    r"^(?:\[\w+\]\s*)*(?:~~.*~~\s*(?:$|[^\w\s])|(?:T\d+)?\W*(?:SKIPPED|DROPPED|CANCELL?ED|DEFERRED)\s*[^\w\s])"
    r"|(?i:^(?:\[[\w-]+\]\s*)*[(\[](?:defer|deferred|cancell?ed|dropped|dismiss(?:ed)?)[)\]])"
    r"|(?i:[(\[](?:deferred|cancell?ed|dropped)[)\]]$)"
)


@dataclass(frozen=True)
class Entry:
    """A box that stands for a task or a group. `label` is the file's name for it, which may be repeated."""

    label: str
    title: str
    box: Box
    id: str = ""
    # Where the lines that describe it end.
    end: int = 0

    @property
    def dropped(self) -> bool:
        struck = plain(self.box.text).startswith("~~")
        return not self.box.ticked and (struck or bool(_DROPPED.search(self.title)))


def settle(document: Document, entries: Sequence[Entry]) -> list[Entry]:
    """The entries, each with an id of its own and its end."""
    seen: Counter[str] = Counter()
    settled = []
    for index, entry in enumerate(entries):
        seen[entry.label] += 1
        name = entry.label
        if seen[name] > 1:
            name = f"{name} ({seen[name]})"
        limit = len(document.lines)
        if index + 1 < len(entries):
            limit = entries[index + 1].box.start
        settled.append(replace(entry, id=name, end=_end(document, entry.box, limit)))
    return settled


def _end(document: Document, box: Box, limit: int) -> int:
    """Details are often not indented, so what follows the list item may belong to it too."""
    end = box.end
    for block in document.blocks:
        if block.start < box.end:
            continue
        if block.start >= limit or _starts_something_else(block):
            break
        if any(line.startswith("---") for line in document.lines[end : block.start]):
            break
        end = block.end
    return min(end, limit)


def _starts_something_else(block: Block) -> bool:
    if block.bullets:
        return bool(re.match(LOOSE_BOX, block.text))
    return block.kind == "heading" or (block.kind == "paragraph" and block.text.startswith("**"))


def body_of(document: Document, entry: Entry) -> str:
    start = entry.box.line + entry.box.text.count("\n")
    return dedent(strip_comments(document.source(start, entry.end))).strip("\n")


def task_of(document: Document, entry: Entry) -> Task:
    over = document.sections_over(entry.box.start)
    headings = [section.title for section in over if section.rank > 1 and section.start < entry.box.start]
    return Task(
        id=entry.id,
        title=entry.title or entry.label,
        body=body_of(document, entry),
        line=entry.box.line,
        done=entry.box.ticked,
        optional=bool(_OPTIONAL.search(entry.title)),
        human=bool(_HUMAN.search(entry.title)),
        headings=tuple(
            heading for heading in headings if not re.fullmatch(r"(?i)tasks(?:\W+subtasks)?", heading)
        ),
    )


def find(entries: Iterable[Entry], task_id: str, path: Path) -> Entry:
    for entry in entries:
        if entry.id == task_id:
            return entry
    raise BriefError(f"no longer has the task {task_id}; put it back", path)


def is_under_criteria(document: Document, box: Box) -> bool:
    """Whether its nearest heading says that it is a criterion, not work."""
    return any(_NOT_WORK.fullmatch(section.name) for section in document.sections_over(box.start)[-1:])


def refuse_unread(document: Document, blocks: Iterable[Block], label: str, path: Path) -> None:
    """Raise at a line that was meant as a task, but that Markdown does not take for a box."""
    read = {box.line for box in document.boxes}
    for block in blocks:
        if block.kind == "fence" or block.quoted:
            continue
        for line, text in enumerate(strip_comments(block.text).split("\n"), block.line):
            is_parallel_tag = re.match(r"\W*\[P\]", text) and not block.opens_bullet
            if line not in read and re.match(LOOSE_BOX + label, text) and not is_parallel_tag:
                cause = 'this looks like a task but is not a box; start it with "- [ ] " or "- [x] "'
                raise BriefError(f"{cause}, indented like its neighbours", path, line)


def context_of(document: Document, entries: Iterable[Entry]) -> str:
    outside = document.source_outside((entry.box.start, entry.end) for entry in entries)
    return re.sub(r"\n{3,}", "\n\n", strip_comments(outside))


def documents_beside(path: Path, *names: str) -> tuple[Path, ...]:
    return tuple(path.parent / name for name in names if (path.parent / name).is_file())


def notices_about(document: Document, entries: Sequence[Entry]) -> list[str]:
    """What is open in the file and will not be driven, and which names are used twice."""
    others = [
        box for box in document.boxes if not any(one.box.start <= box.start < one.end for one in entries)
    ]
    lines = {
        "Open boxes that are not tasks are left alone": [box.line for box in others if not box.ticked],
        "Tasks that are struck out, dropped or deferred are left alone": [
            entry.box.line for entry in entries if entry.dropped
        ],
        "Tasks that repeat an id are read as further tasks": [
            entry.box.line for entry in entries if entry.id != entry.label
        ],
    }
    return [f"{what}: {len(found)}, from line {found[0]}." for what, found in lines.items() if found]
