"""Plans from spec-kit, Kiro and BMAD, in which a task is one box of a list."""

import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from leopold_driver.brief.formats import bmad, kiro, speckit
from leopold_driver.brief.formats.protocol import Format
from leopold_driver.errors import BriefError

PATH = Path("plan.md")
SPECKIT = """---
description: "Ferry tasks"
---
# Tasks: Ferry
## Phase 1
- [ ] **T001** [P] Draw the timetable
- [ ] T002 [US1] Sell tickets, with no dependency on T001
  (depends on T004)
  - [ ] on the pier too
* [ ] T003a: Count cars (Optional)
<!-- - [ ] T090 Hidden -->
- [ ] T004 Price them
- [ ] ~~T005 Sell hats~~
- [ ] 🚢 T006 [MANUAL] Sail
  - **Depends on**: T001\u2013T003a and T099

**Checkpoint**: afloat
```
- [ ] T091 An example
```
## Validation Checklist
- [ ] Every boat floats
- [ ] T001 is done
"""
KIRO = """# Plan
- [ ] 1. Hives
- [ ] 1.1 Weigh


  - _需求: 1.1_
- [ ]\\* 1.2 Test the scale
- [ ] **1.3 Count**
  - [ ] 1. bees
- [ ] 2. Honey
  - Spin the frames
  - [ ]* 2.1 Test the spinner
- [ ] 3. Jars
  - Use glass
  - [ ] 3.1 Lids
    - [ ] 3.1.1 Seal
- [ ] 10. Checkpoint
## Success criteria
- [ ] 2.5 kilos a hive
"""
BMAD = """# Story 1.2: Kites
**Status:** ready-for-dev
## Acceptance Criteria
- [ ] It flies
## 📋 TASKS & SUBTASKS
- [ ] **Task 1: Frame** (AC: 2)
  - [ ] Cut
- [ ] Task 2: Sail
- [ ] Subtask 2.1: Sew
### Review Follow-ups (AI)
- [ ] [AI-Review][High] Tie the tail
- [ ] [Review][Defer] Paint it
- [ ] [Review][Decision] Which string?
### Task 3: Spool the [deferred] (optional) line
- [ ] Wind
- [ ] Knot
### Definition of Done
- [ ] Flown
## Dev Notes
Use bamboo.
"""
PLANS: list[tuple[Format, str]] = [(speckit, SPECKIT), (kiro, KIRO), (bmad, BMAD)]


def ticked(text: str) -> list[str]:
    return re.findall(r"\[[xX]\].*", text)


def test_each_plan_has_one_format() -> None:
    for owner, text in PLANS:
        assert [module for module, _ in PLANS if module.recognises(text, PATH)] == [owner]


@pytest.mark.parametrize(
    "text",
    [
        "",
        "# Plan\n- [ ] 1. Gather requirements: 3 at most\n  - [ ] 1.1 Ask\n",
        "- [ ] 1. Build\n  - _Hours: 1.5_\n  - **Requires:** 2 people\n  - **Requirements:** a saw\n",
        "- [ ] T1000 driver\n- [ ] Docs\n- [ ] Tests\n",
        "# Plan\nStatus: open\n## Tasks\n- [ ] One\n",
    ],
)
def test_a_plain_checklist_has_none(text: str) -> None:
    assert not any(module.recognises(text, PATH) for module, _ in PLANS)


def test_speckit_tasks_follow_what_they_depend_on() -> None:
    reading = speckit.read(SPECKIT, PATH)
    tasks = {task.id: task for task in reading.tasks}
    assert [(task.id, task.after) for task in reading.tasks] == [
        ("T001", ()),
        ("T003a", ()),
        ("T004", ()),
        ("T002", ("T004",)),
        ("T006", ("T001", "T002", "T003a")),
    ]
    assert tasks["T001"].title == "Draw the timetable"
    assert tasks["T002"].body == "- [ ] on the pier too"
    assert tasks["T003a"].optional
    assert tasks["T006"].human
    assert "afloat" in reading.context
    assert "T099" in reading.notices[-1]
    assert ticked(speckit.mark(SPECKIT, PATH, "T004", done=True)) == ["[X] T004 Price them"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("-[ ] T002 Two", "not a box"),
        ("- [?] T002 Two", "not a box"),
        ("- [ ] T002 (after T003)\n- [ ] T003 (after T002)", "circle"),
        ("```\n- [ ] T002 Two", "never closed"),
    ],
)
def test_a_task_that_would_be_lost_is_refused(line: str, cause: str) -> None:
    with pytest.raises(BriefError, match=f"plan.md:2: .*{cause}"):
        speckit.read(f"- [ ] T001 One\n{line}\n", PATH)


def test_speckit_tasks_may_be_headings() -> None:
    text = (
        "### T001: Hull ✅\n### T002 [P] Deck\n**Dependencies**: T001\n- [ ] Dry\n- [ ] Flat\n### T003 Mast\n"
    )
    assert speckit.recognises(text, PATH)
    tasks = speckit.read(speckit.mark(text, PATH, "T002", done=True), PATH).tasks
    assert [(task.done, task.after, task.can_be_marked) for task in tasks] == [
        (True, (), False),
        (True, ("T001",), True),
        (False, (), False),
    ]


def test_kiro_tasks_are_leaves_and_parents_with_work_of_their_own() -> None:
    tasks = {task.id: task for task in kiro.read(KIRO, PATH).tasks}
    assert list(tasks) == ["1.1", "1.2", "1.3", "2", "2.1", "3.1.1", "10"]
    assert [name for name, task in tasks.items() if task.optional] == ["1.2", "2.1"]
    assert tasks["3.1.1"].headings == ("Jars", "Lids")
    assert "Use glass" in tasks["3.1.1"].body


def test_a_kiro_parent_is_ticked_with_its_last_required_child() -> None:
    text = kiro.mark(KIRO, PATH, "1.1", done=True)
    assert ticked(text) == ["[x] 1.1 Weigh"]
    assert "[x] 1. Hives" in kiro.mark(text, PATH, "1.3", done=True)
    assert len(ticked(kiro.mark(KIRO, PATH, "3.1.1", done=True))) == 3
    assert len(ticked(kiro.mark(KIRO, PATH, "2.1", done=True))) == 1


def test_bmad_tasks_are_ticked_with_their_steps() -> None:
    reading = bmad.read(BMAD, PATH)
    assert [(task.line, task.human) for task in reading.tasks] == [
        (6, False),
        (8, False),
        (11, False),
        (13, True),
        (14, False),
    ]
    assert not any(task.optional for task in reading.tasks)
    assert "It flies" in reading.context
    assert ticked(bmad.mark(BMAD, PATH, "2", done=True)) == ["[x] Task 2: Sail", "[x] Subtask 2.1: Sew"]


@settings(max_examples=30, deadline=None)
@given(
    st.sampled_from(PLANS), st.sampled_from(["\n", "\r\n", "\r"]), st.sampled_from(["", "\ufeff"]), st.data()
)
def test_marking_changes_only_marks_and_can_be_undone(
    plan: tuple[Format, str], line_end: str, start: str, data: st.DataObject
) -> None:
    module, text = plan
    original = text = start + text.replace("\n", line_end)
    ids = [task.id for task in module.read(text, PATH).tasks]
    chosen = data.draw(st.lists(st.sampled_from(ids), unique=True, min_size=1))
    for task_id in chosen:
        text = module.mark(text, PATH, task_id, done=True)
    assert re.sub(r"\[[xX]\]", "[ ]", text) == original
    assert [(task.id, task.done) for task in module.read(text, PATH).tasks] == [
        (one, one in chosen) for one in ids
    ]
    for task_id in data.draw(st.permutations(chosen)):
        text = module.mark(text, PATH, task_id, done=False)
    assert text == original
