import pytest
from driver.journal_rig import plan_of

from leopold_driver.driver.plan.edits import shuffled_twins, unearned_ticks, with_terms


def open_in(plan):
    return {box.key for box in plan.boxes if not box.ticked}


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["[x] old", "[x] one", "[ ] @human Sign"], ["one"]),
        (["[x] one", "[x] old", "[ ] @human Sign"], ["one"]),
        (["[x] old", "[x] one, reworded", "[ ] @human Sign"], ["one, reworded"]),
        (["[x] old", "[ ] one", "[x] @human Sign"], []),
        (["[x] old, reworded", "[ ] one", "[ ] @human Sign", "[x] a note"], []),
    ],
)
def test_which_ticks_were_not_earned(lines, expected):
    before = plan_of("[x] old", "[ ] one", "[ ] @human Sign")

    assert [box.text for box in unearned_ticks(before, plan_of(*lines), open_in(before))] == expected


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["[ ] flag", "[ ] docs"], "docs"),
        (["[ ] docs", "[x] docs", "[ ] flag", "[ ] docs"], "docs"),
        (["[ ] flag", "[ ] docs", "[ ] new"], "docs"),
        (["[x] docs", "[ ] flag"], None),
        (["[x] docs", "[ ] flag", "[ ] docs", "[ ] docs"], None),
        (["[ ] new", "[x] docs", "[ ] flag", "[ ] docs"], None),
    ],
    ids=["first gone", "one in front", "first gone, another added", "last gone", "one behind", "no twin"],
)
def test_twins_are_shuffled_once_a_key_would_name_another_box(lines, expected):
    before = plan_of("[x] docs", "[ ] flag", "[ ] docs")

    assert shuffled_twins(before, plan_of(*lines), open_in(before)) == expected


def test_an_item_keeps_its_first_checks_and_needs_and_gains_new_checks():
    first = plan_of("[ ] one", "[ ] (after: 1) two\n  @check old").items[1]
    now = plan_of("[ ] inserted", "[ ] one", "[ ] (after: 1) two\n  @check new").items[2]

    termed = with_terms(now, first, first)

    assert (termed.number, termed.checks, termed.after) == (3, ("new", "old"), first.after)
    assert with_terms(now, first, None).checks == ("new",)
