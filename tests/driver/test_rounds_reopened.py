"""A @repeat item that the owner reopens."""

from dataclasses import replace

from driver.journal_rig import RUN, about, drive_started, landed, plan_of, started
from msgspec import structs

from leopold_driver.driver.journal import records as r
from leopold_driver.driver.journal.fold import fold
from leopold_driver.driver.journal.values import Check, Goal, Round
from leopold_driver.driver.plan.decisions import unjudged
from leopold_driver.driver.plan.rounds import why_rounds_stop
from leopold_driver.driver.states import State

PLAN = plan_of("[ ] Clear the list")
ITEM = replace(PLAN.items[0], repeat=1, checks=("t",))
MET = Goal("tree", (Check("t", True, "exit 0", ""),))
UNMET = Goal("tree", (Check("t", False, "exit 1", ""),))
DECISION = unjudged(1, ITEM, "owner", "Revision 1", "Shorter", "")
REVISED = r.ItemRevised(DECISION, "message", (ITEM.key,), "Revise: Shorter", **about(ITEM))


def kept(number, goal):
    record = structs.replace(landed(ITEM, f"round {number}"), round=Round(number, "", goal))
    if goal is UNMET:
        record = structs.replace(record, state=State.OPEN, boxes=())
    return [started(ITEM), record]


NIGHT = [RUN, drive_started(PLAN), *kept(1, MET)]


def progress_after(*records):
    return fold([*NIGHT, *records]).items[ITEM.key]


def test_rounds_that_met_the_goal_count_towards_no_later_limit():
    assert why_rounds_stop(ITEM, progress_after()) is None


def test_a_revision_binds_every_round_until_the_goal_is_met():
    part_way = progress_after(REVISED, *kept(2, UNMET))
    assert (part_way.revisions, part_way.what_went_before) == (("Shorter",), "Revise: Shorter")
    done = progress_after(REVISED, *kept(2, UNMET), *kept(3, MET))
    assert (done.revisions, done.what_went_before) == ((), "")


def test_a_revision_whose_rounds_are_dropped_is_said_to_be_unmade():
    dropped = r.RoundDropped(Round(2, "", why="refused"), **about(ITEM))
    why = why_rounds_stop(ITEM, progress_after(REVISED, started(ITEM), dropped))
    assert "your revision is not made" in why
