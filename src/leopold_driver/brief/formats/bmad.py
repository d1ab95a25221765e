"""A BMAD story: each outermost box under "Tasks / Subtasks" is a task, with those in it as steps."""

import re
from dataclasses import replace
from pathlib import Path

from ...errors import BriefError
from . import entries
from .entries import Entry
from .protocol import Reading
from .sections import Box, Document, Section, parse, plain, refuse_unclosed, with_ticks

NAME = "bmad"

_STORY = re.compile(
    r"\W*(?:(?:user )?story|hist[oó]ria|histoire|故事|ストーリー|스토리)\W*[\w-]*\d", re.IGNORECASE
)
_STATUS = re.compile(
    r"^[\W_]*(?:status|statut|estado|状态)[*_ ]*(?:[:|\uff1a]|$)", re.IGNORECASE | re.MULTILINE
)
_WORD = r"(?:tasks?|tareas?|tarefas?|tâches?|aufgaben?|задачи|任务|任務|タスク|작업)"
_TASKS_AND_SUBTASKS = re.compile(
    rf"{_WORD}\s*(?:[/&]|and|y|e|et|und|与)\s*(?:sub|sous|unter|teil|под|子|サブ|하위)"
)
_TASKS = re.compile(rf"(?:(?:implementation|technical|development) )?{_WORD}(?: \(.*| breakdown| list)?")
_AFTER_TASKS = re.compile(
    r"dev(?:eloper)? (?:notes|agent record)|qa results|change log|senior developer review"
)
_TASK_NAME = re.compile(rf"\W*{_WORD}\s*\d+(?!\.?\d)", re.IGNORECASE)
_NUMBER = re.compile(rf"\W*(?:(?:sub-?)?{_WORD}\s*|T)?(\d+[a-z]?(?:\.\d+)*)(?!\w)", re.IGNORECASE)


def recognises(text: str, path: Path) -> bool:
    document = parse(text)
    sections = _task_sections(document)
    if not any(document.boxes_in(section) for section in sections):
        return False
    is_story = any(_STORY.match(section.title) for section in document.sections[:3])
    has_status = bool(_STATUS.search(document.source(0, sections[0].start)))
    names = {section.name for section in document.sections}
    has_notes = bool(names & {"dev notes", "dev agent record"})
    if _TASKS_AND_SUBTASKS.match(sections[0].name):
        return is_story or has_notes or (has_status and "acceptance criteria" in names)
    return is_story and (has_status or has_notes)


def read(text: str, path: Path) -> Reading:
    document = parse(text)
    refuse_unclosed(document, path)
    for section in _task_sections(document):
        items = [block for block in document.blocks_in(section) if len(block.bullets) < 2]
        # Under a bullet, such as a task's own, a doubtful line is only a step.
        doubtful = [block for block in items if not block.bullets or block.opens_bullet]
        entries.refuse_unread(
            document, [block for block in doubtful if _is_in_tasks(document, block.start)], "", path
        )
    found = _entries(document)
    if not found:
        raise BriefError('has no BMAD task; list them as boxes under "## Tasks / Subtasks"', path)
    notices = entries.notices_about(document, found)
    for entry in found:
        if entry.box.ticked and not all(box.ticked for box in _boxes_of(document, entry)):
            notices.append(
                f"The task on line {entry.box.line} is ticked but has open steps; it counts as done."
            )
    return Reading(
        tasks=tuple(entries.task_of(document, entry) for entry in found if not entry.dropped),
        context=entries.context_of(document, found),
        documents=entries.documents_beside(path, f"{path.stem}.context.xml"),
        notices=tuple(notices),
    )


def mark(text: str, path: Path, task_id: str, *, done: bool) -> str:
    document = parse(text)
    entry = entries.find(_entries(document), task_id, path)
    if entry.box.ticked == done:
        return text
    return with_ticks(text, _boxes_of(document, entry), done=done)


def _boxes_of(document: Document, entry: Entry) -> list[Box]:
    return [box for box in document.boxes if entry.box.start <= box.start < entry.end]


def _task_sections(document: Document) -> list[Section]:
    named = [section for section in document.sections if _TASKS_AND_SUBTASKS.match(section.name)]
    return named or [section for section in document.sections if _TASKS.fullmatch(section.name)][:1]


def _is_in_tasks(document: Document, start: int) -> bool:
    over = document.sections_over(start)
    if any(_AFTER_TASKS.match(section.name) for section in over[-1:]):
        return False
    return any(section in over for section in _task_sections(document))


def _entries(document: Document) -> list[Entry]:
    found: list[Entry] = []
    for box in sorted([*document.boxes, *_headings_as_boxes(document)], key=lambda box: box.start):
        if not _is_in_tasks(document, box.start) or entries.is_under_criteria(document, box):
            continue
        title = plain(box.text)
        number = _NUMBER.match(title)
        label = number[1] if number else title
        if found and _is_step(document, box, label, found[-1]):
            last = found[-1]
            found[-1] = replace(last, box=replace(last.box, end=max(last.box.end, box.end)))
        else:
            found.append(Entry(label, title, box))
    return entries.settle(document, found)


def _headings_as_boxes(document: Document) -> list[Box]:
    """Some stories write "Task 1" as a heading. The boxes under it are then its steps."""
    found = []
    for section in document.sections:
        steps = document.boxes_in(section)
        if not steps or not _TASK_NAME.match(section.title) or _TASK_NAME.match(plain(steps[0].text)):
            continue
        state = "x" if all(step.ticked for step in steps) else " "
        found.append(Box(state, section.title, section.line, section.start, section.end, 0))
    return found


def _is_step(document: Document, box: Box, label: str, task: Entry) -> bool:
    """Whether it is nested in the task, or only numbered as if it were."""
    if box.start < task.box.end:
        return True
    same_section = document.sections_over(box.start) == document.sections_over(task.box.start)
    return same_section and bool(re.fullmatch(rf"{re.escape(task.label)}\.[\d.]+", label))
