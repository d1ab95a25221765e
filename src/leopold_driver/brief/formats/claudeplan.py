"""Plans from Claude Code's plan mode: prose with numbered steps, and no place for a mark."""

from dataclasses import replace
from pathlib import Path

from ...errors import BriefError
from . import prd
from .headed_tasks import has_checklist_markers, read_parts
from .prose_steps import CONTEXT, STEP, VERIFICATION, WORK, find_steps, named, plain_headings
from .protocol import Reading
from .sections import parse
from .task_headings import has_superpowers_signs
from .written_checks import with_checks

NAME = "claudeplan"


def recognises(text: str, path: Path) -> bool:
    document = parse(text)
    if has_superpowers_signs(document) or prd.recognises(text, path):
        return False
    parts = find_steps(document)
    has_context = bool(named(document, CONTEXT))
    verification = named(document, VERIFICATION)
    if not document.boxes:
        has_steps = sum(bool(STEP.match(part.section.title)) for part in parts) > 1
        return bool(parts) and (has_context or has_steps or bool(verification))
    # Its only boxes may be things to verify. Any other box makes it a checklist.
    if not all(any(section.holds(box.start) for section in verification) for box in document.boxes):
        return False
    has_steps = len(parts) > 1 and not any(document.boxes_in(part.section) for part in parts)
    return has_context and has_steps and not has_checklist_markers(document)


def read(text: str, path: Path) -> Reading:
    document = parse(text)
    parts = find_steps(document)
    if not parts:
        raise BriefError('has no steps; put numbered ones under "## Changes" or "## Implementation"', path)
    reading = read_parts(document, parts, path)
    # A list item's first line is a part of what to do, and not only a title.
    starts = {section.start for section in document.sections}
    whole = {p.section.line: document.source(p.section.start, p.section.end) for p in parts}
    tasks = []
    for task in reading.tasks:
        body = task.body if task.line - 1 in starts else whole[task.line]
        tasks.append(replace(task, body=body, can_be_marked=False))
    notices = [
        f'{path}:{section.line}: no item comes from "{section.title}"; workers get it as context'
        for work in named(document, WORK)
        for section in (work, *(part.section for part in plain_headings(document, work)))
        if not any(section.holds(p.section.start) or p.section.holds(section.start) for p in parts)
    ]
    reading = replace(reading, tasks=tuple(tasks), notices=(*reading.notices, *dict.fromkeys(notices)))
    verification = [
        section
        for section in named(document, VERIFICATION)
        if not any(p.section.holds(section.start) or section.holds(p.section.start) for p in parts)
    ]
    return with_checks(reading, document, verification, path, only_commands=False)


def mark(text: str, path: Path, task_id: str, *, done: bool) -> str:
    return text
