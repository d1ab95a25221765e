"""Plans from superpowers: each "Task N" section is a task, and its boxes are steps."""

from pathlib import Path

from .headed_tasks import Part, has_checklist_markers, mark_part
from .protocol import Reading
from .sections import Document, Section, refuse_unclosed
from .task_headings import (
    STEP,
    TASK,
    has_superpowers_signs,
    parse_tasks,
    read_tasks,
    task_parts,
    validation_sections,
)
from .task_words import GROUP_WORDS, NOT_WORK, labelled
from .written_checks import with_checks

NAME = "superpowers"

_GROUP = labelled(GROUP_WORDS)
# Where no heading says "Task", the first of these that any heading has.
_LABELS = (
    TASK,
    labelled(rf"(?!{GROUP_WORDS}|step)[^\W\d]+(?=\s\d+\s?[:：])"),
    _GROUP,
    STEP,
    labelled(r"(?=\d)"),
)


def recognises(text: str, path: Path) -> bool:
    document = parse_tasks(text)
    return has_superpowers_signs(document) and not has_checklist_markers(document)


def read(text: str, path: Path) -> Reading:
    document = parse_tasks(text)
    refuse_unclosed(document, path)
    parts = _parts(document)
    reading = read_tasks(document, parts, path)
    sections = validation_sections(document)
    whole_plan = [section for section in sections if not any(p.section.holds(section.start) for p in parts)]
    return with_checks(reading, document, whole_plan, path, only_commands=False)


def mark(text: str, path: Path, task_id: str, *, done: bool) -> str:
    document = parse_tasks(text)
    return mark_part(text, document, _parts(document), path, task_id, done=done)


def _parts(document: Document) -> list[Part]:
    return next(filter(None, (task_parts(document, _ends_task, label) for label in _LABELS)), [])


def _ends_task(task: Section, heading: Section) -> bool:
    if heading.rank != task.rank:
        return heading.rank < task.rank
    if STEP.match(heading.title):
        return False
    return heading.rank <= 2 or bool(NOT_WORK.match(heading.name) or _GROUP.match(heading.title))
