"""Beads' issues.jsonl. It is an export that the next one overwrites, so it is never written."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ...errors import BriefError
from ..markdown import split_lines, squeeze
from .json_text import as_list, described, opens_object, parse, words
from .protocol import Reading, Task
from .ranking import in_working_order, rank_of

NAME = "beads"

_SKIPPED = ("deferred", "tombstone")
_DEFAULT_PRIORITY = 2
_LABELS = {"design": "Design", "acceptance_criteria": "Acceptance criteria", "notes": "Notes"}
_SIGNS = [re.compile(rf'"{name}"\s*:') for name in ("id", "title", "issue_type")]


@dataclass(frozen=True)
class _Issue:
    id: str
    line: int
    title: str
    body: str
    status: str
    is_epic: bool
    rank: tuple[float, str, str]
    updated: str
    blockers: tuple[str, ...]
    parent: str


def recognises(text: str, path: Path) -> bool:
    if not opens_object(text) and path.suffix != ".jsonl":
        return False
    lines = (line for line in split_lines(text.removeprefix("\ufeff")) if re.match(r'\{\s*"', line))
    is_another_kind = re.search(r'"(userStories|tasks)"\s*:\s*\[', text)
    return not is_another_kind and any(all(sign.search(line) for sign in _SIGNS) for line in lines)


def read(text: str, path: Path) -> Reading:
    issues = _issues(text, path)
    skipped = {issue.id for issue in issues.values() if issue.status in _SKIPPED}
    epics = {issue.id: issue for issue in issues.values() if issue.is_epic}
    work = [issue for issue in issues.values() if issue.id not in skipped and not issue.is_epic]
    work.sort(key=lambda issue: issue.rank)
    above = {issue.id: _ancestors(issue, issues) for issue in work}
    tasks = [_task(issue, above[issue.id], epics) for issue in work]
    reading = in_working_order(tasks, path, left_out=skipped, also_after=_through_groups(work, above))
    groups = {parent.id for issue in work if issue.status != "closed" for parent in above[issue.id]}
    context = [f"## {epic.title}\n\n{epic.body}" for epic in epics.values() if epic.id in groups]
    return replace(reading, context="\n\n".join(context))


def mark(text: str, path: Path, task_id: str, *, done: bool) -> str:
    return text


def _issues(text: str, path: Path) -> dict[str, _Issue]:
    issues: dict[str, _Issue] = {}
    for number, line in enumerate(split_lines(text.removeprefix("\ufeff")), start=1):
        if not line.strip():
            continue
        fields = parse(line.rstrip(), path, first_line=number).value
        if isinstance(fields, dict) and fields.get("_type", "issue") != "issue":
            continue
        if not isinstance(fields, dict) or not words(fields.get("id")):
            raise BriefError('is not an issue with an "id"; export the file again', path, number)
        issue = _issue(fields, number)
        # A merge can leave two versions of an issue.
        if issue.updated >= issues.get(issue.id, issue).updated:
            issues[issue.id] = issue
    return issues


def _issue(fields: dict[str, Any], line: int) -> _Issue:
    name = words(fields["id"])
    links = defaultdict(list)
    for link in as_list(fields.get("dependencies")):
        if isinstance(link, dict) and words(link.get("depends_on_id")):
            links[words(link.get("type")) or "blocks"].append(words(link["depends_on_id"]))
    return _Issue(
        id=name,
        line=line,
        title=squeeze(words(fields.get("title"))),
        body=described(fields, _LABELS),
        status=words(fields.get("status")).lower(),
        is_epic=fields.get("issue_type") == "epic",
        rank=(rank_of(fields.get("priority"), _DEFAULT_PRIORITY), words(fields.get("created_at")), name),
        updated=words(fields.get("updated_at")),
        blockers=tuple(links["blocks"]),
        parent=next(iter(links["parent-child"]), name.rpartition(".")[0]),
    )


def _ancestors(issue: _Issue, issues: dict[str, _Issue]) -> list[_Issue]:
    """Outermost first."""
    trail = [issue]
    while trail[0].parent in issues and issues[trail[0].parent] not in trail:
        trail.insert(0, issues[trail[0].parent])
    return trail[:-1]


def _task(issue: _Issue, ancestors: list[_Issue], epics: dict[str, _Issue]) -> Task:
    return Task(
        id=issue.id,
        title=issue.title,
        body=issue.body,
        line=issue.line,
        done=issue.status == "closed",
        after=tuple(name for name in issue.blockers if name not in epics),
        # Someone has set it aside for a reason that no dependency gives.
        human=issue.status == "blocked" and not issue.blockers,
        headings=tuple(parent.title for parent in ancestors),
        can_be_marked=False,
    )


def _through_groups(work: list[_Issue], above: dict[str, list[_Issue]]) -> dict[str, set[str]]:
    """What blocks an epic comes before all that is in it, and an epic that blocks stands for all of that."""
    members = defaultdict(set)
    for issue in work:
        for holder in (issue, *above[issue.id]):
            members[holder.id].add(issue.id)
    earlier = {}
    for issue in work:
        blockers = list(issue.blockers)
        for parent in above[issue.id]:
            # An epic often waits for its own children, which says nothing of their order.
            blockers += [name for name in parent.blockers if not members[name] <= members[parent.id]]
        outside = [members[name] for name in blockers if issue.id not in members[name]]
        earlier[issue.id] = set().union(*outside)
    return earlier
