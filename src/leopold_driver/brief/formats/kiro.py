"""A Kiro tasks.md: numbered boxes, of which each leaf is a task and each parent a group."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path

from ...errors import BriefError
from . import entries
from .entries import Entry
from .protocol import Reading, Task
from .sections import Box, Document, parse, plain, refuse_unclosed, with_ticks

NAME = "kiro"

_STAR = re.compile(r" ?\\?\*(?=\s|\d+\.|\*\*\d)")
_LABEL = re.compile(
    r"[^\w(]*(?:Task )?(?P<number>\d{1,3}[a-z]?(?:\.\d{1,3}[a-z]?)*)"
    r"(?:(?P<stop>\\?[.:)、])(?!\d)|(?=[\s*]))(?P<star>\\?\*(?=\s))?[\s\u2013\u2014-]*(?P<title>.*)",
    re.IGNORECASE,
)
_NOTE = re.compile(
    r"(?:(?<!\w)[_*]{1,2}(?:Validates:? )?"
    r"(?:Requirements?|Requisit[oi]s?|Requerimientos?|Reqs?|Anforderung\w*|Exigences?"
    r"|Требовани\w+|Wymagania|Persyaratan|Yêu cầu|需求|要求|要件|요구 ?사항)"
    r"[*_]*[:\uff1a\s*_]+(?:[a-z]{0,4}[- ]?\d|all\b)|^Requirements?:\s*\d+\.\d)",
    re.IGNORECASE | re.MULTILINE,
)
# In any other language, the note is still in italics and cites several criteria.
_CITATION = re.compile(r"^_[^\W\d][^:\n]{0,30}:\s*\d+\.\d+(?:, ?\d+\.\d+)+_$", re.MULTILINE)


@dataclass
class _Node:
    entry: Entry
    parents: list["_Node"]
    optional: bool
    children: list["_Node"] = field(default_factory=list)
    is_task: bool = True


def recognises(text: str, path: Path) -> bool:
    document = parse(text)
    found = _entries(document)
    if not found:
        return False
    if ".kiro" in path.parts or any(_STAR.match(entry.box.text) for entry in found):
        return True
    blocks = [block for block in document.blocks if block.kind == "paragraph"]
    notes = [block for block in blocks if _NOTE.search(block.text) or _CITATION.search(block.text)]
    return any(entry.box.start <= note.start < entry.end for entry in found for note in notes)


def read(text: str, path: Path) -> Reading:
    document = parse(text)
    refuse_unclosed(document, path)
    entries.refuse_unread(document, document.blocks, r"[\s\\*]*\d+\.", path)
    nodes = _tree(document)
    if not nodes:
        raise BriefError('has no Kiro task; write each as "- [ ] 1. What to do"', path)
    found = [node.entry for node in nodes]
    wanted = [node for node in nodes if not any(one.entry.dropped for one in [*node.parents, node])]
    return Reading(
        tasks=tuple(_task(document, node) for node in wanted if node.is_task),
        context=entries.context_of(document, found),
        documents=entries.documents_beside(path, "requirements.md", "bugfix.md", "design.md"),
        notices=tuple(entries.notices_about(document, found)),
    )


def mark(text: str, path: Path, task_id: str, *, done: bool) -> str:
    nodes = {node.entry.id: node for node in _tree(parse(text)) if node.is_task}
    node = nodes[entries.find((node.entry for node in nodes.values()), task_id, path).id]
    boxes = [node.entry.box]
    for parent in reversed(node.parents):
        # As in Kiro, a parent does not wait for its optional children.
        needed = [child for child in parent.children if not child.optional] or parent.children
        others = [child.entry for child in needed if child is not node]
        if parent.is_task or len(others) == len(needed):
            break
        if done and not all(other.box.ticked or other.dropped for other in others):
            break
        boxes.append(parent.entry.box)
        node = parent
    return with_ticks(text, boxes, done=done)


def _task(document: Document, node: _Node) -> Task:
    task = entries.task_of(document, node.entry)
    parts = [task.body]
    for parent in node.parents:
        steps = entries.body_of(document, parent.entry)
        if steps and not parent.is_task:
            opening = f'This is part of "{parent.entry.title}". Do what it needs of that group\'s own steps:'
            parts += [opening, steps]
    return replace(
        task,
        body="\n\n".join(part for part in parts if part),
        optional=node.optional,
        headings=(*task.headings, *(parent.entry.title for parent in node.parents)),
    )


def _tree(document: Document) -> list[_Node]:
    """Children are often not indented, so their numbers say where they belong."""
    nodes: list[_Node] = []
    above: list[_Node] = []
    for entry in _entries(document):
        above = [node for node in above if entry.label.startswith(f"{node.entry.label}.")]
        starred = _STAR.match(entry.box.text) or re.match(r"\s*[\d.]+\\?\*\s", entry.box.text)
        optional = bool(starred) or entries.task_of(document, entry).optional
        node = _Node(entry, above, optional or any(parent.optional for parent in above))
        if above:
            above[-1].children.append(node)
        nodes.append(node)
        above = [*above, node]
    for node in nodes:
        if node.children:
            node.is_task = _has_work_of_its_own(document, node)
    return nodes


def _has_work_of_its_own(document: Document, parent: _Node) -> bool:
    """Kiro also hangs optional tests under a task. Read as a group, that task would never be done."""
    if parent.optional or not all(child.optional for child in parent.children):
        return False
    lines = entries.body_of(document, parent.entry).splitlines()
    return any(line.strip() and not _NOTE.search(line) for line in lines)


def _entries(document: Document) -> list[Entry]:
    numbered = [entry for box in document.boxes for entry in _numbered(document, box)]
    outermost = {entry.label for entry in numbered if entry.box.depth == 0}
    found: list[Entry] = []
    for entry in numbered:
        holders = [holder for holder in found if holder.box.end > entry.box.start]
        if not holders or not _is_step(entry.label, holders[-1].label, outermost):
            found.append(entry)
    return entries.settle(document, found)


def _numbered(document: Document, box: Box) -> list[Entry]:
    """The box as an entry, if it has a task's number."""
    if entries.is_under_criteria(document, box):
        return []
    text = box.text
    if _STAR.match(text):
        text = _STAR.sub("", text, count=1)
    match = _LABEL.match(plain(text))
    if match:
        number = match["number"]
        # "3 tests pass" starts with a count, not a task's number.
        if match["stop"] or "." in number or (box.depth == 0 and not match["title"][:1].islower()):
            return [Entry(number, match["title"], box)]
    bullet = re.match(r"(\d+)[.)]", document.lines[box.start])
    if bullet:
        return [Entry(bullet[1], plain(text), box)]
    return []


def _is_step(label: str, holder: str, outermost: set[str]) -> bool:
    """Whether a nested box has a numbering of its own, unlike a child or a task indented by mistake."""
    top, holder_top = (int(re.findall(r"\d+", one)[0]) for one in (label, holder))
    return label in outermost or top not in (holder_top, holder_top + 1)
