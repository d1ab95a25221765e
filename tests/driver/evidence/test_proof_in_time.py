"""Proof beside other work: a review, and other items."""

from driver.copies.owner_rig import tools

from leopold_driver.driver.evidence import proof
from rig import cast, states


def test_an_item_that_touches_no_test_does_not_wait_for_its_check_on_the_old_code(
    project, model, monkeypatch
):
    monkeypatch.setattr(proof, "GRACE_SECONDS", 0.1)
    here = project("- [ ] build\n  @check test -f build || sleep 600\n", "- review: off")
    model.script = cast()

    (item,) = here.drive().items

    assert (item.state, item.proof) == ("verified", None)
    assert "too slow" in here.heard("proved")[0].proof.why


def test_parallel_items_are_proved_and_checked_again_on_the_final_code(project):
    first = tools("touch a") + "  @check test -f a && test ! -f c\n"
    second = tools("touch b") + "  @check test -f b\n"
    here = project(first + second + "- [ ] (after: 1, 2) @tool touch c\n", "- jobs: 2")

    result = here.drive()

    assert [item.proof for item in result.items[:2]] == ["red_to_green"] * 2
    assert (states(result), result.stop_reason) == (["verified", "verified", "failed"], "needs_owner")
