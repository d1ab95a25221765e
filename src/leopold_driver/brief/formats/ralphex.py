"""Plans from ralphex: each "Task N" or "Iteration N" section is a task, with checks for the whole plan."""

import re
from dataclasses import replace
from pathlib import Path

from .headed_tasks import Part, boxes_outside, has_checklist_markers, mark_part
from .protocol import Reading
from .sections import Document, Section
from .task_headings import has_superpowers_signs, parse_tasks, read_tasks, task_parts, validation_sections
from .task_words import NOT_WORK
from .written_checks import with_checks

NAME = "ralphex"

_OWN_HEADING = re.compile(r"validation commands|implementation steps|post-completion|progress tracking")
_OTHER_HEADING = re.compile(r"tasks\s*/\s*subtasks|^story \d+\.\d", re.IGNORECASE)
_OTHER_BOX = re.compile(r"\W*T\d{3}|.*_Requirements:", re.DOTALL)
_STORY = re.compile(r"\W*US-?\d")


def recognises(text: str, path: Path) -> bool:
    document = parse_tasks(text)
    parts = _parts(document)
    stray = boxes_outside(document, parts)
    steps = len(document.boxes) - len(stray)
    if not steps or _is_another_format(document, parts):
        return False
    if any(_OWN_HEADING.match(section.name) for section in document.sections):
        return True
    # With no other sign, the headings must have its shape, and hold the work.
    if not all(re.search(r"[:：.—–-]\s*\S", part.section.title) for part in parts):
        return False
    if all(part.section.rank != 3 and part.section.name.startswith("iteration") for part in parts):
        return False
    loose = [box for box in stray if not _is_known_not_work(document, box.start)]
    return not loose or (len(loose) < steps and len(parts) > 1 and parts[0].section.rank == 3)


def read(text: str, path: Path) -> Reading:
    document = parse_tasks(text)
    parts = _parts(document)
    reading = read_tasks(document, parts, path)
    sections = [_before_tasks(section, parts) for section in validation_sections(document)]
    return with_checks(reading, document, list(filter(None, sections)), path, only_commands=True)


def mark(text: str, path: Path, task_id: str, *, done: bool) -> str:
    document = parse_tasks(text)
    return mark_part(text, document, _parts(document), path, task_id, done=done)


def _parts(document: Document) -> list[Part]:
    return task_parts(document, lambda task, heading: heading.rank < max(task.rank, 3))


def _before_tasks(section: Section, parts: list[Part]) -> Section | None:
    """Tasks often follow the commands with no heading between them."""
    if any(part.section.holds(section.start) for part in parts):
        return None
    starts = [part.section.start for part in parts if section.holds(part.section.start)]
    return replace(section, end=min([section.end, *starts]))


def _is_known_not_work(document: Document, start: int) -> bool:
    return any(NOT_WORK.match(section.name) for section in document.sections_over(start) if section.rank > 1)


def _is_another_format(document: Document, parts: list[Part]) -> bool:
    return (
        has_superpowers_signs(document)
        or has_checklist_markers(document)
        or any(_OTHER_HEADING.search(section.title) for section in document.sections)
        or any(
            _OTHER_BOX.match(document.source(box.start, box.end).partition("]")[2]) for box in document.boxes
        )
        or all(any(map(_STORY.match, part.section.parents[1:])) for part in parts)
    )
