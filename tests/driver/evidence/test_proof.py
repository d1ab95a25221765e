"""An item's tests are tried on the code from before it."""

from pathlib import Path

import pytest
from driver.copies.owner_rig import tools

from leopold_driver.brief import parse_plan
from leopold_driver.driver import scrutiny
from leopold_driver.driver.evidence.proof import Trial, plan_trial, weigh
from leopold_driver.driver.journal.values import Check, Work
from rig import bash, cast, conversations, heard_by, report, states

FILES = {"app.txt": "old\n", "tests/old.sh": "test -s app.txt\n"}
SUITE = "for test in tests/*.sh; do sh $test || exit 1; done; echo 2 passed, 1 skipped"
REAL = "echo new >> app.txt; echo 'grep new app.txt' > tests/new.sh"
VACUOUS = "echo new >> app.txt; echo true > tests/new.sh"


def verdicts(here):
    return [event.proof.verdict for event in here.heard("proved")]


@pytest.mark.parametrize(
    ("changed", "tests", "commands"),
    [
        ({"a.py": "modified", "tests/test_a.py": "added"}, ["tests/test_a.py"], ["own", "shared"]),
        ({"a.go": "added", "a_test.go": "added"}, ["a_test.go"], ["own", "shared"]),
        ({"a.py": "modified", "tests/test_a.py": "deleted"}, [], ["own"]),
        ({"src/lib.rs": "modified", "src/tests.rs": "added"}, [], ["own"]),
        (
            {"tests/test_a.py": "modified", "conftest.py": "modified"},
            ["tests/test_a.py", "conftest.py"],
            ["own"],
        ),
        ({"tests/test_a.py": "added"}, ["tests/test_a.py"], []),
    ],
)
def test_the_shared_commands_are_tried_only_for_new_code_with_tests(changed, tests, commands):
    (item,) = parse_plan("- [ ] build\n  @check own\n", Path("PLAN.md")).items
    checks = [Check(command, True, "exit 0") for command in ("own", "shared")]

    trial = plan_trial(item, Work("a", "b"), changed, checks)

    assert (list(trial.tests), [check.command for check in trial.checks]) == (tests, commands)


@pytest.mark.parametrize(
    "before", [Check("t", False, "timed out after 1s"), Check("t", True, "", flaky=True)]
)
def test_a_timeout_or_a_flake_on_the_old_code_proves_nothing(before):
    assert weigh(Trial(Work("a", "b"), ("tests/a",), False, ()), [before]).verdict is None


def test_what_a_check_installs_for_the_old_code_never_reaches_the_owner(project):
    install = "mkdir -p node_modules; rm -f node_modules/dep; cp package.json node_modules/dep; " + SUITE
    files = FILES | {"package.json": "1\n", ".gitignore": "node_modules\n"}
    here = project(tools(f"echo 2 > package.json; {REAL}"), "", files, verify=[install])

    assert [item.proof for item in here.drive().items] == ["red_to_green"]

    assert here.read("node_modules/dep") == "2\n"


def test_each_kind_of_item_gets_its_verdict_and_the_old_code_never_lands(project):
    plan = (
        tools(REAL, "echo more >> app.txt; echo true > tests/idle.sh", "echo true > tests/only.sh", "touch a")
        + tools("touch b")
        + "  @check test -f b\n"
        + tools("touch c")
        + "  @check test -f b\n"
    )
    here = project(plan, "", FILES, verify=[SUITE])

    result = here.drive()

    assert [item.proof for item in result.items] == [
        *("red_to_green", "always_green", "always_green"),
        *(None, "red_to_green", None),
    ]
    assert here.read("app.txt") == "old\nnew\nmore\n"


@pytest.mark.parametrize("is_slow", [False, True])
def test_the_reviewer_is_told_of_tests_that_pass_without_the_change(project, model, monkeypatch, is_slow):
    if is_slow:
        monkeypatch.setattr(scrutiny, "_QUICK_SECONDS", -1)
    here = project("- [ ] build\n", "", FILES, verify=[SUITE])
    model.script = cast({"build": [bash(VACUOUS), report()]})

    assert states(here.drive()) == ["verified"]

    told = heard_by(model, "reviewer")[-1].prompt
    assert "# Proof: always_green" in told
    assert "\n2 passed, 1 skipped" in told
    assert conversations(model, "reviewer") == 1 + is_slow


def test_required_proof_sends_idle_tests_back_but_lets_a_refactoring_through_to_a_reviewer(project, model):
    plan = "- [ ] build\n- [ ] tidy\n" + tools("echo true > tests/only.sh")
    here = project(plan, "- proof: require\n- review: off", FILES, verify=[SUITE])
    tidy = [bash("echo >> app.txt; echo true > tests/tidy.sh"), report(refactoring=True)]
    model.script = cast({"build": [bash(VACUOUS), report(), bash(REAL), report()], "tidy": tidy})

    assert states(here.drive()) == ["verified"] * 3

    assert verdicts(here) == ["always_green", "red_to_green", "always_green", "always_green"]
    assert [request.item for request in heard_by(model, "reviewer")] == ["tidy"]


def test_a_check_that_fails_and_then_passes_costs_no_attempt_and_goes_to_a_reviewer(project, model, tmp_path):
    flaky = f"test -e {tmp_path}/ran || {{ touch {tmp_path}/ran; echo lost the $(echo race); false; }}"
    here = project(f"- [ ] build\n  @check {flaky}\n", "- review: off\n- max_attempts: 1")
    model.script = cast()

    (item,) = here.drive().items

    assert (item.state, list(item.flaky), item.proof) == ("verified", [flaky], None)
    assert "lost the race" in heard_by(model, "reviewer")[0].prompt
