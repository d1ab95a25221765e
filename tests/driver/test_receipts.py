import io
import json
import re

import pytest
from driver.journal_rig import about, drive_ended, started
from driver.pr_rig import Night
from rich.console import Console

from leopold_driver.cli.live_view import watching
from leopold_driver.cli.plan_view import show_status
from leopold_driver.driver.journal import records as r
from leopold_driver.driver.journal.trail import Attempt, Trail
from leopold_driver.driver.journal.values import Check, Criterion, Flag, Outcome, Proof
from leopold_driver.driver.report.derive import read_report
from leopold_driver.driver.report.markdown import as_markdown
from leopold_driver.driver.report.page import as_html
from leopold_driver.driver.report.status import ItemStatus, read_status
from leopold_driver.driver.report.strength import strength_of
from leopold_driver.driver.states import State, StopReason
from leopold_driver.driver.workspace.sources import snapshots_of

PLAN = ["Total", "Tax (after: 1)", "Tips", "Refunds", "Receipts", "@tool `make docs`", "Rounding"]
REFUSED = "the reviewer did not approve"


def red(command, test):
    output = f"E   <b>wrong in {test}\nFAILED tests/test_till.py::{test} - AssertionError\n1 failed in 0.1s\n"
    return Check(command, False, "exit 1", output)


def proved(item, verdict):
    failed = (red("pytest", "test_new"),) if verdict == "red_to_green" else ()
    return r.Proved(Proof(verdict, f"Tried on the code before {item.text}.", failed), **about(item))


def attempt(item, *records):
    return [r.AttemptStarted(1, 3, **about(item)), *records]


def refusal(item, *findings):
    return attempt(
        item, r.Reviewed(False, findings, **about(item)), r.AttemptFailed(REFUSED, "", **about(item))
    )


def sent_back(item):
    outcome = Outcome(red("make e2e", "test_flow"), (), "It has failed since item 4.", blocks=True)
    back = r.SentBack("it broke `make e2e`", "", ("make e2e",), (item.key,), **about(item))
    return [r.NightChecked((outcome,)), back]


def eventful_night(folder):
    night = Night(folder, PLAN, files={".leopold/GUARDRAILS.md": "## Verification commands\n- `pytest`\n"})
    total, tax, _, refunds, receipts, docs, _ = night.items
    failure = [
        r.Checked(red("pytest", "test_sum"), **about(total)),
        r.AttemptFailed("`pytest` failed (exit 1)", "", **about(total)),
    ]
    approval = r.Reviewed(True, ("The name is odd.",), **about(total))
    earlier = [*attempt(total, *failure), *refusal(total, "No overflow test.", "Cents are floats.")]
    night.land(1, *earlier, *attempt(total, proved(total, "red_to_green"), approval))
    flake = [red("pytest", "test_clock"), Check("pytest", True, "exit 0", flaky=True)]
    night.land(2, *(r.Checked(check, **about(tax)) for check in flake), proved(tax, "always_green"))
    night.land(3, green=("pytest", "test -f tips"))
    night.land(4)
    night.record(started(receipts), *refusal(receipts, "It prints nothing."))
    night.record(r.ItemSetAside(State.FAILED, REFUSED, receipts.text, "", **about(receipts)))
    night.record(started(docs), r.Checked(red("make docs", "test_links"), **about(docs)))
    night.record(r.ItemSetAside(State.FAILED, "`make docs` failed (exit 1)", docs.text, "", **about(docs)))
    night.land(7, green=("pytest", "test ! -f later"))
    night.record(*sent_back(refunds))
    outcomes = (
        Outcome(Check("make slow", True, "exit 0")),
        Outcome(red("test -f tips", "test_tips"), (3,), "It has failed since your edit.", blocks=True),
        Outcome(Check("test ! -f later", False, "exit 1"), (7,), "It was true only at its moment."),
    )
    criteria = (Criterion("Totals add up", True, "till.py:3"), Criterion("It exports", False, "No caller."))
    night.record(r.NightChecked(outcomes), r.FinalReviewed("", criteria, ("Two rounders.",)))
    night.record(drive_ended(StopReason.NEEDS_OWNER))
    return night


def markdown_of(night):
    return as_markdown(read_report(night.brief, night.folder))


def page_of(night):
    return as_html(read_report(night.brief, night.folder), snapshots_of(night.brief, night.folder))


def terminal_of(night):
    console = Console(file=io.StringIO(), markup=False, soft_wrap=True)
    status = read_status(night.brief, night.folder)
    with watching(console, status) as listener:
        for line in night.folder.journal.read_text().splitlines()[1:]:
            listener(r.record_from(json.loads(line)))
    show_status(console, night.brief, night.folder, status)
    return console.file.getvalue()


def test_the_report_leads_with_what_is_weakest_and_explains_each_failure_once(tmp_path):
    night = eventful_night(tmp_path)

    text, page, terminal = markdown_of(night), page_of(night), terminal_of(night)

    assert text.startswith(
        "# 1 criterion of done not met, 4 verified, 2 failed, 1 open, 1 check failing on the final code;"
        " $0.00; 5 commits on leopold/night\n\n## Not met\n\n- It exports\n  - No caller.\n"
    )
    grades = re.findall(r"### Item (\d):.*\n\n- \*\*Evidence:\*\* (\w+)", text)
    assert " ".join(map("".join, grades)) == "3broken 4broken 5none 6none 2weak 7weak 1strong"
    needs = text[text.index("## Needs you") : text.index("## The final code")]
    for part in ("wrong in test_tips", "has lost its tick", "leopold undo", "findings are in its receipt"):
        assert part in needs
    assert "only at its moment" not in needs
    findings = ["No overflow test.", "Cents are floats.", "The name is odd.", "It prints nothing."]
    outputs = [f"wrong in test_{name}" for name in ("sum", "links", "flow")]
    for part in (*findings, *outputs, "No caller.", "only at its moment", "since your edit"):
        assert [shown.count(part) for shown in (text, page, terminal)] == [1, 1, 1], part
    for part in (
        "1 of 3 checks held",
        "make slow",
        "till.py:3",
        "Two rounders.",
        "::test_new",
        "::test_clock",
    ):
        assert [shown.count(part) for shown in (text, page)] == [1, 1], part
    assert "**Proof:** red_to_green: Tried on the code before Total." in text
    assert "failing: `tests/test_till.py::test_sum`" in terminal
    assert "<b>wrong" not in page


def test_the_pull_request_and_the_json_claim_no_more_than_holds(tmp_path):
    night = eventful_night(tmp_path)

    text = night.text()
    status = json.loads(json.dumps(read_status(night.brief, night.folder).as_json()))

    assert sorted(re.findall(r"\*\*Verified:\*\* (\w+)", text)) == ["Tax", "Total"]
    assert "1 criterion of done not met; 2 of 5 changes verified; 2 checks failing" in text
    for part in ("red_to_green", "always_green", "again: `pytest`", "No caller.", "It prints nothing."):
        assert part in text
    assert "**Included, but it breaks `make e2e`:** Refunds" in text
    assert status["verification"] == ["pytest"]
    assert [(item["after"], item["proof"], item["flaky"]) for item in status["items"][:3]] == [
        ([], "red_to_green", []),
        ([1], "always_green", ["pytest"]),
        ([], None, []),
    ]


def test_a_verdict_outlives_a_mend_but_not_an_undo(tmp_path):
    night = Night(tmp_path)
    total = night.items[0]
    night.land(1, proved(total, "red_to_green"))
    night.record(*sent_back(total))
    night.land(1, *attempt(total, proved(total, None)))
    mended = read_status(night.brief, night.folder).items[0]
    night.record(r.ItemReopened((total.key,), **about(total)), r.FinalReviewed("", ()))

    assert (mended.proof, mended.broken) == ("red_to_green", ())
    assert read_status(night.brief, night.folder).items[0].proof is None
    assert "The final reviewer gave no verdict." in markdown_of(night)


@pytest.mark.parametrize(
    ("state", "proof", "last", "grade"),
    [
        (State.VERIFIED, None, Attempt(), "fair"),
        (State.VERIFIED, None, Attempt(blind=("make",)), "weak"),
        (State.VERIFIED, "red_to_green", Attempt(flags=(Flag("test_a.py", "changes a test"),)), "fair"),
        (State.PENDING, "red_to_green", Attempt(), "none"),
        (State.UNVERIFIED, "red_to_green", Attempt(), "none"),
    ],
)
def test_a_reservation_costs_a_grade_and_only_a_verified_item_has_one(state, proof, last, grade):
    assert strength_of(ItemStatus(1, "", state, proof=proof), Trail(last=last), ()).name == grade
