"""What the roles are told of another tool's plan, and checklists that only look like one."""

import pytest

from leopold_driver import Brief
from leopold_driver.driver.journal.moved import find_state
from leopold_driver.driver.plan.live import LivePlan
from leopold_driver.driver.roles.briefing import Briefing
from leopold_driver.driver.workspace.ledger import Ledger
from leopold_driver.errors import BriefError
from leopold_driver.session import Question

TASKS = "# Loans\n\nMoney is in cents.\n\n- [ ] T001 Lay it out\n  - Use one file\n- [ ] T002 Fill it\n"
STORY = "# Sprint\n\n## US-1: Login\n- [ ] form\n\n## Chores\n- [ ] bump\n- [ ] lint\n"
TICKETS = "- [ ] T1234 fix\n- [ ] T1240 mend\n- [ ] docs\n\n## Later\n- [ ] bump\n- [ ] lint\n"


@pytest.fixture
def load(tmp_path):
    def load(text, **options):
        (tmp_path / "tasks.md").write_text(text)
        return Brief.load(tmp_path / "tasks.md", **options)

    return load


def briefing_of(brief):
    ledger = Ledger(brief, find_state(brief.plan_path), keep=False)
    return Briefing(ledger, LivePlan(ledger))


def test_the_background_has_the_context_and_the_spec_and_names_a_long_design(load, tmp_path):
    (tmp_path / "spec.md").write_text("A loan lasts a week.\n")
    (tmp_path / "plan.md").write_text("Layers. " * 5000)
    background = briefing_of(load(TASKS)).background
    assert "Steps that commit" in background
    assert "Money is in cents." in background
    assert "A loan lasts a week." in background
    assert "plan.md belongs to the plan too. It is too long" in background
    assert "Layers." not in background
    assert "Lay it out" not in background


def test_a_long_context_says_that_it_is_cut(load):
    background = briefing_of(load("Words. " * 6000 + "\n\n" + TASKS)).background
    assert "The plan's file has the rest" in background
    assert len(background) < 31_000


def test_a_checklist_has_no_background(load):
    assert briefing_of(load(TASKS, plan_format="checklist")).background == ""


def test_steps_are_told_only_of_a_task_that_has_some(load):
    brief = load(TASKS)
    question = Question("Which?")
    with_steps, without = (briefing_of(brief).for_judge(item, question) for item in brief.plan.items)
    assert "Use one file" in with_steps
    assert "Its steps and criteria" not in without


@pytest.mark.parametrize(("text", "name"), [(STORY, "prd"), (TICKETS, "speckit")])
def test_a_reading_that_would_drop_most_boxes_must_be_asked_for(load, text, name):
    with pytest.raises(BriefError, match=f"--plan-format {name} or --plan-format checklist"):
        load(text)
    assert load(text, plan_format=name).plan.format == name


def test_criteria_outside_the_tasks_raise_no_doubt(load):
    assert load(STORY.replace("Chores", "Success Criteria")).plan.format == "prd"
