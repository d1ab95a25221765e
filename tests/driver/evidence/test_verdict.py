from hypothesis import given
from hypothesis import strategies as st

from leopold_driver.driver.evidence.verdict import earned_by, excused_commands, needs_review
from leopold_driver.driver.journal.values import Check, Flag
from leopold_driver.driver.states import State

COMMANDS = st.sampled_from(["lint", "test", "build"])


def results(**passed):
    return [Check(command, ok, f"exit {int(not ok)}") for command, ok in passed.items()]


def test_no_check_earns_a_tick_that_says_so():
    earned = earned_by("tree", [], ())

    assert (earned.state, earned.why) == (State.UNVERIFIED, "the brief has no check for it")


def test_a_command_that_was_red_before_leaves_the_item_pending_and_any_other_fails_it():
    earned = earned_by("tree", results(lint=True, test=False), {"test"})

    assert (earned.state, earned.green, earned.tree) == (State.PENDING, ("lint",), "tree")
    assert earned.why == "`test` failed (exit 1), as it has since before the run"
    assert earned_by("tree", results(lint=False, test=False), {"test"}) is None


def test_an_items_own_check_and_one_that_it_has_had_pass_are_never_excused():
    assert excused_commands({"own", "other"}, ["own"]) == {"other"}


@given(st.lists(st.builds(Check, COMMANDS, st.booleans(), st.just("")), min_size=1), st.sets(COMMANDS))
def test_whatever_is_excused_an_item_is_verified_exactly_when_every_check_passed(checks, excused):
    earned = earned_by("tree", checks, excused)

    assert (earned is not None and earned.state is State.VERIFIED) == all(check.passed for check in checks)


def test_a_review_is_skipped_only_if_nothing_speaks_for_one():
    plain = {"always": False, "flags": [], "changed_files": True, "in_doubt": False}
    reasons = {"always": True, "flags": [Flag("conftest.py", "")], "changed_files": False, "in_doubt": True}

    assert not needs_review(**plain)
    assert [name for name, value in reasons.items() if not needs_review(**plain | {name: value})] == []
