"""`revise`, `accept`, findings, and what `overrule` hands on."""

from pathlib import Path

import pytest
from driver.journal_rig import RUN, about, drive_ended, drive_started, landed, plan_of, started

from leopold_driver.brief import parse_plan
from leopold_driver.driver.control.accept import with_item
from leopold_driver.driver.control.charter_rules import rule_for
from leopold_driver.driver.control.revise import require_revisable
from leopold_driver.driver.journal import records as r
from leopold_driver.driver.journal.fold import fold
from leopold_driver.driver.journal.folder import StateFolder
from leopold_driver.driver.plan.decisions import unjudged
from leopold_driver.driver.states import StopReason
from leopold_driver.errors import UsageError
from leopold_driver.interview.standing import earlier_briefs, standing_in
from leopold_driver.testing import Call
from rig import bash, cast, heard_by, in_turn, report, states

PATH = Path("PLAN.md")
PLAN = plan_of("[ ] One", "[ ] Two", "[ ] Sign it @human")
ONE, TWO, SIGN = PLAN.items
NIGHT = [RUN, drive_started(PLAN), started(ONE), landed(ONE, "first")]


def found(item, *texts, role="worker"):
    return r.Found(role, texts, **about(item))


def revised(item, words):
    decision = unjudged(1, item, "owner", "Revision 1", words, "")
    return r.ItemRevised(decision, "message", (item.key,), f"Revise: {words}", **about(item))


def listed(records):
    return [(one.name, one.text, one.sources) for one in fold(records).findings.listed()]


def test_a_repeat_is_merged_and_keeps_its_number_in_a_later_run():
    night = [RUN, found(ONE, "Mend `a`.", " ", "Mend\nb"), found(TWO, "mend A", role="reviewer")]
    assert listed(night) == [
        ("F1", "Mend `a`.", ["the worker of item 1", "the reviewer of item 2"]),
        ("F2", "Mend b", ["the worker of item 1"]),
    ]
    later = listed([*night, RUN, r.FinalReviewed("", (), ("Mend c", "Mend b"))])
    assert later == [("F2", "Mend b", ["the final reviewer"]), ("F3", "Mend c", ["the final reviewer"])]


def test_findings_are_bounded_but_the_final_reviewer_is_always_heard():
    flood = [found(ONE, *(f"{reply} {n} {'x' * 900}" for n in range(30))) for reply in range(12)]
    findings = fold([RUN, *flood, r.FinalReviewed("", (), ("Last",))]).findings
    assert (len(findings.listed()), len(findings.left_out)) == (101, 20)
    assert max(len(one.text) for one in findings.listed()) == 600


@pytest.mark.parametrize(
    "words",
    [
        "Mend `parse`",
        "@tool touch x",
        "**@check** true",
        "`@check true`",
        "`@human`",
        "Sign it @human",
        "@repeat 9",
        "Later (after: 1)",
        "Later (aftre: 1)",
        "Shown <!-- hidden -->",
        "``` and ` @tool x",
        "[x] T001 [P] Done",
        "- [ ] inner",
    ],
)
def test_a_finding_becomes_one_bare_item_once(words):
    plan = "- [x] One\r\n  @check true"
    text, item = with_item(plan, PATH, words)
    assert text.startswith(plan)
    assert text.count("\n") == text.count("\r\n")
    assert parse_plan(text, PATH).items[1:] == (item,)
    assert words in item.text
    assert not any((item.ticked, item.tool, item.human, item.checks, item.after, item.repeat))
    assert with_item(text, PATH, words) == (text, item)


def test_no_item_is_added_where_it_would_be_hidden():
    with pytest.raises(UsageError, match="left open"):
        with_item("- [ ] One\n\n```\ncode\n", PATH, "Mend it")


def test_a_revision_outlasts_a_failed_attempt_and_a_new_run_and_joins_the_first_work():
    night = [*NIGHT, drive_ended(StopReason.FINISHED), revised(ONE, "Shorter")]
    assert not fold(night).is_over
    night += [RUN, drive_started(PLAN), started(ONE), r.AttemptFailed("red", "It failed.", **about(ONE))]
    assert fold(night).items[ONE.key].what_went_before == "Revise: Shorter\n\nIt failed."
    history = fold([*night, landed(ONE, "second")])
    assert [landing.id for landing in history.landings_of(ONE.key)] == ["first", "second"]
    assert history.items[ONE.key].what_went_before == ""


@pytest.mark.parametrize(("item", "why"), [(TWO, "not finished"), (SIGN, "no worker")])
def test_only_a_workers_finished_item_is_revised(item, why):
    with pytest.raises(UsageError, match=why):
        require_revisable(item, PLAN, fold(NIGHT))


def test_a_fork_of_no_stated_kind_is_still_worded_as_a_rule():
    rule = rule_for("Which parser? (json / orjson)", "", "The faster <!-- one")
    assert rule == "- When a choice is like “Which parser”: The faster &lt;!-- one"


def test_a_morning_of_accepting_revising_and_overruling(project, model):
    project = project("- [ ] Greet\n", "branch: on", verify=["true"])
    own = {"fork": "Which word?", "decision": "hi", "why": "Short.", "kind_of_fork": "When tone is open"}
    first = report(found=["Mend <b>the</b> README"], decisions=[own, own | {"fork": "Which file?"}])
    workers = {"Greet": in_turn([bash("echo hi > a"), first], [bash("echo bye > b"), report()])}
    review = Call("StructuredOutput", {"approved": True, "findings": [], "notes": ["Add a licence"]})
    model.script = cast(workers, reviewer=review)
    project.drive()
    assert "F2  Add a licence" in project.leopold("status").stdout
    assert "**F1:** Mend \\<b>the\\</b> README" in project.read(".leopold/REPORT.md")

    project.leopold("accept", "D2")
    assert "1 decision to review" in project.leopold("report").stdout
    project.leopold("revise", "1", "Say goodbye too")
    assert states(project.drive()) == ["verified"]
    for role in ("worker", "reviewer"):
        assert "```\nSay goodbye too\n```" in heard_by(model, role)[-1].prompt
        assert "```\nMend <b>the</b> README\nAdd a licence\n```" in heard_by(model, role)[-1].prompt
    assert "Faults already reported" not in heard_by(model, "worker")[0].prompt
    branch = project.status()["branch"]
    assert project.git("rev-list", "--count", f"HEAD..{branch}") == "2\n"
    message = project.git("log", "-1", "--format=%B", branch)
    assert "Revision: Say goodbye too." in message
    assert "Which word?" not in message

    project.leopold("accept", "F2")
    assert project.plan == "- [x] Greet\n\n## Found along the way\n\n- [ ] Add a licence\n"
    assert project.status()["stop_reason"] == "needs_owner"

    offer = project.leopold("overrule", "D1", "Be formal", stdin="e\nGreet formally.\n").stdout
    assert "- When tone is open: Be formal" in offer
    assert project.read(".leopold/CHARTER.md").endswith("## Rulings\n\n- Greet formally.\n")
    assert standing_in(earlier_briefs(project.root)).charter == project.read(".leopold/CHARTER.md")
    handed = StateFolder(project.brief / "PLAN.md").history().items[plan_of("[ ] Greet").items[0].key]
    assert "+hi" in handed.what_went_before
    assert "+bye" in handed.what_went_before
