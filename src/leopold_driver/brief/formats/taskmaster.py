"""Task Master's tasks.json: one list of tasks, or one under each tag."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...errors import BriefError
from ...text import listed
from ..markdown import read_text, squeeze
from .json_text import Node, as_list, described, opens_object, parse, whole_or_none, words
from .protocol import Reading, Task
from .ranking import in_working_order, rank_of

NAME = "taskmaster"

_DEFAULT_TAG = "master"
_DONE = ("done", "completed")
_SKIPPED = ("deferred", "cancelled", "canceled")
_AWAITS_A_PERSON = ("review", "blocked")
_LABELS = {"details": "Details", "acceptanceCriteria": "Acceptance criteria", "testStrategy": "How to test"}


def recognises(text: str, path: Path) -> bool:
    whole = whole_or_none(text)
    if not isinstance(whole, dict):
        is_another_kind = re.search(r'"(userStories|issue_type)"\s*:', text)
        return opens_object(text) and not is_another_kind and bool(re.search(r'"tasks"\s*:\s*\[', text))
    return "userStories" not in whole and any(_has_tasks(value) for value in (whole, *whole.values()))


def read(text: str, path: Path) -> Reading:
    tags = _tags(parse(text, path))
    tag = _active_tag(tags, path)
    entries = sorted(tags[tag].entries("tasks", path), key=lambda entry: _rank(entry.value))
    tasks = [_task(tag, entry, path) for entry in entries if _status(entry.value) not in _SKIPPED]
    skipped = {_id(tag, entry.value.get("id")) for entry in entries if _status(entry.value) in _SKIPPED}
    reading = in_working_order(tasks, path, left_out=skipped)
    others = [name for name, node in tags.items() if name != tag and node.value["tasks"]]
    notices = list(reading.notices)
    if others:
        notices.append(f'{path.name}: the tag "{tag}" is read, and not {listed(others)}.')
    return replace(reading, notices=tuple(notices), documents=_documents(path))


def mark(text: str, path: Path, task_id: str, *, done: bool) -> str:
    for tag, node in _tags(parse(text, path)).items():
        for entry in node.members()["tasks"].children():
            if not isinstance(entry.value, dict) or _id(tag, entry.value.get("id")) != task_id:
                continue
            if _status(entry.value) in _SKIPPED:
                continue
            if (_status(entry.value) in _DONE) == done:
                return text
            return entry.with_member("status", "done" if done else "pending")
    raise BriefError(f"no longer has the task {task_id}; put it back", path)


def _has_tasks(value: Any) -> bool:
    return isinstance(value, dict) and isinstance(value.get("tasks"), list)


def _tags(root: Node) -> dict[str, Node]:
    if _has_tasks(root.value):
        return {_DEFAULT_TAG: root}
    return {name: node for name, node in root.members().items() if _has_tasks(node.value)}


def _active_tag(tags: dict[str, Node], path: Path) -> str:
    if not tags:
        raise BriefError('has no "tasks" array; add one, or choose another --plan-format', path, 1)
    if len(tags) == 1:
        return next(iter(tags))
    current = _current_tag(path)
    if current in tags and current != _DEFAULT_TAG:
        return current
    filled = [name for name, node in tags.items() if node.value["tasks"]]
    if _DEFAULT_TAG in filled:
        return _DEFAULT_TAG
    if len(filled) > 1:
        cause = f"has tasks under several tags ({listed(filled)}); choose one with `task-master use-tag`"
        raise BriefError(cause, path)
    return next(iter(filled or tags))


def _current_tag(path: Path) -> str:
    for folder in (path.absolute().parent, path.absolute().parent.parent):
        file = folder / "state.json"
        if not file.is_file():
            continue
        state = parse(read_text(file), file).members()
        if "currentTag" in state:
            return words(state["currentTag"].value)
    return _DEFAULT_TAG


def _documents(path: Path) -> tuple[Path, ...]:
    home = path.absolute().parent.parent
    if home.name != ".taskmaster":
        return ()
    return tuple(file for file in (home / "docs/prd.md", home / "docs/prd.txt") if file.is_file())


def _id(tag: str, written: Any) -> str:
    """Each tag counts from 1. With the tag in the id, a switch of tags cannot send a mark to another task."""
    if tag == _DEFAULT_TAG:
        return words(written)
    return f"{tag}/{words(written)}"


def _status(fields: dict[str, Any]) -> str:
    return words(fields.get("status")).lower()


def _rank(fields: dict[str, Any]) -> tuple[float, int, float]:
    priority = rank_of(fields.get("priority"), default=rank_of("medium"))
    return priority, len(as_list(fields.get("dependencies"))), rank_of(fields.get("id"))


def _task(tag: str, entry: Node, path: Path) -> Task:
    fields = entry.value
    if not words(fields.get("id")):
        raise BriefError('this task has no "id"; give it one', path, entry.line)
    # To wait for the subtask 2.1 is to wait for the task 2, since that is one item.
    after = [re.sub(r"^(\d+)\.\d+$", r"\1", words(other)) for other in as_list(fields.get("dependencies"))]
    return Task(
        id=_id(tag, fields["id"]),
        title=squeeze(words(fields.get("title") or fields.get("description"))),
        body="\n\n".join(filter(None, [described(fields, _LABELS), _steps(fields.get("subtasks"))])),
        line=entry.line,
        done=_status(fields) in _DONE,
        after=tuple(_id(tag, other) for other in after),
        human=_status(fields) in _AWAITS_A_PERSON,
    )


def _steps(subtasks: Any) -> str:
    steps = []
    for subtask in as_list(subtasks):
        fields = subtask if isinstance(subtask, dict) else {"title": subtask}
        if _status(fields) in _SKIPPED:
            continue
        box = "[x]" if _status(fields) in _DONE else "[ ]"
        step = f"- {box} {squeeze(words(fields.get('title')))}\n{described(fields, _LABELS)}"
        steps.append(step.rstrip().replace("\n", "\n  "))
    return "\n".join(steps)
