"""Tasks that each stand under a numbered heading: their boxes, their status and what they wait for."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ...errors import BriefError
from ...text import listed
from .protocol import Reading, Task
from .sections import Box, Document, Section, plain, refuse_unclosed, with_ticks
from .task_words import dependencies, is_cancelled, is_done, is_manual, is_optional

_DOCUMENT = re.compile(r"[\w./-]+\.md\b")
_NAMES_DOCUMENT = re.compile(r"spec|design|prd|requirements", re.IGNORECASE)
_CHECKLIST_MARKER = re.compile(r"(?:^|\s)@(?:check|scenario|human|tool|model|repeat)\b(?![/-])|\(after:")


@dataclass(frozen=True)
class Part:
    """The lines of one task. `number` is what the file calls it, and may be used twice."""

    number: str
    section: Section


def has_checklist_markers(document: Document) -> bool:
    """Whether a box is written for Leopold itself."""
    listed_text = (block.text for block in document.blocks if block.bullets and block.kind == "paragraph")
    return any(_CHECKLIST_MARKER.search(re.sub(r"`[^`]*`", "", text)) for text in listed_text)


def boxes_outside(document: Document, parts: Sequence[Part]) -> list[Box]:
    return [box for box in document.boxes if not any(part.section.holds(box.start) for part in parts)]


def read_parts(
    document: Document, parts: Sequence[Part], path: Path, *, status_outranks_boxes: bool = False
) -> Reading:
    refuse_unclosed(document, path)
    by_id = _by_id(parts)
    live = {name: part for name, part in by_id.items() if not is_cancelled(document, part.section)}
    notices = [
        f'{path}:{part.section.line}: "{part.section.title}" is cancelled or put off, so it is left out'
        for name, part in by_id.items()
        if name not in live
    ]
    tasks = []
    for name, part in live.items():
        section = part.section
        after = []
        for number in dependencies(document, section, [other.number for other in parts]):
            meant = _meant_by(number, part, live)
            after += [other for other in meant if other != name]
            if not meant:
                notices.append(f"{path}:{section.line}: depends on {number}, which is not among the items")
        boxes = document.boxes_in(section)
        said_done = is_done(document, section) and (status_outranks_boxes or not boxes)
        task = Task(
            id=name,
            title=section.title,
            body=document.source(section.start + 1, section.end).removesuffix("\n---").rstrip(),
            line=section.line,
            done=said_done or (bool(boxes) and all(box.ticked for box in boxes)),
            after=tuple(dict.fromkeys(after)),
            optional=any(map(is_optional, (section.title, *section.parents[1:]))),
            human=is_manual(section.title),
            headings=section.parents,
            can_be_marked=bool(boxes) and not said_done,
        )
        tasks.append(task)
    stray = [str(box.line) for box in boxes_outside(document, parts) if not box.ticked]
    if stray:
        notices.append(f"{path}: open boxes outside every task are not driven (line {listed(stray, 8)})")
    context = document.source_outside((part.section.start, part.section.end) for part in parts)
    documents = tuple(dict.fromkeys(_documents(context, path)))
    return Reading(_in_order(tasks, path), (), context, documents, tuple(notices))


def mark_part(
    text: str, document: Document, parts: Sequence[Part], path: Path, task_id: str, *, done: bool
) -> str:
    part = _by_id(parts).get(task_id)
    if part is None:
        raise BriefError(f"no longer has the task {task_id}; put its heading back", path)
    return with_ticks(text, document.boxes_in(part.section), done=done)


def _by_id(parts: Sequence[Part]) -> dict[str, Part]:
    seen: Counter[str] = Counter()
    by_id = {}
    for part in parts:
        seen[part.number] += 1
        name = part.number
        if seen[name] > 1:
            name += f" ({seen[name]})"
        by_id[name] = part
    return by_id


def _meant_by(number: str, dependant: Part, parts: dict[str, Part]) -> list[str]:
    """Where numbering starts again in each phase, the task of the same phase. A group means all in it."""
    same = [name for name, part in parts.items() if part.number == number]
    near = [name for name in same if parts[name].section.parents == dependant.section.parents]
    if same:
        return (near or same)[:1]
    member = re.compile(rf"{re.escape(number)}(?:\.\d+|[a-z])")
    return [name for name, part in parts.items() if member.fullmatch(part.number)]


def _in_order(tasks: list[Task], path: Path) -> tuple[Task, ...]:
    ordered: dict[str, Task] = {}
    waiting = list(tasks)
    while waiting:
        ready = next((task for task in waiting if task.done or ordered.keys() >= set(task.after)), None)
        if ready is None:
            names = listed([task.id for task in waiting])
            cause = f'these tasks wait on a cycle: {names}; remove one "Depends on"'
            raise BriefError(cause, path, waiting[0].line)
        ordered[ready.id] = ready
        waiting.remove(ready)
    return tuple(ordered.values())


def _documents(context: str, path: Path) -> Iterator[Path]:
    """The specs that the plan names, and the design that shares its name. None lies outside its project."""
    plan = path.absolute()
    root = next((folder for folder in plan.parents if (folder / ".git").exists()), plan.parent)
    design = f"{plan.stem.removesuffix('-implementation').removesuffix('-plan')}-design.md"
    names = [design, f"../specs/{design}"]
    for line in filter(_NAMES_DOCUMENT.search, context.split("\n")):
        names += _DOCUMENT.findall(plain(line)[:500])
    for name in names:
        for folder in (plan.parent, root):
            try:
                found = (folder / name).resolve(strict=True)
            except (OSError, RuntimeError):
                continue
            if found.is_file() and found.is_relative_to(root.resolve()) and found != plan.resolve():
                yield found
