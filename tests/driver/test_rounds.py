"""@repeat and @model: reading them, judging a round, and one whole night of rounds."""

from pathlib import Path

import pytest

from leopold_driver.brief import parse_guardrails, parse_plan
from leopold_driver.brief.plan import keys_for
from leopold_driver.driver.journal.progress import Progress
from leopold_driver.driver.journal.values import Check, Goal, Round
from leopold_driver.driver.plan.goal_output import has_improved
from leopold_driver.driver.plan.rounds import why_rounds_stop
from leopold_driver.errors import BriefError
from rig import Project, bash, cast, conversations, heard_by, in_turn, report, states


def plan_of(text):
    return parse_plan(text, Path("PLAN.md"))


@pytest.mark.parametrize(
    ("lines", "repeat", "model"),
    [
        ("  @repeat\n  @check t", 10, None),
        ("  @check t\n  @Repeat: 4\n  @model `claude-opus-4-1[1m]`", 4, "claude-opus-4-1[1m]"),
        ("  - **@repeat** 4\n  - @check t", 4, None),
        ("  @check t\n      @repeat 4", 4, None),
        ("  @check t\n  @scenario it works\n  @model haiku", None, "haiku"),
        ("  @check t\n\n      @repeat 4\n      @model haiku", 4, "haiku"),
        ("  @check t\n  ```\n  @model User\n  ```", None, None),
    ],
)
def test_the_markers_are_read_and_are_no_part_of_the_text(lines, repeat, model):
    (item,) = plan_of(f"- [ ] Fix it\n{lines}\n").items
    assert (item.text, item.checks, item.repeat, item.model) == ("Fix it", ("t",), repeat, model)


def test_a_line_that_was_once_text_still_counts_in_the_key():
    plan = plan_of("- [ ] Fix it\n  @model haiku\n- [ ] Fix it\n  @model haiku\n")
    *keys, third = keys_for(["Fix it @model haiku"] * 3)
    assert [item.key for item in plan.items] == keys
    assert plan.key_of_next_twin(plan.items[0]) == third


@pytest.mark.parametrize(
    "text", ["Fix it @repeat 5", "Use the\n  @model directive here", "Fix it\n\n@repeat 5"]
)
def test_a_near_miss_is_text_and_gets_a_notice(text):
    plan = plan_of(f"- [ ] {text}\n")
    assert (plan.items[0].repeat, plan.items[0].model) == (None, None)
    assert len(plan.notices) == 1


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a\n  @repeat", 'add "@check COMMAND"'),
        ("a\n  @repeat 0\n  @check t", "1 or more"),
        ("a\n  @model x\n  @model y", "keep one"),
        ("@tool make\n  @repeat\n  @check t", "has no worker"),
        ("a\n  - [ ] b\n    @model x", "move @model"),
    ],
)
def test_a_marker_that_cannot_work_is_refused_while_its_box_is_open(text, cause):
    with pytest.raises(BriefError, match=cause):
        plan_of(f"- [ ] {text}\n")
    plan_of(f"- [x] {text.replace('[ ]', '[x]')}\n")


def test_effort_is_a_setting_only_with_one_of_its_values():
    path = Path("GUARDRAILS.md")
    rules = parse_guardrails("- Effort: xhigh\n- retry_model: opus\n", path)
    assert (rules.effort, rules.retry_model) == ("xhigh", "opus")
    assert parse_guardrails("- Effort: about two days\n", path).effort is None


def goal(output):
    return Goal("tree", (Check("t", False, "exit 1", output),))


@pytest.mark.parametrize(
    ("outputs", "helped"),
    [
        (["Found 12 errors in 3 files", "Found 9 errors in 4 files"], True),
        (["a\nFound 9 errors", "b\nFound 9 errors"], False),
        (["Found 9 errors", "Found 12 errors"], False),
        (["Found 1 error", "Found 500 errors", "Found 400 errors"], True),
        (["a\n2 failed", "b\n3 failed", "a\n2 failed"], False),
        (["FAILED a\n1 failed", "FAILED b\n1 failed"], True),
        (["FAILED a\n=== 1 failed in 9.91s ===", "FAILED a\n== 1 failed in 10.02s =="], False),
        (["a.py:3: TODO\na.py:9: TODO", "a.py:8: TODO"], True),
        (["a.py:3: TODO", "a.py:4: TODO"], False),
        (["a.py:3: TODO", "a.py:3: TODO\nb.py:1: TODO"], False),
        (["coverage is 61%", "coverage is 68%"], True),
        (["", ""], True),
    ],
)
def test_a_round_helps_unless_the_output_shows_otherwise(outputs, helped):
    *earlier, after = map(goal, outputs)
    assert has_improved(after, earlier) is helped


@pytest.mark.parametrize(
    ("whys", "earlier", "cause"),
    [
        (["idle", "", "idle"], 0, None),
        (
            ["", "idle", "idle"],
            0,
            "Rounds stopped helping (round 2: idle; round 3: idle), and `t` still fails",
        ),
        (["", "", "", ""], 0, "It has had its 4 rounds"),
        (["", "", "idle", "idle", "idle"], 4, None),
    ],
)
def test_rounds_stop_at_the_limit_or_after_two_futile_ones(whys, earlier, cause):
    (item,) = plan_of("- [ ] a\n  @repeat 4\n  @check t\n").items
    rounds = [Round(number, "", why=why) for number, why in enumerate(whys, 1)]
    why = why_rounds_stop(item, Progress(rounds=rounds, goal=goal(""), earlier_rounds=earlier))
    assert why.startswith(cause) if cause else why is None


def test_sound_rounds_land_unticked_until_the_goal_is_met(tmp_path, model):
    plan = "- [ ] Clear the list\n  @repeat 3\n  @check ! grep TODO list\n"
    files = {"list": "TODO one\nTODO two\n"}
    project = Project(
        tmp_path / "p", plan, "- branch: night\n- max_attempts: 1", files, verify=["test ! -e bad"]
    )
    rounds = in_turn(
        [bash("sed -i /one/d list"), report(summary="Cleared one.")],
        [bash("touch bad; : > list"), report()],
        [bash("sed -i /two/d list"), report()],
    )
    model.script = cast({"Clear the list": rounds})
    plans = []

    result = project.drive(
        on_event=lambda event: event.kind == "round_started" and plans.append(project.plan)
    )

    assert states(result) == ["verified"]
    assert plans == [plan] * 3
    assert conversations(model, "worker") == 3
    assert project.git("rev-list", "--count", "HEAD..night") == "2\n"
    assert project.git("diff", "--name-only", "HEAD", "night") == "list\n"
    assert "Still-failing: ! grep TODO list" in project.git("log", "-1", "night~")
    told = heard_by(model, "worker")[-1].prompt
    assert "Round 1, kept: Cleared one." in told
    assert "Round 2, not kept (`test ! -e bad` failed" in told
    assert "TODO two" in told
    assert "TODO one" not in told
    assert "this round need not meet it" in heard_by(model, "reviewer")[0].prompt

    assert project.leopold("undo", "1").returncode == 0
    assert project.git("diff", "HEAD", "night") == ""
