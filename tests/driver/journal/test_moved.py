import pytest
from driver.journal_rig import RUN, drive_started, landed, plan_of

from leopold_driver.driver.journal.fold import fold
from leopold_driver.driver.journal.moved import is_run_of

PLAN = plan_of("[ ] one", "[ ] two", "[ ] three", "[ ] four")


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["[x] one", "[ ] two", "[ ] three", "[ ] four"], True),
        (["[ ] new", "[x] one", "[ ] two", "[ ] three", "[ ] reworded"], True),
        (["[ ] two", "[ ] three", "[ ] four"], True),
        (["[ ] one", "[ ] two", "[ ] three", "[ ] four"], False),
        (["[x] one", "[ ] two", "[ ] other", "[ ] another"], False),
    ],
    ids=["moved", "edited", "tidied", "a fresh clone", "only half alike"],
)
def test_a_run_follows_a_plan_that_has_most_of_its_boxes_and_all_of_its_ticks(lines, expected):
    history = fold([RUN, drive_started(PLAN), landed(PLAN.items[0])])

    assert is_run_of(history, plan_of(*lines)) == expected


def test_a_run_that_saw_no_box_follows_no_plan():
    assert not is_run_of(fold([RUN]), PLAN)
