"""Ralph's prd.json: user stories, each with a priority and a `passes` flag."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...errors import BriefError
from ..markdown import squeeze
from .json_text import Node, as_list, described, opens_object, parse, whole_or_none, words
from .protocol import Reading, Task
from .ranking import in_working_order, rank_of

NAME = "ralph"

_STORIES = "userStories"
_DEPENDENCIES = ("dependencies", "dependsOn", "depends_on", "blockedBy")
_LABELS = {"acceptanceCriteria": "Acceptance criteria", "acceptance_criteria": "Acceptance criteria"}
_NOT_FOR_THE_WORKER = ("id", "title", "description", "priority", "passes", "status", *_DEPENDENCIES)


def recognises(text: str, path: Path) -> bool:
    whole = whole_or_none(text)
    if isinstance(whole, dict):
        return _STORIES in whole
    return opens_object(text) and bool(re.search(rf'"{_STORIES}"\s*:', text))


def read(text: str, path: Path) -> Reading:
    root = parse(text, path)
    stories = sorted(_stories(root, path), key=lambda story: rank_of(story[1].value.get("priority")))
    reading = in_working_order([_task(name, story) for name, story in stories], path)
    # The branch is Ralph's to make, and a worker that was told of it would try to.
    context = _described(root.value, without=(_STORIES, "description", "branchName"))
    return replace(reading, context=context)


def mark(text: str, path: Path, task_id: str, *, done: bool) -> str:
    story = dict(_stories(parse(text, path), path)).get(task_id)
    if story is None:
        raise BriefError(f"no longer has the story {task_id}; put it back", path)
    if _passes(story.value) == done:
        return text
    return story.with_member("passes", done)


def _stories(root: Node, path: Path) -> list[tuple[str, Node]]:
    stories = enumerate(root.entries(_STORIES, path), start=1)
    return [(words(story.value.get("id")) or f"#{position}", story) for position, story in stories]


def _task(name: str, story: Node) -> Task:
    fields = story.value
    title = words(fields.get("title") or fields.get("name") or fields.get("description"))
    return Task(
        id=name,
        title=squeeze(title),
        body=_described(fields, without=_NOT_FOR_THE_WORKER),
        line=story.line,
        done=_passes(fields),
        after=tuple(words(other) for key in _DEPENDENCIES for other in as_list(fields.get(key))),
    )


def _described(fields: dict[str, Any], *, without: tuple[str, ...]) -> str:
    """Variants add fields of their own, such as files and technical notes, which a worker needs too."""
    return described(fields, {name: _LABELS.get(name, words(name)) for name in fields if name not in without})


def _passes(fields: dict[str, Any]) -> bool:
    if fields.get("passes") is None:
        return words(fields.get("status")).lower() in ("done", "complete", "completed")
    return words(fields["passes"]).lower() == "true"
