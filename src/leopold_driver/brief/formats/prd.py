"""A PRD in Markdown: each "US-001" heading is a task, and its boxes are acceptance criteria."""

import re
from dataclasses import replace
from pathlib import Path

from ...errors import BriefError
from .headed_tasks import Part, has_checklist_markers, mark_part, read_parts
from .protocol import Reading
from .sections import Document, Section, parse, plain
from .task_headings import TASK, has_superpowers_signs

NAME = "prd"

_STORY = re.compile(
    r"(?:[\W_]|\[\w+\]|\d[\d.]*\s|(?i:(?:user )?story))*"
    r"((?i:US)(?:-[A-Z]+)?[-‑ ]?\d+(?:[.-]\d+)*[a-zA-Z]?)(?![a-zA-Z\d])"
)
_TASK_BOX = re.compile(r"\W*T\d{3}")
_CRITERIA = re.compile(r"acceptance criteria|description|criteria|technical notes|dependencies")


def recognises(text: str, path: Path) -> bool:
    document = parse(text)
    parts = _parts(document)
    if not parts or has_checklist_markers(document) or has_superpowers_signs(document):
        return False
    if any(_TASK_BOX.match(box.text) for box in document.boxes):
        return False
    # Stories that only introduce a list of tasks are that list's context.
    has_criteria = any(document.boxes_in(part.section) for part in parts)
    tasks = [section for section in document.sections if TASK.match(section.title) or section.name == "tasks"]
    return has_criteria or not any(map(document.boxes_in, tasks))


def read(text: str, path: Path) -> Reading:
    document = parse(text)
    parts = _parts(document)
    if not parts:
        cause = 'has no heading such as "### US-001: …"; add them, or use --plan-format checklist'
        raise BriefError(cause, path)
    return read_parts(document, parts, path, status_outranks_boxes=True)


def mark(text: str, path: Path, task_id: str, *, done: bool) -> str:
    document = parse(text)
    return mark_part(text, document, _parts(document), path, task_id, done=done)


def _parts(document: Document) -> list[Part]:
    headings = _story_headings(document) or _bold_stories(document)
    parts = []
    for index, (number, story) in enumerate(headings):
        end = _end(document, story)
        following = [other.start for _, other in headings[index + 1 : index + 2]]
        own = replace(story, end=min([end, *following]))
        only_groups = own.end < story.end and not document.boxes_in(own)
        if not only_groups:
            parts.append(Part(number, own))
    return parts


def _story_headings(document: Document) -> list[tuple[str, Section]]:
    return [(match[1], section) for section in document.sections if (match := _STORY.match(section.title))]


def _bold_stories(document: Document) -> list[tuple[str, Section]]:
    """Some writers give a story a bold line for a heading."""
    stories = []
    for block in document.blocks:
        line = block.text.split("\n")[0]
        match = _STORY.match(line)
        if match and line.startswith("**") and block.kind == "paragraph" and not block.bullets:
            parents = tuple(section.title for section in document.sections_over(block.start))
            stories.append((match[1], Section(plain(line), 7, block.start, block.start + 1, parents)))
    return stories


def _end(document: Document, story: Section) -> int:
    for heading in document.sections:
        is_own = heading.rank == story.rank and _CRITERIA.fullmatch(heading.name) and story.rank > 2
        if heading.start > story.start and heading.rank <= story.rank and not is_own:
            return heading.start
    return len(document.lines)
