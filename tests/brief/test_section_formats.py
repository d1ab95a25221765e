"""The formats whose tasks are sections: superpowers, ralphex, a Markdown PRD and Claude Code's plans."""

from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from leopold_driver.brief.formats import claudeplan, prd, ralphex, superpowers
from leopold_driver.brief.formats.protocol import Format, Reading
from leopold_driver.errors import BriefError

PATH = Path("/nowhere/plan.md")
FORMATS: tuple[Format, ...] = (superpowers, ralphex, prd, claudeplan)
SKILL = "# Plan\n\n> REQUIRED SUB-SKILL: superpowers:executing-plans\n\n"
CONTEXT = "# Plan\n## Context\n1. a cause\n2. another\n\n"


def names(text: str) -> list[str]:
    return [kind.NAME for kind in FORMATS if kind.recognises(text, PATH)]


def read(text: str) -> Reading:
    (kind,) = [kind for kind in FORMATS if kind.recognises(text, PATH)]
    return kind.read(text, PATH)


def outline(text: str) -> str:
    """Each task's id, with "+" if done, "?" if optional, and "<" before each task that it waits for."""
    return " ".join(
        task.id + "+" * task.done + "?" * task.optional + "".join(f"<{other}" for other in task.after)
        for task in read(text).tasks
    )


CASES = [
    ("ralphex", "###\xa0Task\xa01: A\n-\xa0[\xa0] a\n###Task 2: B\n- [x] b", "1 2+"),
    (
        "superpowers",
        SKILL + "## Task 1: A\n- [X] a\n## **TASK 2 — B**\n* [ ] b\n## Self-review\n- [ ] c",
        "1+ 2",
    ),
    ("superpowers", SKILL + "### Task 1: A\n- [x] a\n### Self-Review\n- [ ] c\n", "1+"),
    ("superpowers", SKILL + "### Task 1: A\n- [x] a\n\nPASS\n---\n- [ ] c\n", "1"),
    ("superpowers", SKILL + "### Task 1: A\n- [x] a\n\n<details>\n- [ ] c\n</details>\n", "1"),
    ("superpowers", "# P\n### Task 1: A ✅\n**Step 1: a**\n### Task 2: B (optional)\n**Step 1: b**", "1+ 2?"),
    (
        "superpowers",
        SKILL + "## Task 1: G\n### Task 1.1: A\n### Task 1.2: B\n## Task 2: C\nDepends on: Task 1",
        "1.1 1.2 2<1.1<1.2",
    ),
    ("superpowers", SKILL + "## Chunk 1\n### 任务 1：甲\n## Chunk 2\n### 任务1：乙\n", "1 1 (2)"),
    ("superpowers", SKILL + "## Tehtävä 1: A\n- [ ] a\n## Tehtävä 2: B\n- [ ] b\n", "1 2"),
    ("superpowers", SKILL + "### Task 1: A\n````md\n### Task 9: X\n```\n- [ ] x\n```\n````\n- [x] a", "1+"),
    (
        "superpowers",
        SKILL + "### Task 1: A\n```md\n```sh\nls\n```\n```\n### Task 2: B\n```py\nx\n```\n",
        "1 2",
    ),
    (
        "superpowers",
        SKILL + "### Task 1: A\n### Task 2: B\n### Task 3: C\n### Task 4: Add optional flag\n"
        "**Depends on:** Tasks 1-3 (uses 2 calls). Blocks Task 5\n### Task 5: E\n"
        "**Depends on:** none, parallel with Task 4\n\nRequires: Python 3",
        "1 2 3 4<1<2<3 5",
    ),
    (
        "ralphex",
        "### Task 1: A\n- [x] a\n  - [ ] b\n### Iteration 2.5: B\n- [x] c\n### Task 2a: C\n- [ ] d",
        "1 2.5+ 2a",
    ),
    ("ralphex", "### Task 1: A\n- [x] a\n### More\n- [ ] b\n## Post-Completion\n- [ ] c", "1"),
    ("ralphex", "### ➕ Task 1: A\n- [x] a\n<!--\n- [ ] b\n-->\n### ~~Task 2: B~~\n- [ ] c", "1+"),
    (
        "prd",
        "## Epic\n#### US-001: A\n**Status:** ✅ Done\n- [ ] a\n#### [US-002] B (Nice to have)\n- b",
        "US-001+ US-002?",
    ),
    (
        "prd",
        "### US-001: A\nStatus: Done, except tests\n### US-002: Mark as done\nStatus: not done",
        "US-001 US-002",
    ),
    (
        "prd",
        "### US-001: A\n**Depends on:** US-2\n### US-002: B\nUnlike US-001.\n## Launch\n- [ ] x",
        "US-002 US-001<US-002",
    ),
    (
        "prd",
        "### US-1: A\n### US-2: B\nStatus: Deferred\n### US-3: C\n**Dependencies:**\n- US-1 (data)\n",
        "US-1 US-3<US-1",
    ),
    (
        "prd",
        "## US-1: A\n## US-2: B\n## US-3: C\n## US-4: D\nDepends on: US-1 through US-3",
        "US-1 US-2 US-3 US-4<US-1<US-2<US-3",
    ),
    ("prd", "## Stories\n**US-001: A**\n- [x] a\n\n**US-002: B**\n- [ ] b\n", "US-001+ US-002"),
    (
        "claudeplan",
        CONTEXT + "## Approach\n1. idea\n## Changes\n### 1. A\n1. x\n### 2. B (Optional)\n## Risks\n1. r",
        "1 2?",
    ),
    ("claudeplan", CONTEXT + "## Recommended approach\n1. A\n   1. x\n2. B\n## Files to modify\n1. f", "1 2"),
    (
        "claudeplan",
        CONTEXT + "## Step 1: A\n### Changes\n1. x\n2. y\n## Step 2: Verify it\n## Verification\n1. v",
        "1 2",
    ),
    (
        "claudeplan",
        CONTEXT + "## Implementation\n### Phase 1\n#### 1.1 A\n#### 1.2 B\n### Phase 2: C\n",
        "1.1 1.2 2",
    ),
    ("claudeplan", CONTEXT + "## Changes\n### Server\n1. x\n### Client\ny\n", "Server Client"),
    ("claudeplan", CONTEXT + "## Changes\n**1. A**\n\n1. x\n\n**2. B**\n## Verification\n- [ ] v", "1 2"),
    (
        "claudeplan",
        "# P\n## 1. Context\n## 2. Changes\n### 2.1 A\n### 2.2 B\n## 3. Verification\n",
        "2.1 2.2",
    ),
    ("claudeplan", "# 計画\n## 背景\n## 実装手順\n### ステップ1: 甲\n### ステップ2: 乙\n## 検証\n", "1 2"),
    (
        "claudeplan",
        CONTEXT + "## Changes\n### API changes\n1. x\n### Review page\ny\n### Notes\nz",
        "API changes Review page",
    ),
]


@pytest.mark.parametrize(("name", "text", "expected"), CASES)
def test_one_format_reads_the_tasks_however_the_file_was_saved(name: str, text: str, expected: str) -> None:
    assert names(text) == [name]
    assert outline(text) == expected
    assert outline("\ufeff" + text.replace("\n", "\r\n")) == expected


@pytest.mark.parametrize(
    "text",
    [
        "# Plan\n## Phase 1: Set-up\n- [ ] a\n## Step 2: More\n- [ ] b\n",
        "# Plan\n## Context\nx\n## Implementation\n- [ ] a\n## Verification\n- [ ] b\n",
        "## Task list\n- [ ] a\n## Iteration 1: May\n- [ ] b\n",
        "# Task 12: Export\n- [ ] a\n- [ ] b\n",
        "### TASKS: today\n- [ ] a\n",
        "### Task 1: A\n- [ ] a\n  @check make\n",
        "- [ ] a\n- [ ] b\n## Task 1: A\n- [ ] c\n",
        "- [ ] US-001: a\n- [ ] Use superpowers:brainstorming\n```\n### Task 1: A\n- [ ] b\n```\n",
    ],
)
def test_a_checklist_is_not_recognised(text: str) -> None:
    assert names(text) == []


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (SKILL + "### Task 1: A\n```\n### Task 2: B\n", "never closed"),
        (SKILL + "### Task 1: A\n```\nx\n### Task 2: B\n```\n### Task 3: C\n", "inside a code fence"),
        (SKILL + "Prose.\n", "no heading"),
        ("## US-1: A\nDepends on: US-2\n## US-2: B\nDepends on: US-1\n", "cycle"),
    ],
)
def test_a_plan_that_would_lose_work_is_refused(text: str, cause: str) -> None:
    with pytest.raises(BriefError, match=cause):
        read(text)


def test_validation_commands_end_where_the_tasks_begin() -> None:
    reading = read(
        "## Validation Commands\n- `mytool check` (see `a.cfg`)\n- Lint: `make lint`\n- go vet ./...\n"
        "```sh\n# web\ncd web\nnpm test # quick\n```\n### Task 1: A\n- [ ] run `go test ./x`\n"
    )
    assert reading.checks == ("mytool check", "make lint", "go vet ./...", "cd web && npm test")


def test_verification_gives_only_commands_that_should_pass_and_shows_the_rest() -> None:
    reading = read(
        CONTEXT + "## Changes\n1. A\n## Verification\n1. Run `npm test` and `tsc` for `src/a.ts`\n"
        "2. `grep -r old src` finds nothing\n3. Manually:\n   - `node cli.js`\n4. `pytest <file>`\n"
    )
    assert reading.checks == ("npm test", "tsc")
    assert len(reading.notices) == 3
    assert "a cause" in reading.context


def test_the_spec_is_listed_only_from_within_the_project(tmp_path: Path) -> None:
    project = tmp_path / "project"
    (project / ".git").mkdir(parents=True)
    for file in (project / "spec.md", project / "tide-design.md", tmp_path / "private.md"):
        file.touch()
    text = SKILL + "**Spec:** `spec.md`, ../private.md, gone.md\n### Task 1: A\n"
    documents = superpowers.read(text, project / "tide.md").documents
    assert [document.name for document in documents] == ["tide-design.md", "spec.md"]


@settings(max_examples=30, deadline=None)
@given(
    st.sampled_from([(superpowers, "Task "), (ralphex, "Task "), (prd, "US-")]),
    st.lists(
        st.lists(
            st.sampled_from(["* [ ] a [ ]", "1.\xa0[ ] é", "- b\n  - [ ] c", "+\t[ ] d"]),
            min_size=1,
            max_size=3,
        ),
        min_size=1,
        max_size=3,
    ),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["", "\ufeff"]),
    st.data(),
)
def test_marking_changes_only_that_tasks_boxes_and_can_be_undone(
    style: tuple[Format, str], tasks: list[list[str]], end: str, bom: str, data: st.DataObject
) -> None:
    kind, label = style
    sections = [
        f"### {label}{number}: T\n" + "\n\n".join(steps) + "\n```\n- [ ] example\n```\n"
        for number, steps in enumerate(tasks, 1)
    ]
    text = bom + ("".join(sections) + "## Launch\n- [ ] later").replace("\n", end)
    index = data.draw(st.integers(0, len(tasks) - 1))
    task_id = kind.read(text, PATH).tasks[index].id
    marked = kind.mark(text, PATH, task_id, done=True)
    changes = [pair for pair in zip(text, marked, strict=True) if pair[0] != pair[1]]
    assert changes == [(" ", "x")] * len(tasks[index])
    assert [task.id for task in kind.read(marked, PATH).tasks if task.done] == [task_id]
    assert kind.mark(marked, PATH, task_id, done=False) == text
