from leopold_driver.driver.workspace.head import Head
from leopold_driver.driver.workspace.head_watch import has_left

MAIN = Head("main", "a")


def test_a_checkout_stays_while_it_has_the_same_branch_or_the_same_commits():
    assert not has_left(MAIN, "b", Head("main", "b"))
    assert not has_left(MAIN, "a", Head("feature", "a"))
    assert not has_left(MAIN, "b", Head("feature", "b"))
    assert not has_left(MAIN, "a", Head("", "a"))
    assert not has_left(Head("main", ""), "a", Head("main", "a"))


def test_it_has_left_for_another_branch_or_none_with_other_commits():
    assert has_left(MAIN, "a", Head("feature", "c"))
    assert has_left(MAIN, "a", Head("", "c"))
    assert has_left(MAIN, "a", Head("orphan", ""))
    assert has_left(Head("", "a"), "a", Head("", "c"))
