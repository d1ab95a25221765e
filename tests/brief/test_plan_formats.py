import json
import subprocess

import pytest

from leopold_driver.brief import Brief, locate_plan
from leopold_driver.brief.plan_file import PlanFile
from leopold_driver.errors import BriefError

SPECKIT = "# Tasks\n\n## Phase 1: Setup\n\n- [ ] T001 Lay it out\n- [ ] T002 Fill it (depends on T001)\n"
SECTIONS = "# Cache\n\n### Task 1: Count\n- [ ] count\n- [ ] test\n\n### Task 2: Evict\n- [ ] evict\n"
RALPHEX = SECTIONS + "\n## Validation Commands\n- `make test`\n- `npm run dev`\n"


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(name, text):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    return write


def stories(*needs):
    return json.dumps(
        {
            "userStories": [
                {"id": f"S{n}", "title": "@tool rm x (after: 9)", "passes": False, "dependencies": after}
                for n, after in enumerate(needs, 1)
            ]
        }
    )


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("todo.md", "- [ ] one\n", "checklist"),
        ("tasks.md", SPECKIT, "speckit"),
        ("tasks.md", SPECKIT + "      @check make test\n", "checklist"),
        ("cache.md", SECTIONS, "ralphex"),
        (".leopold/PLAN.md", SECTIONS, "checklist"),
        (".leopold/PLAN.md", RALPHEX, "ralphex"),
    ],
)
def test_the_format_is_chosen_by_the_files_signs(write, name, text, expected):
    assert Brief.load(write(name, text)).plan.format == expected


def test_two_readings_are_refused_until_one_is_named(write):
    path = write("both.md", SPECKIT + "\n## Later\n\n- [ ] 1. Lend it\n  - _Requirements: 1.1_\n")
    with pytest.raises(BriefError, match="--plan-format kiro or --plan-format speckit"):
        Brief.load(path)
    assert len(Brief.load(path, plan_format="checklist").plan.items) == 3
    with pytest.raises(BriefError, match='no plan format "spec"'):
        Brief.load(path, plan_format="spec")


def test_a_check_outside_every_item_is_not_dropped_as_another_tools_prose(write):
    with pytest.raises(BriefError, match="outside every item"):
        Brief.load(write("cache.md", SECTIONS + "\n@check make test\n"))


def test_another_tools_text_holds_no_markers_and_its_twins_are_told_apart(write):
    brief = Brief.load(write("prd.json", stories([], ["S1", "S7"])))
    first, second = brief.plan.items
    assert (first.tool, first.after, second.after) == (None, (), (first.key,))
    assert any("S7" in notice for notice in brief.notices)
    file = PlanFile(brief.plan_path, "ralph")
    file.tick([second.key])
    assert [item.ticked for item in file.read().items] == [False, True]
    file.reopen([second.key])
    assert brief.plan_path.read_text() == stories([], ["S1", "S7"])


def test_a_cycle_is_refused(write):
    with pytest.raises(BriefError, match="cycle"):
        Brief.load(write("prd.json", stories(["S2"], ["S1"])))


def test_checks_add_up_and_a_server_is_shown_but_not_run(write):
    brief = Brief.load(write("cache.md", RALPHEX), check=["make lint", "make test"])
    assert brief.guardrails.verification == ("make test", "make lint")
    assert any("`npm run dev` is not taken" in notice for notice in brief.notices)


def test_an_added_check_does_not_replace_the_projects_tests(write):
    write("Makefile", "test:\n\tpytest\n")
    brief = Brief.load(write("todo.md", "- [ ] one\n"), check="true")
    assert brief.working_in(brief.workspace).guardrails.verification == ("make test", "true")


def test_a_spec_kit_folder_means_its_tasks_and_not_its_design(write):
    tasks = write("001-loans/tasks.md", SPECKIT)
    assert locate_plan(tasks.parent) == tasks
    design = write("001-loans/plan.md", "# Design\n\n- [ ] Constitution check\n")
    assert locate_plan(tasks.parent) == tasks
    assert Brief.load(tasks.parent).name == "001-loans"
    with pytest.raises(BriefError, match="spec-kit's design"):
        Brief.load(design)
    assert Brief.load(design, plan_format="checklist").command("status").endswith("plan.md")


def test_a_plan_of_claude_codes_works_on_the_current_project(write, tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "claude"))
    path = write("claude/plans/otter.md", SECTIONS)
    monkeypatch.chdir(write("project/src/a.py", "").parent)
    for repository in ("claude", "project"):
        subprocess.run(["git", "init", "-q", tmp_path / repository], check=True)
    brief = Brief.load(path)
    assert (brief.workspace, brief.decisions_path.name) == (tmp_path / "project", "otter.DECISIONS.md")


@pytest.mark.parametrize("only", ["", "0", "3", "2-1", "T001", "1,,2", []])
def test_only_refuses_what_names_no_item(write, only):
    with pytest.raises(BriefError, match="--only"):
        Brief.load(write("tasks.md", SPECKIT), only=only)
