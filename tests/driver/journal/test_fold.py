import pytest
from driver.journal_rig import RUN, about, drive_ended, drive_started, landed, plan_of, set_aside, started
from released.archive import unpack

from leopold_driver.driver.journal import records as r
from leopold_driver.driver.journal.file import read_journal
from leopold_driver.driver.journal.fold import fold
from leopold_driver.driver.journal.progress import Aside
from leopold_driver.driver.journal.values import Check, Claim, Edits, Work
from leopold_driver.driver.plan.decisions import unjudged
from leopold_driver.driver.report.derive import derive
from leopold_driver.driver.report.markdown import as_markdown
from leopold_driver.driver.report.status import load_as_driven, status_of
from leopold_driver.driver.states import State, StopReason

PLAN = plan_of("[ ] one", "[ ] two")
ONE, TWO = PLAN.items
CLAIM = Claim("Did it.", "", "tree", ONE.fingerprint)
WORK = Work("base", "tree")
DECISION = unjudged(1, ONE, "owner", "Which?", "This.", "")
RED = r.Baseline(Check("make", False, "exit 2", "broken"))
ELSEWHERE = r.RunStarted(RUN.plan, "/elsewhere")


def after(*records):
    return fold([RUN, drive_started(PLAN), *records])


def undo(item, *landings):
    return r.ItemReopened((item.key,), landings, Work("tree", "base"), **about(item))


CUT_SHORT = set_aside(ONE, State.OPEN, work=WORK)
STANDS = {
    "a stop and the next drive": [CUT_SHORT, drive_ended(), drive_started(PLAN), started(ONE, tree="tree")],
    "a reviewer's turn": [r.TurnStarted("reviewer", None, **about(ONE))],
    "a clean merge": [r.ItemRebased(Work("new", "merged"), **about(ONE))],
    "another item's decision": [r.Decided(DECISION, **about(TWO))],
}
FALLS = {
    "a worker's turn": [r.TurnStarted("worker", "session", **about(ONE))],
    "a failed attempt": [r.AttemptFailed("red", "", **about(ONE))],
    "a merge that dropped a part": [r.ItemRebased(Work("new", "merged"), WORK, **about(ONE))],
    "being parked": [set_aside(ONE, State.PARKED, work=WORK)],
    "spoiled work": [set_aside(ONE, State.OPEN, work=WORK, spoiled=True), started(ONE)],
    "work that no longer applies": [CUT_SHORT, started(ONE, patch=WORK)],
    "an undo": [CUT_SHORT, undo(ONE)],
    "its own decision": [r.Decided(DECISION, **about(ONE))],
    "any overruling": [r.Decided(DECISION, overrules=7, **about(TWO))],
    "a pause in the checkout": [r.ItemPaused(**about(ONE))],
    "a landing": [landed(ONE, state=State.PENDING)],
    "a new run": [CUT_SHORT, RUN],
}


def test_a_claim_stands_until_something_calls_it_into_doubt():
    claimed = [started(ONE), r.Reported("done", "Did it.", CLAIM, **about(ONE))]
    histories = {name: after(*claimed, *later) for name, later in (STANDS | FALLS).items()}

    assert {name for name, history in histories.items() if history.items[ONE.key].claim} == set(STANDS)


def test_a_notice_changes_nothing_but_the_notices():
    records = [RUN, drive_started(PLAN), started(ONE)]
    plain, noted = fold(records), fold([*records, r.Notice("Look.", **about(ONE))])

    assert noted.notices.pop() == "Item 1: Look."
    assert noted == plain


def test_edits_are_due_until_the_journal_says_that_they_were_made():
    assert after(landed(ONE), r.Notice("Meanwhile.")).unapplied == Edits(tick=(ONE.key,))
    assert after(landed(ONE), r.Applied()).unapplied is None
    assert after(landed(ONE)).unearned == {TWO.key}


def test_delivered_work_is_on_record_until_it_lands_or_is_taken_back():
    delivering = r.Delivering(WORK, **about(ONE))

    assert after(delivering).delivering == delivering
    assert after(delivering, landed(ONE)).delivering is None
    assert after(delivering, r.TakenBack(Work("tree", "base"))).delivering is None


def test_a_landing_is_known_by_its_id_even_if_an_earlier_one_is_lost():
    history = after(
        landed(TWO, "second"),
        r.Committed("", "second", "bbb", made_commit=True),
        r.Committed("", "first", "aaa", made_commit=True),
        undo(ONE, "first"),
    )

    assert [(one.id, one.commit, one.undone) for one in history.landings] == [("second", "bbb", False)]


def test_an_undo_reopens_a_finished_run_and_leaves_other_work_standing():
    done = [landed(ONE, "a"), landed(TWO, "b"), drive_ended(StopReason.FINISHED), undo(ONE, "a")]
    history = after(*done)

    assert (history.items[ONE.key].state, history.stop_reason) == (State.OPEN, StopReason.NEEDS_OWNER)
    assert [len(history.landings_of(item.key)) for item in (ONE, TWO)] == [0, 1]
    assert [one.id for one in after(*done, landed(ONE, "c")).landings_of(ONE.key)] == ["c"]


def test_an_undo_discards_set_aside_work_and_doubts_a_command_that_had_turned_green():
    history = after(RED, landed(TWO, green=("make",)), CUT_SHORT, undo(ONE))

    assert history.aside == {ONE.key: Aside(WORK, discarded=True)}
    assert (history.baseline, history.red) == ({}, {})


def test_a_pending_item_earns_no_tick_until_it_is_verified():
    pending = [RED, landed(ONE, state=State.PENDING, green=("lint",))]
    history = after(*pending)
    assert (history.unapplied.tick, history.red) == ((), {"make": "broken"})
    assert ONE.key in history.unearned

    history = after(*pending, r.ItemVerified(State.VERIFIED, "", ("make",), (ONE.key,), **about(ONE)))

    [landing] = history.landings
    assert (landing.state, landing.verified_by) == (State.VERIFIED, ("lint", "make"))
    assert (history.unapplied.tick, history.red) == ((ONE.key,), {})


def test_work_that_completes_a_pending_item_is_one_with_it_and_an_older_plans_is_not():
    history = after(landed(ONE, "old"), RUN, landed(ONE, "half", State.PENDING), landed(ONE, "rest"))

    standing = [(one.id, one.state) for one in history.landings_of(ONE.key)]
    assert standing == [("half", State.VERIFIED), ("rest", State.VERIFIED)]


def test_the_next_drive_reopens_a_failed_item_and_not_a_parked_one():
    history = after(set_aside(ONE, State.FAILED), set_aside(TWO, State.PARKED), drive_started(PLAN))

    assert [history.items[item.key].state for item in (ONE, TWO)] == [State.OPEN, State.PARKED]


def test_a_new_run_forgets_progress_and_cost_and_keeps_work_and_decisions():
    past = [RED, r.Spent("worker", 2.0), landed(TWO), CUT_SHORT, r.Decided(DECISION, **about(ONE))]

    here, elsewhere = after(*past, RUN), after(*past, ELSEWHERE)

    assert (here.items, here.cost_usd, here.red, here.drives, here.decisions) == ({}, 0, {}, [], [])
    assert (len(here.landings), list(here.aside), list(here.logged)) == (1, [ONE.key], [1])
    assert (elsewhere.landings, elsewhere.aside, list(elsewhere.logged)) == ([], {}, [1])


def test_a_new_run_takes_no_baseline_on_half_done_work():
    history = after(RED, started(ONE), r.ItemPaused("tree", **about(ONE)), RUN)

    assert (history.baseline, history.items[ONE.key].left_edits) == ({"make": False}, True)


def test_a_new_run_elsewhere_inherits_no_step_that_a_kill_cut_short():
    history = after(undo(TWO), r.Delivering(WORK, **about(ONE)), ELSEWHERE)

    assert (history.unapplied, history.delivering) == (None, None)


def read_without_each_line(brief_path, scratch):
    brief, folder = load_as_driven(brief_path)
    header, *lines = folder.journal.read_bytes().splitlines(keepends=True)
    assert len(lines) > 15
    for place in range(len(lines)):
        scratch.write_bytes(b"".join([header, *lines[:place], *lines[place + 1 :]]))
        history = fold(read_journal(scratch))
        status = status_of(brief.plan, history, running=False)
        assert as_markdown(derive(brief, folder, brief.plan, status, history)).startswith("# ")


def test_a_run_is_still_reported_with_any_one_line_of_its_journal_deleted(project, tmp_path):
    tools = "".join(f"- [ ] @tool `{command}`\n" for command in ("touch a", "touch green", "touch b; false"))
    here = project(f"{tools}- [ ] @human Sign\n", "- auto_commit: on", verify=["test -f green"])
    here.drive()
    assert here.leopold("answer", "4", "Signed").returncode == 0
    assert here.leopold("undo", "1").returncode == 0

    read_without_each_line(here.brief, tmp_path / "journal")


@pytest.mark.parametrize("name", ["undone", "parked", "killed_jobs"])
def test_a_run_of_version_1_is_still_reported_with_any_one_line_deleted(tmp_path, name):
    unpack(name, tmp_path / "project")

    read_without_each_line(tmp_path / "project/.leopold", tmp_path / "journal")
