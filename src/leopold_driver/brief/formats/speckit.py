"""A spec-kit tasks.md: each box that starts with an id such as T001 is a task."""

import re
from dataclasses import replace
from pathlib import Path

from ...errors import BriefError
from . import entries
from .entries import Entry
from .protocol import Reading, Task
from .sections import Document, Section, parse, plain, refuse_unclosed, with_state

NAME = "speckit"

_ID = r"T-?\d{2,4}(?:[a-z]{1,2}\d?|[._-](?:\d{1,2}[a-z]?|(?-i:[A-Z]{1,10}|[a-z]{1,10})))?(?![a-z\d])"
_TAGS = r"(?:\[[^\]]{1,12}\]\s*)*"
_LABEL = re.compile(
    rf"[^\w\[]*({_TAGS})[\W_]*?(?:Task )?({_ID})[\]`*_~]*[\s:.)\uff1a\u2013\u2014-]*(.*)", re.IGNORECASE
)
_RECAP = re.compile(
    r"checklist|checkpoint|parallel|dependenc|progress|summary|status|strategy|order|criteria"
)
_RANGE = rf"({_ID})(?:\s*(?:[-~\u2013\u2014…]|\.{{2,3}}|to|through)\s*({_ID}|\d{{3}}))?"
_DEPENDS = re.compile(
    r"(?<!not )(?<!n't )(?<!no )"
    r"(?:\b(?:depends?(?: (?:up)?on)?|dependent on|dependenc(?:y|ies)|deps?|blocked[ _]by|prerequisites?"
    r"|depende de|dépend de|abhängig von|dipende da|зависит от)|依[赖賴存][于於]?"
    r"|(?:^|[(\[;,.\u2014-])\s*(?:after|requires|needs))"
    rf"[\s:\uff1a]*(?:tasks? )?((?:{_RANGE}(?:\s*\([^()]*\))?(?:[\s,&+/、\uff0c]|\b(?:and|und|et|y|e)\b)*)+)",
    re.IGNORECASE | re.MULTILINE,
)
_MARKS = {True: "X", False: " "}
_DONE = re.compile(r"\[[xX]\]|[✅✓✔]|[:(\[*-]\s*(?i:done|completed?)\W*$", re.MULTILINE)
_DOCUMENTS = ("spec.md", "plan.md", "data-model.md", "research.md", "quickstart.md")


def recognises(text: str, path: Path) -> bool:
    document = parse(text)
    if _headed_tasks(document):
        return True
    found = _entries(document)
    if not any(re.search(r"\d{3}", entry.label) for entry in found) and path.name.lower() != "tasks.md":
        return False
    # A checklist may mention a T1000 or two. Here, most of the boxes beside a task have an id too.
    lists = {(*document.sections_over(entry.box.start), entry.box.depth) for entry in found}
    beside = [box for box in document.boxes if (*document.sections_over(box.start), box.depth) in lists]
    return 2 * len(found) > len(beside)


def read(text: str, path: Path) -> Reading:
    document = parse(text)
    refuse_unclosed(document, path)
    headed = _headed_tasks(document)
    if headed:
        return _read_headed(document, headed, path)
    prose = [block for block in document.blocks if not block.text.startswith("[P]")]
    entries.refuse_unread(document, prose, r"[\s*]*T\d{3}", path)
    found = _entries(document)
    if not found:
        raise BriefError('has no spec-kit task; write each as "- [ ] T001 What to do"', path)
    notices = entries.notices_about(document, found)
    wanted = [entry for entry in found if not entry.dropped]
    tasks = []
    for entry in wanted:
        task = entries.task_of(document, entry)
        labels = _dependencies(task, [other.label for other in found])
        after = [other.id for other in wanted if other.label in labels and other.label != entry.label]
        tasks.append(replace(task, after=tuple(after)))
        for label in sorted(labels - {other.label for other in wanted}):
            notices.append(
                f"{task.id} depends on {label}, which is not a task here, so it does not wait for it."
            )
    return Reading(
        tasks=_in_order(tasks, path),
        context=entries.context_of(document, found),
        documents=entries.documents_beside(path, *_DOCUMENTS),
        notices=tuple(notices),
    )


def mark(text: str, path: Path, task_id: str, *, done: bool) -> str:
    document = parse(text)
    section = _headed_tasks(document).get(task_id)
    if section:
        boxes = [box for box in document.boxes_in(section) if box.ticked != done]
        return with_state(text, boxes, _MARKS[done])
    box = entries.find(_entries(document), task_id, path).box
    if box.ticked == done:
        return text
    return with_state(text, [box], _MARKS[done])


def _entries(document: Document) -> list[Entry]:
    found: list[Entry] = []
    for box in document.boxes:
        match = _LABEL.match(plain(box.text))
        if not match:
            continue
        tags, label, title = match.groups()
        label = "T" + label[1:]
        earlier = [entry for entry in found if entry.label == label]
        names = [section.name for section in document.sections_over(box.start) if section.rank > 1]
        is_step = any(entry.box.end > box.start for entry in earlier)
        if is_step or (earlier and any(_RECAP.search(name) for name in names)):
            continue
        found.append(Entry(label, re.sub(r"^((?:\[\w+\] ?)*?)\[P\]\s*", r"\1", tags + title), box))
    return entries.settle(document, found)


def _headed_tasks(document: Document) -> dict[str, Section]:
    """Early versions often gave each task a heading, with its criteria as boxes under it."""
    headed: dict[str, Section] = {}
    for section in document.sections:
        match = _LABEL.match(re.sub(r"^\W*\[[ xX]\]", "", section.title))
        if not match or any(other.holds(section.start) for other in headed.values()):
            continue
        name = match[2]
        if name in headed:
            name = f"{name} (line {section.line})"
        headed[name] = section
    if len(headed) < 2 or len(headed) <= len(_entries(document)):
        return {}
    return headed


def _read_headed(document: Document, headed: dict[str, Section], path: Path) -> Reading:
    tasks = []
    for name, section in headed.items():
        boxes = document.boxes_in(section)
        body = document.source(section.line, section.end)
        status = "\n".join([section.title, *re.findall(r"(?im)^\W*status\W.*", body)])
        said_done = bool(_DONE.search(status))
        done = said_done or (bool(boxes) and all(box.ticked for box in boxes))
        task = Task(name, section.title, body, section.line, done, headings=section.parents[1:])
        labels = _dependencies(task, list(headed)) - {name}
        after = tuple(other for other in headed if other in labels)
        tasks.append(replace(task, after=after, can_be_marked=bool(boxes) and not said_done))
    context = document.source_outside((section.start, section.end) for section in headed.values())
    return Reading(_in_order(tasks, path), (), context, entries.documents_beside(path, *_DOCUMENTS))


def _dependencies(task: Task, labels: list[str]) -> set[str]:
    text = re.sub(r"[*`]|(?<!\w)_|_(?!\w)", "", f"{task.title}\n{task.body}")
    spelling = {label.casefold(): label for label in labels}
    named = set()
    for clause in _DEPENDS.finditer(text):
        for first, last in re.findall(_RANGE, re.sub(r"\([^()]*\)", "", clause[1]), re.IGNORECASE):
            if last:
                named |= {label for label in labels if _rank(first) <= _rank(label) <= _rank(last)}
            else:
                named.add(spelling.get(first.casefold(), first))
    return named


def _rank(label: str) -> tuple[int, str]:
    number, suffix = re.findall(r"(\d+)(.*)", label)[0]
    return int(number), suffix.casefold()


def _in_order(tasks: list[Task], path: Path) -> tuple[Task, ...]:
    """File order, except that a task waits for those that it depends on."""
    waiting = list(tasks)
    placed: dict[str, Task] = {}
    while waiting:
        ready = next((task for task in waiting if all(name in placed for name in task.after)), None)
        if ready is None:
            names = ", ".join(task.id for task in waiting[:6])
            cause = f'the dependencies of {names} go round in a circle; remove one "depends on"'
            raise BriefError(cause, path, waiting[0].line)
        waiting.remove(ready)
        placed[ready.id] = ready
    return tuple(placed.values())
