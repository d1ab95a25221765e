import pytest
from driver.copies.owner_rig import tools

from leopold_driver import LeopoldError
from leopold_driver.driver.journal.folder import StateFolder
from rig import states


def drive_with_an_edit(here, old, new):
    """The owner edits the plan while the first item is at work."""

    def edit(event):
        if event.kind == "attempt_started" and len(here.heard("attempt_started")) == 1:
            here.write(".leopold/PLAN.md", here.plan.replace(old, new))

    return here.drive(on_event=edit)


def test_the_owners_edits_during_a_run_survive_and_new_items_are_driven(project):
    zero, one, two = tools("touch zero"), tools("touch one"), "- [ ] @tool `touch two` (after: 1)\n"
    here = project(one + two)

    assert drive_with_an_edit(here, one, f"# Mine\n\n{zero}{one}").stop_reason == "finished"
    assert here.plan == f"# Mine\n\n{zero}{one}{two}".replace("[ ]", "[x]")


@pytest.mark.parametrize("ticked", ["[x] @tool false", "[x] @tool false # done"])
def test_a_box_that_the_driver_did_not_tick_is_reopened(project, ticked):
    here = project("- [ ] @tool true\n- [ ] @tool false\n")

    assert states(drive_with_an_edit(here, "[ ] @tool false", ticked)) == ["verified", "failed"]
    assert "- [ ] @tool false" in here.plan
    assert len(here.heard("boxes_reopened")) == 1


def test_inner_boxes_are_ticked_with_their_item_and_stay_so(project):
    here = project("- [ ] @tool true\n  - [ ] part\n- [ ] @tool true\n")

    assert here.drive().stop_reason == "finished"
    assert here.plan == "- [x] @tool true\n  - [x] part\n- [x] @tool true\n"


def test_a_box_that_the_owner_ticks_between_drives_counts(project):
    here = project("- [ ] @tool false\n")
    here.drive()
    here.write(".leopold/PLAN.md", "- [x] @tool false\n")

    result = here.drive()

    assert (result.stop_reason, states(result)) == ("finished", ["done"])


@pytest.mark.parametrize(
    ("guardrails", "reason", "expected"),
    [
        ("- max_failures: 2", "failures", ["failed", "verified", "failed", "failed", "open"]),
        ("- max_iterations: 2", "iterations", ["failed", "verified", "open", "open", "open"]),
    ],
)
def test_a_cap_stops_the_run(project, guardrails, reason, expected):
    here = project("".join(f"- [ ] @tool exit {code}\n" for code in (1, 0, 2, 3, 4)), guardrails)

    result = here.drive(in_place=True)

    assert (result.stop_reason, states(result)) == (reason, expected)


def test_a_listener_that_raises_does_not_stop_the_run(project):
    here = project("- [ ] @tool true")

    assert here.drive(on_event=lambda event: 1 / 0).stop_reason == "finished"
    assert all(str(event) and event.time > 0 for event in here.events)


def test_state_from_a_newer_release_is_refused_and_left_alone(project):
    here = project("- [ ] @tool false")
    here.drive()
    journal = StateFolder(here.brief / "PLAN.md").journal
    newer = journal.read_bytes().replace(b'"version": 2', b'"version": 99', 1)
    journal.write_bytes(newer)

    with pytest.raises(LeopoldError, match="newer Leopold"):
        here.drive()
    assert journal.read_bytes() == newer


def test_the_owners_own_commands_may_not_write_git_either(project):
    here = project("- [ ] @tool git tag mine\n", "- lock: hooks")

    assert "git is locked" in here.drive().items[0].why
    assert here.git("tag") == ""


def test_allow_git_has_the_driver_commit_as_it_goes_without_alarming_the_audit(project):
    here = project("- [ ] @tool touch a\n- [ ] @tool touch b\n", "- lock: hooks")
    here.write(".leopold/ALLOW_GIT", "")

    assert here.drive().stop_reason == "finished"
    assert here.git("log", "-2", "--format=", "--name-only").split() == ["b", "a"]
    assert here.heard("notice") == []
