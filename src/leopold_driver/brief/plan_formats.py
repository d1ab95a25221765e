"""Which format a plan's file is in, and reading it in that one."""

from dataclasses import replace
from pathlib import Path

from ..errors import BriefError
from .boxes import find_boxes
from .foreign_plan import is_json, parse_foreign
from .formats import beads, bmad, claudeplan, kiro, prd, ralph, ralphex, speckit, superpowers, taskmaster
from .formats.protocol import Format
from .formats.sections import parse
from .formats.task_words import NOT_WORK
from .markdown import MAX_BYTES, parse_blocks, read_text, strip_comments
from .markers import leading_marker, read_markers
from .plan import CHECKLIST, Plan, parse_plan

_MODULES: tuple[Format, ...] = (
    beads,
    bmad,
    claudeplan,
    kiro,
    prd,
    ralph,
    ralphex,
    speckit,
    superpowers,
    taskmaster,
)
FORMATS = {form.NAME: form for form in _MODULES}
FORMAT_NAMES = (CHECKLIST, *FORMATS)

# A tracker's export keeps every closed issue.
_MAX_JSON_BYTES = 20_000_000


def plan_text(path: Path) -> str:
    return read_text(path, _MAX_JSON_BYTES if is_json(path) else MAX_BYTES)


def read_as(path: Path, name: str | None, *, strict: bool = True) -> Plan:
    """With no name, the file's own signs choose the format."""
    text = plan_text(path)
    if name is not None:
        return _read_as_told(text, path, name, strict=strict)
    names = [name for name, form in FORMATS.items() if form.recognises(text, path)]
    if not names:
        _refuse_what_is_no_checklist(text, path)
        return parse_plan(text, path, strict=strict)
    if why := _why_checklist(text, path, names):
        plan = parse_plan(text, path, strict=strict)
        notice = f"{path} {why}, so every box is an item. --plan-format {names[0]} reads it that tool's way"
        return replace(plan, notices=(*plan.notices, notice))
    if len(names) > 1:
        raise BriefError(f"can be read as {' or as '.join(names)}; {_say_which(names)}", path)
    plan = parse_as(text, path, names[0], strict=strict)
    if not is_json(path) and _leaves_most_boxes(text, plan):
        cause = f"has the signs of {plan.format}, but read that way most of its boxes would not be driven"
        raise BriefError(f"{cause}; {_say_which(names)}", path)
    return plan


def parse_as(text: str, path: Path, name: str, *, strict: bool = True) -> Plan:
    if name == CHECKLIST:
        return parse_plan(text, path, strict=strict)
    if name not in FORMATS:
        raise BriefError(f'there is no plan format "{name}"; --plan-format takes {", ".join(FORMAT_NAMES)}')
    return parse_foreign(text, path, FORMATS[name], strict=strict)


def tasks_for_design(path: Path) -> Path | None:
    """In a spec-kit folder plan.md is the design, and this file beside it has the work."""
    tasks = path.with_name("tasks.md")
    if path.name != "plan.md" or not tasks.is_file():
        return None
    try:
        is_design = speckit.recognises(read_text(tasks), tasks) and not _has_markers(read_text(path), path)
    except BriefError:
        return None
    return tasks if is_design else None


def _say_which(names: list[str]) -> str:
    return "say which with " + " or ".join(f"--plan-format {name}" for name in (*names, CHECKLIST))


def _leaves_most_boxes(text: str, plan: Plan) -> bool:
    """A checklist may have a story or a ticket's id among its boxes, and the rest is work too."""
    # Its boxes are all things to verify, or it would not have been recognised.
    if plan.format == claudeplan.NAME:
        return False
    outside = parse(plan.context)
    not_work = [section for section in outside.sections if section.rank > 1 and NOT_WORK.match(section.name)]
    loose = [box for box in outside.boxes if not any(section.holds(box.start) for section in not_work)]
    inside = len(parse(text).boxes) - len(outside.boxes)
    return len(loose) > max(inside, len(plan.items)) and not all(box.ticked for box in loose)


def _read_as_told(text: str, path: Path, name: str, *, strict: bool) -> Plan:
    plan = parse_as(text, path, name, strict=strict)
    if name == CHECKLIST or is_json(path) or not _has_markers(text, path):
        return plan
    notice = (
        f"{path} is read as {name}, so markers such as @check are only text."
        " To have them count, drive with --new-run --plan-format checklist"
    )
    return replace(plan, notices=(*plan.notices, notice))


def _refuse_what_is_no_checklist(text: str, path: Path) -> None:
    if tasks := tasks_for_design(path):
        cause = f"is spec-kit's design; drive {tasks}, or give --plan-format checklist for this file's boxes"
        raise BriefError(cause, path)
    if is_json(path) and not find_boxes(text, path).boxes:
        cause = "is in no format that is known; --plan-format ralph, taskmaster or beads says what it lacks"
        raise BriefError(cause, path)


def _why_checklist(text: str, path: Path, names: list[str]) -> str | None:
    """Why the file is the owner's own checklist, though it has another tool's signs."""
    if is_json(path):
        return None
    if _has_markers(text, path):
        return "has Leopold's own markers"
    # Anyone might put boxes under "Task 1".
    has_only_headings = names == [ralphex.NAME] and "validation commands" not in text.lower()
    is_in_brief = path.parent.name == ".leopold" or path.with_name("MISSION.md").exists()
    if has_only_headings and is_in_brief and path.name.lower() == "plan.md":
        return "is a brief's own plan"
    return None


def _has_markers(text: str, path: Path) -> bool:
    boxes = find_boxes(text, path).boxes
    for box in boxes:
        found = read_markers(box.blocks)
        has_terms = found.after or found.checks or found.backticked_checks or found.scenarios
        if has_terms or found.tool or found.human:
            return True
    # A check that has slipped out of its item must be refused, and not dropped.
    prose = (strip_comments(block.text) for block in parse_blocks(text, path) if block.kind == "paragraph")
    return bool(boxes) and any(leading_marker(line) == "check" for one in prose for line in one.split("\n"))
