"""A run finishes only if the night holds as a whole."""

import re

import pytest
from driver.copies.owner_rig import report_of, tools

from leopold_driver.driver.closing import review
from leopold_driver.testing import Call
from rig import bash, cast, heard_by, report, states

ONE = tools("echo 1 > one") + "  @check grep -q 1 one\n"


def final_checks(*commands):
    return "\n## Final checks\n" + "".join(f"- `{command}`\n" for command in commands)


@pytest.mark.parametrize("branch", ["off", "night"])
def test_the_item_that_broke_an_earlier_check_gets_it_back_and_mends_it(project, model, branch):
    here = project(
        ONE + "- [ ] two\n" + tools("touch three"), f"- review: off\n- branch: {branch}", verify=["true"]
    )

    def worker(request):
        if "grep -q 1 one" in request.prompt:
            return [bash("echo 1 >> one"), report()]
        return [bash("echo 2 > one"), report()]

    model.script = cast({"two": worker})

    result = here.drive()

    assert (states(result), result.stop_reason) == (["verified"] * 3, "finished")
    assert [event.item for event in here.heard("sent_back")] == [2]
    assert "It was sent back" in heard_by(model, "reviewer")[0].prompt
    assert here.plan.count("[x]") == 3
    assert here.leopold("undo", "2").returncode == 0
    assert (here.read("one") if branch == "off" else here.git("show", "night:one")) == "1\n"


def test_an_item_that_cannot_mend_loses_its_tick_until_the_owner_drops_the_check(project):
    here = project("", "")
    here.write(".leopold/PLAN.md", ONE + tools(f"rm one; echo ran >> {here.outside('log')}", "touch three"))

    result = here.drive()

    assert (states(result), result.stop_reason) == (["verified", "failed", "verified"], "needs_owner")
    assert here.plan.count("[x]") == 2
    assert "Item 2 broke it" in report_of(here)
    assert here.drive().stop_reason == "needs_owner"

    here.write(".leopold/PLAN.md", here.plan.replace("  @check grep -q 1 one\n", ""))
    assert here.drive().stop_reason == "finished"
    assert here.read("../log") == "ran\n"


def test_with_no_check_named_the_projects_own_tests_decide(project):
    here = project(tools("rm README.md", "touch a"), files={"Makefile": "test:\n\ttest -e README.md\n"})
    here.write(".leopold/GUARDRAILS.md", "")

    result = here.drive()

    assert (states(result), list(result.verification)) == (["failed", "verified"], ["make test"])


def test_a_command_runs_once_at_the_end_however_many_items_name_it(project, tmp_path):
    shared, slow = f"echo >> {tmp_path}/shared", f"echo >> {tmp_path}/slow"
    plan = "".join(tools(f"touch {name}") + f"  @check {shared}\n" for name in "ab") + tools("touch d")
    here = project(plan, "- proof: off\n" + final_checks(slow))

    assert [here.drive().stop_reason for _ in range(2)] == ["finished"] * 2

    assert (here.read("../shared"), here.read("../slow")) == ("\n" * 3, "\n")


def test_a_final_check_blames_the_item_that_broke_it_and_nobody_if_it_was_red_before(project):
    here = project(tools(*(f"touch {name}" for name in "abc")), final_checks("! test -e b", "test -e never"))

    result = here.drive()

    assert states(result) == ["verified", "failed", "verified"]
    assert result.detail == "On the night's final code, `! test -e b` fails."
    assert "no item is to blame" in report_of(here)


@pytest.mark.parametrize(
    ("plan", "rules", "expected"),
    [
        (tools("echo '! test -e b' > e2e.sh", "touch b"), final_checks("sh e2e.sh"), ["verified", "failed"]),
        (tools("touch package.json"), final_checks("false"), ["verified"]),
        ("- [x] old\n  @check false\n" + tools("touch a"), "", ["done", "verified"]),
    ],
    ids=["a suite that the night wrote", "other packages", "an older tick"],
)
def test_a_failure_on_the_old_code_is_not_always_an_excuse(project, plan, rules, expected):
    result = project(plan, rules).drive()

    assert (states(result), result.stop_reason) == (expected, "needs_owner")


def test_a_check_that_rests_on_something_else_blames_nobody_and_is_explained(project, tmp_path):
    plan = tools("touch a") + f"  @check ! test -e {tmp_path}/later\n" + tools(f"touch b {tmp_path}/later")
    here = project(plan)

    result = here.drive()

    assert (states(result), result.stop_reason) == (["verified"] * 2, "needs_owner")
    assert "only meant to be true at its moment" in report_of(here)


def test_the_final_reviewer_reads_a_large_change_whole_and_an_unmet_criterion_heads_the_report(
    project, model, monkeypatch
):
    monkeypatch.setattr(review, "_PROMPT_BYTES", 10)
    here = project(tools("echo never wired in > export"), "- final_review: on\n- branch: on")

    def final_reviewer(request):
        read = yield Call("Read", {"file_path": re.search(r"All of it is in (\S+):", request.prompt)[1]})
        evidence = re.search(r"\+(never.*)", read.latest)[1]
        yield Call(
            "StructuredOutput",
            {"criteria": [{"criterion": "It exports", "met": False, "evidence": evidence}]},
        )

    model.script = final_reviewer

    assert [here.drive().stop_reason for _ in range(2)] == ["needs_owner"] * 2

    first, _ = heard_by(model, "final_reviewer")
    assert "Ship the little tool." in first.prompt
    assert "1 criterion of done not met" in report_of(here).partition("\n")[0]
    assert "never wired in" in report_of(here)
    assert here.drive(final_review=False).stop_reason == "finished"
