import pytest
from driver.journal_rig import RUN, drive_ended, drive_started, landed, plan_of, set_aside, started
from hypothesis import given, settings
from hypothesis import strategies as st

from leopold_driver.driver.journal.fold import fold
from leopold_driver.driver.plan.schedule import is_last, item_states, next_item, waits_for
from leopold_driver.driver.states import State, StopReason

PLAN = plan_of("[ ] one", "[ ] (after: 1) two", "[ ] three")
ONE, TWO, THREE = PLAN.items


def after(*records, plan=PLAN):
    return fold([RUN, drive_started(plan), *records])


def states(plan, history):
    return list(item_states(plan, history).values())


def test_an_older_plan_without_its_ticks_redoes_nothing():
    history = after(landed(ONE), drive_ended())

    assert states(PLAN, history) == ["verified", "open", "open"]
    assert next_item(PLAN, item_states(PLAN, history), ()) == TWO


def test_an_older_plan_redoes_nothing_though_it_also_lacks_a_tick_from_before_the_run():
    driven = plan_of("[x] by hand", "[ ] one", "[ ] two")
    history = after(landed(driven.items[1]), drive_ended(), plan=driven)

    assert states(plan_of("[ ] by hand", "[ ] one", "[ ] two"), history)[1] == "verified"


def test_a_new_plan_does_an_item_of_the_same_text_again():
    new = plan_of("[ ] something else", "[ ] one")
    past = [landed(ONE), drive_ended()]

    assert states(new, after(*past)) == ["open", "open"]
    assert states(new, after(*past, drive_started(new))) == ["open", "open"]


def test_a_finished_plan_that_is_unticked_is_done_again():
    history = after(*map(landed, PLAN.items), drive_ended(StopReason.FINISHED))

    assert states(PLAN, history) == ["open", "waiting", "open"]


def test_an_open_box_does_not_inherit_the_tick_of_a_twin_that_was_tidied_away():
    driven = plan_of("[ ] Update the docs", "[ ] Add a flag", "[ ] Update the docs")
    history = after(landed(driven.items[0]), drive_ended(), plan=driven)

    assert states(plan_of("[ ] Add a flag", "[ ] Update the docs"), history) == ["open", "open"]


def test_a_box_that_is_unticked_and_given_a_new_check_is_not_called_verified():
    stricter = plan_of("[ ] one\n  @check make strict", "[ ] three")

    assert states(stricter, after(landed(ONE), drive_ended()))[0] == "open"


def test_a_tick_that_the_driver_did_not_make_counts_only_once_a_drive_has_ended():
    driven, ticked = plan_of("[ ] one", "[ ] @human Sign"), plan_of("[x] one", "[x] @human Sign")

    assert states(ticked, after(plan=driven)) == ["open", "done"]
    assert states(ticked, after(drive_ended(), plan=driven)) == ["done", "done"]


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        (started(ONE), ["running", "waiting"]),
        (set_aside(ONE, State.FAILED), ["failed", "waiting"]),
        (set_aside(ONE, State.PARKED), ["parked", "waiting"]),
        (landed(ONE, state=State.PENDING), ["pending", "open"]),
    ],
)
def test_an_item_waits_until_the_work_that_it_needs_has_landed(record, expected):
    assert states(PLAN, after(record))[:2] == expected


@pytest.mark.parametrize("record", [set_aside(ONE, State.PARKED), landed(ONE, state=State.PENDING)])
def test_new_wording_below_an_item_reopens_it(record):
    assert states(plan_of("[ ] one\n  - Use the old parser."), after(record)) == ["open"]


def test_a_need_that_a_worker_found_holds_until_that_item_leaves_the_plan():
    history = after(set_aside(THREE, State.WAITING, needs=(TWO.key,)))

    assert states(PLAN, history) == ["open", "waiting", "waiting"]
    assert waits_for([THREE.key], ONE.key, PLAN, history)
    assert not waits_for([ONE.key], THREE.key, PLAN, history)
    assert states(plan_of("[ ] one", "[ ] three"), history) == ["open", "open"]


def test_an_item_is_last_if_no_other_worker_is_sure_to_follow():
    plan = plan_of("[ ] one", "[ ] two", "[ ] (after: 2) three", "[ ] @human Sign", "[ ] @tool true")
    one, two, *_ = plan.items

    def last(item, *records):
        return is_last(item, plan, item_states(plan, after(started(one), *records, plan=plan)))

    assert not last(one)
    assert not last(one, started(two))
    assert last(one, set_aside(two, State.PARKED))
    assert last(plan.items[2], landed(two), started(plan.items[2]))


@settings(max_examples=40)
@given(st.data())
def test_each_item_is_started_once_and_only_after_those_that_it_needs(data):
    order = data.draw(st.permutations(range(1, 7)))
    lines = {}
    for place, number in enumerate(order):
        needs = [str(other) for other in order[:place] if data.draw(st.booleans())]
        lines[number] = f"[ ] (after: {', '.join(needs)}) item {number}" if needs else f"[ ] item {number}"
    plan = plan_of(*(lines[number] for number in sorted(lines)))
    done = []

    for _ in plan.items:
        item = next_item(plan, item_states(plan, after(*map(landed, done), plan=plan)), ())
        assert item not in done
        assert set(item.after) <= {other.key for other in done}
        done.append(item)
