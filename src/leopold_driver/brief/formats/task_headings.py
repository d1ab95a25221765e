"""The "Task N" sections that superpowers and ralphex share, and what tells the two apart."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from ...errors import BriefError
from ..markdown import split_lines
from .headed_tasks import Part, read_parts
from .protocol import Reading
from .sections import Document, Section, parse, plain
from .task_words import STEP_WORDS, TASK_WORDS, labelled

TASK = labelled(TASK_WORDS)
STEP = labelled(STEP_WORDS)

_SKILL = re.compile(r"required sub-?skill|superpowers:[a-z]|for agentic workers", re.IGNORECASE)
_FENCE = re.compile(r"(\s*)(`{3,})\s*([^`\s]*)")
_VALIDATION = re.compile(r"(?:validation|verification) commands?|validation$|команды (?:валидации|проверки)")


def parse_tasks(text: str) -> Document:
    """Where a fence within a fence of the same length has hidden tasks, read it as its writer meant."""
    document = parse(text)
    if _hidden_task(document) is None:
        return document
    mended = parse(_without_inner_fences(text))
    if _hidden_task(mended) is not None:
        return document
    return replace(mended, lines=document.lines)


def read_tasks(document: Document, parts: list[Part], path: Path) -> Reading:
    line = _hidden_task(document)
    if line is not None:
        cause = "this task is inside a code fence; close the fence above it, or give the outer one ````"
        raise BriefError(cause, path, line)
    if not parts:
        cause = 'has no heading such as "### Task 1: …"; add them, or use --plan-format checklist'
        raise BriefError(cause, path)
    return read_parts(document, parts, path)


def task_parts(
    document: Document, ends_task: Callable[[Section, Section], bool], label: re.Pattern[str] = TASK
) -> list[Part]:
    """A task runs to the next task, or to the first heading for which `ends_task(task, heading)`."""
    found = [(section, match) for section in document.sections if (match := label.match(section.title))]
    found = [(section, match) for section, match in found if not document.is_title(section)]
    tasks = {section for section, _ in found}
    parts = []
    for section, match in found:
        later = (other for other in document.sections if other.start > section.start)
        last = next((other for other in later if other in tasks or ends_task(section, other)), None)
        own = replace(section, end=last.start if last else len(document.lines))
        only_groups = last in tasks and own.end < section.end and not _has_steps(document, own)
        if not only_groups:
            parts.append(Part(match[1], own))
    return parts


def validation_sections(document: Document) -> list[Section]:
    sections = [section for section in document.sections if _VALIDATION.match(section.name)]
    return [section for section in sections if not any(map(TASK.match, section.parents[1:]))]


def has_superpowers_signs(document: Document) -> bool:
    first = next((section.start for section in document.sections if TASK.match(section.title)), None)
    prose = [block for block in document.blocks if block.kind == "paragraph"]
    opening = [plain(block.text) for block in prose if not block.bullets and block.start < (first or 30)]
    if any(map(_SKILL.search, opening)):
        return True
    if first is None or validation_sections(document):
        return False
    if all(re.search(label, " ".join(opening)) for label in (r"Goal:", r"Architecture:|Tech Stack:")):
        return True
    return any(_is_bold_step(block.text) for block in prose if block.start > first)


def _is_bold_step(text: str) -> bool:
    step = re.sub(r"^\[[ xX]\]\s*", "", text)
    return step.startswith("**") and STEP.match(step) is not None


def _has_steps(document: Document, section: Section) -> bool:
    blocks = document.blocks_in(section)
    return bool(document.boxes_in(section)) or any(_is_bold_step(block.text) for block in blocks)


def _hidden_task(document: Document) -> int | None:
    """The line of a task's heading that a stray fence has swallowed. An example names its language."""
    seen = {match[1] for section in document.sections if (match := TASK.match(section.title))}
    for block in document.blocks:
        if block.kind != "fence":
            continue
        is_stray = not document.lines[block.start].strip().strip("`~")
        for offset, line in enumerate(block.text.split("\n")):
            match = TASK.match(line)
            if not (match and line.startswith("##") and match[1].isdecimal()) or match[1] in seen:
                continue
            number = int(match[1][:9])
            fills_gap = str(number + 1) in seen
            if str(number - 1) in seen and (is_stray or fills_gap):
                return block.line + offset
    return None


def _without_inner_fences(text: str) -> str:
    lines = split_lines(text)
    opened: list[str] = []
    for index, line in enumerate(lines):
        fence = _FENCE.match(line)
        if fence is None or (opened and fence[2] != opened[0]):
            continue
        if fence[3] or not opened:
            is_inner = bool(opened)
            opened.append(fence[2])
        else:
            opened.pop()
            is_inner = bool(opened)
        if is_inner:
            lines[index] = line.replace("`", "'")
    return "".join(lines)
