"""Another tool's plan as items, and marking them in that tool's way. None of its text is read for markers."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from ..errors import BriefError
from .formats.ending_commands import sort_out
from .formats.protocol import Format, Task
from .markdown import normalise, squeeze
from .plan import MAX_BOXES, Item, Plan, keys_for

_POSITION = re.compile(
    r"^(?:(?:step|task|iteration|phase) )?\d[\d.]*[a-z]?(?:[:.)]| [-–—]) (?=\S)", re.IGNORECASE
)


def is_json(path: Path) -> bool:
    return path.suffix.lower() in (".json", ".jsonl")


def parse_foreign(text: str, path: Path, form: Format, *, strict: bool = True) -> Plan:
    """Unless `strict`, a cycle is let through."""
    reading = form.read(text, path)
    tasks = reading.tasks
    _check_tasks(tasks, path, form)
    keys = dict(zip((task.id for task in tasks), keys_for(_name(task, path) for task in tasks), strict=True))
    if strict:
        _check_order(tasks, path)
    items = (
        Item(
            number=number,
            key=keys[task.id],
            text=_title(task),
            body=f"{_without_position(task)}\n\n{normalise(task.body)}".rstrip(),
            line=task.line,
            ticked=task.done,
            headings=task.headings,
            after=tuple(keys[other] for other in dict.fromkeys(task.after) if other in keys),
            human=task.human,
            optional=task.optional,
            task_id=task.id,
            can_be_marked=task.can_be_marked,
        )
        for number, task in enumerate(tasks, start=1)
    )
    checks, left_out = sort_out(reading.checks)
    notices = (
        *reading.notices,
        *_unknown_ids(tasks, path),
        *(f"{path}: `{command}` is not taken as a check: {why}" for command, why in left_out),
    )
    return Plan(
        tuple(items),
        notices,
        format=form.NAME,
        context=reading.context,
        documents=reading.documents,
        checks=tuple(dict.fromkeys(checks)),
    )


def with_marks(text: str, path: Path, form: Format, keys: Iterable[str], *, done: bool) -> str:
    """The text with these items done or reopened, as far as it has them and a place for their marks."""
    for key in keys:
        item = parse_foreign(text, path, form, strict=False).find(key)
        if item is None or not item.can_be_marked or item.ticked == done:
            continue
        text = form.mark(text, path, item.task_id, done=done)
        marked = parse_foreign(text, path, form, strict=False).find(key)
        if marked is None or marked.ticked != done:
            cause = f"cannot mark {item.task_id} as {'done' if done else 'open'}; do that by hand"
            raise BriefError(cause, path, item.line)
    return text


def _title(task: Task) -> str:
    return squeeze(task.title) or task.id


def _name(task: Task, path: Path) -> str:
    """In Markdown an id is often a position, which an insertion shifts."""
    if is_json(path):
        return f"{task.id}:{_title(task)}"
    return _without_position(task)


def _without_position(task: Task) -> str:
    return _POSITION.sub("", _title(task))


def _check_tasks(tasks: Sequence[Task], path: Path, form: Format) -> None:
    if not tasks:
        raise BriefError(f"has no tasks when read as {form.NAME}; name another with --plan-format", path)
    if len(tasks) > MAX_BOXES:
        raise BriefError(f"has more than {MAX_BOXES:,} tasks; split it into several plans", path)
    uses = Counter(task.id for task in tasks)
    for task in reversed(tasks):
        if uses[task.id] > 1:
            raise BriefError(f"two tasks have the id {task.id}; give this one another", path, task.line)


def _check_order(tasks: Sequence[Task], path: Path) -> None:
    open_tasks = {task.id: task for task in tasks if not task.done}
    try:
        TopologicalSorter({task.id: task.after for task in open_tasks.values()}).prepare()
    except CycleError as error:
        cycle: list[str] = error.args[1][::-1]
        cause = f"these tasks wait for each other in a cycle: {' after '.join(cycle)}; remove one dependency"
        raise BriefError(cause, path, open_tasks[cycle[0]].line) from None


def _unknown_ids(tasks: Sequence[Task], path: Path) -> Iterator[str]:
    known = {task.id for task in tasks}
    for task in tasks:
        missing = [other for other in task.after if other not in known]
        if missing and not task.done:
            yield (
                f"{path}:{task.line}: {task.id} depends on {', '.join(missing)}, which the plan does not have"
                " or has set aside, so it does not wait for that"
            )
