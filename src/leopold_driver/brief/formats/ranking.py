"""The order of tasks in a file where dependencies and priorities decide it."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...errors import BriefError
from .protocol import Reading, Task

_NAMED_PRIORITIES = {"critical": 0, "high": 1, "medium": 2, "low": 3}


def rank_of(priority: Any, default: float = math.inf) -> float:
    """Lowest first. It may be written as `1`, `"1"`, `"P1"` or `"high"`."""
    written = str(priority).strip().lower()
    try:
        return float(written.removeprefix("p"))
    except ValueError:
        return _NAMED_PRIORITIES.get(written, default)


def in_working_order(
    ranked: Sequence[Task],
    path: Path,
    *,
    left_out: Collection[str] = (),
    also_after: Mapping[str, Collection[str]] | None = None,
) -> Reading:
    """Again and again, the first of `ranked` whose dependencies are behind it.

    What is done plays no part, so that a mark never changes an item's number. `also_after` orders tasks
    where it can, and makes none depend on another.
    """
    waiting = _by_id(ranked, path)
    notices = []
    for task in ranked:
        after = [name for name in dict.fromkeys(task.after) if name != task.id]
        waiting[task.id] = replace(task, after=tuple(name for name in after if name in waiting))
        for name in after:
            if name not in waiting and not task.done:
                why = "is cancelled or deferred" if name in left_out else "is not in the file"
                notices.append(
                    f"{path.name}:{task.line}: {task.id} depends on {name}, which {why}, "
                    "so it does not wait for it."
                )
    ordered = []
    while waiting:
        ordered.append(waiting.pop(_next(waiting, also_after or {}, path).id))
    return Reading(tuple(ordered), notices=tuple(notices))


def _by_id(tasks: Sequence[Task], path: Path) -> dict[str, Task]:
    found: dict[str, Task] = {}
    for task in sorted(tasks, key=lambda task: task.line):
        if not task.title:
            raise BriefError(f"{task.id} has no title; give it one", path, task.line)
        if task.id in found:
            cause = f"the id {task.id} is also used on line {found[task.id].line}; give each its own"
            raise BriefError(cause, path, task.line)
        found[task.id] = task
    return {task.id: task for task in tasks}


def _next(waiting: dict[str, Task], also_after: Mapping[str, Collection[str]], path: Path) -> Task:
    second_best = None
    for task in waiting.values():
        if not waiting.keys().isdisjoint(task.after):
            continue
        if waiting.keys().isdisjoint(also_after.get(task.id, ())):
            return task
        second_best = second_best or task
    if second_best:
        return second_best
    circle = _circle(waiting)
    cause = f"these wait for each other: {' -> '.join(circle)}; remove one of the dependencies"
    raise BriefError(cause, path, waiting[circle[0]].line)


def _circle(waiting: dict[str, Task]) -> list[str]:
    trail = [next(iter(waiting))]
    while trail[-1] not in trail[:-1]:
        trail.append(next(name for name in waiting[trail[-1]].after if name in waiting))
    return trail[trail.index(trail[-1]) :]
