"""Ralph's, Task Master's and Beads' files."""

import json
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from leopold_driver.brief.formats import beads, ralph, taskmaster
from leopold_driver.errors import BriefError

PATH = Path("plan.json")


def entry(name, **fields):
    return {"id": name, "title": f"Do {name}", **fields}


def stories(*entries):
    return json.dumps({"userStories": entries}, indent=2)


def tasks(*entries):
    return json.dumps({"tasks": entries}, indent=2)


def issue(name, *links, **fields):
    dependencies = [{"depends_on_id": other, "type": kind} for kind, other in links]
    return (
        json.dumps(entry(name, status="open", issue_type="task", dependencies=dependencies) | fields) + "\n"
    )


def ids(reading):
    return [task.id for task in reading.tasks]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (stories(entry("a", tasks=[], issue_type="x")), [ralph]),
        ("\ufeff" + json.dumps({"userStories": [entry("a", issue_type="x")]}), [ralph]),
        (stories(entry("a"))[:-5], [ralph]),
        (json.dumps({"master": {"tasks": []}}), [taskmaster]),
        ("// Ours\n" + tasks(entry(1)), [taskmaster]),
        (issue("a", description='"tasks": ["userStories":'), [beads]),
        ("{broken\n" + issue("a"), [beads]),
        (f"- [ ] Read this\n\n```\n{stories()}\n{tasks()}\n{issue('a')}```\n", []),
        ('{"name": "a package"}', []),
        ("[" * 100_000, []),
        ("", []),
    ],
    ids=range(11),
)
def test_each_file_is_claimed_by_its_own_format_alone(text, expected):
    assert [module for module in (ralph, taskmaster, beads) if module.recognises(text, PATH)] == expected


def test_stories_go_by_dependency_then_priority_then_place():
    text = stories(
        {"title": "No id", "notes": None},
        entry("b", priority=10, passes=True),
        entry("c", priority="2", acceptanceCriteria=["Fast", "Small"], files=["a.py"]),
        entry("d", priority=2),
        entry(7, priority=1, dependencies=["b"]),
    )
    reading = ralph.read(text, PATH)
    assert ids(reading) == ["c", "d", "b", "7", "#1"]
    assert reading.tasks[0].body == "Acceptance criteria:\n- Fast\n- Small\n\nfiles:\n- a.py"
    assert [task.done for task in reading.tasks] == [False, False, True, False, False]
    assert reading.tasks[3].after == ("b",)


def test_task_master_orders_skips_and_keeps_subtasks_as_steps():
    steps = [entry(1, status="done"), entry(2, status="cancelled"), entry(3, details="Gently")]
    text = tasks(
        entry(1, priority="low", status="review"),
        entry("10", status="in-progress", subtasks=steps),
        entry(9, status="done", subtasks=[entry(1, status="pending")]),
        entry(3, priority="high", dependencies=["10.3", 4, 99]),
        entry(4, status="deferred"),
        entry(5, dependencies=[9.0, None]),
    )
    reading = taskmaster.read(text, PATH)
    assert ids(reading) == ["9", "10", "3", "5", "1"]
    assert [(task.done, task.human) for task in reading.tasks[::4]] == [(True, False), (False, True)]
    assert reading.tasks[1].body == "- [x] Do 1\n- [ ] Do 3\n  Details:\n  Gently"
    assert [task.after for task in reading.tasks[2:4]] == [("10",), ("9",)]
    assert "4, which is cancelled or deferred" in reading.notices[0]
    assert "99, which is not in the file" in reading.notices[1]


def test_the_active_tag_is_read_and_a_switch_of_tags_misdirects_no_mark(tmp_path):
    path, state = tmp_path / "tasks/tasks.json", tmp_path / "state.json"
    tags = {"master": {"tasks": []}, "web": {"tasks": [entry(1)]}}
    assert ids(taskmaster.read(json.dumps(tags), path)) == ["web/1"]
    text = json.dumps(tags | {"api": {"tasks": [entry(1)]}})
    with pytest.raises(BriefError, match="several tags"):
        taskmaster.read(text, path)

    state.write_text('{"currentTag": "api"}')
    assert ids(taskmaster.read(text, path)) == ["api/1"]
    marked = json.loads(taskmaster.mark(text, path, "web/1", done=True))
    assert (marked["web"]["tasks"], marked["api"]["tasks"]) == ([entry(1, status="done")], [entry(1)])


def test_beads_are_held_back_only_by_what_blocks_and_are_never_written():
    text = "".join(
        [
            issue("late", ("blocks", "e"), priority=0),
            issue("e", ("blocks", "e.2"), issue_type="epic", description="The why"),
            issue("e.1", ("related", "late"), ("discovered-from", "x"), priority=1),
            issue("e.2", priority=2),
            issue("x", ("blocks", "y"), priority=0),
            issue("y", status="closed", priority=3, updated_at="2026-02"),
            issue("y", updated_at="2026-01"),
            issue("gone", status="tombstone"),
            issue("later", status="deferred"),
        ]
    )
    reading = beads.read(text, PATH)
    assert ids(reading) == ["e.1", "e.2", "late", "y", "x"]
    assert [task.after for task in reading.tasks] == [(), (), (), (), ("y",)]
    assert (reading.tasks[0].headings, reading.tasks[3].done) == (("Do e",), True)
    assert "The why" in reading.context
    assert not any(task.can_be_marked for task in reading.tasks)
    assert beads.mark(text, PATH, "x", done=True) == text


@pytest.mark.parametrize(
    ("module", "text", "line", "cause"),
    [
        (ralph, '{"userStories": [\n{"id": 1,}]}', 2, "a comma stands before"),
        (ralph, '{"userStories": [\n// first\n]}', 2, "no comments"),
        (ralph, '{"userStories": [\n"a story"]}', 2, "not an object"),
        (ralph, '{\n"userStories": null}', 2, "array"),
        (ralph, stories(entry("a"), entry("a")), 7, "also used on line 3"),
        (ralph, stories({"id": "a"}), 3, "no title"),
        (taskmaster, '{"tasks": [\n{"id": 1', 2, "ends too soon"),
        (taskmaster, tasks({"title": "a"}), 3, 'no "id"'),
        (taskmaster, tasks(entry(1, dependencies=[2]), entry(2, dependencies=[1])), 3, "1 -> 2 -> 1"),
        (beads, issue("a") + "\n<<<<<<< HEAD\n", 3, "conflict"),
        (beads, issue("a") + "[]", 2, "not an issue"),
    ],
)
def test_a_broken_file_is_refused_with_its_line_and_cause(module, text, line, cause):
    with pytest.raises(BriefError, match=cause) as refusal:
        module.read(text, PATH)
    assert refusal.value.line == line


MARKS = {ralph: ("userStories", "passes", False, True), taskmaster: ("tasks", "status", "pending", "done")}


@settings(max_examples=40)
@given(
    module=st.sampled_from(list(MARKS)),
    rows=st.lists(st.tuples(st.booleans(), st.booleans(), st.text('é😀"\\{}],: \n')), min_size=1, max_size=3),
    layout=st.fixed_dictionaries(
        {
            "indent": st.sampled_from([None, 2, "\t"]),
            "separators": st.sampled_from([(",", ":"), (" , ", " : ")]),
            "ensure_ascii": st.booleans(),
        }
    ),
    from_windows=st.booleans(),
    chosen=st.integers(0, 2),
)
def test_a_mark_changes_its_own_value_and_no_other_byte(module, rows, layout, from_windows, chosen):
    array, key, unfinished, finished = MARKS[module]
    chosen %= len(rows)

    def saved(new_mark=None):
        entries = []
        for number, (has_mark, is_done, noise) in enumerate(rows):
            fields = entry(number, description=f'"{key}": {noise}', inner=entry(chosen, **{key: unfinished}))
            if has_mark:
                fields[key] = finished if is_done else unfinished
            entries.append(fields)
        if new_mark is not None:
            entries[chosen][key] = new_mark
        text = json.dumps({array: entries}, **layout)
        return "\ufeff" + text.replace("\n", "\r\n") + "\r\n" if from_windows else text

    marked = module.mark(saved(), PATH, str(chosen), done=True)

    assert marked == saved(finished)
    assert module.mark(marked, PATH, str(chosen), done=False) == saved(unfinished)
    before, after = (module.read(text, PATH).tasks for text in (saved(), marked))
    assert after[chosen] == replace(before[chosen], done=True)
