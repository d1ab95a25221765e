"""Roundabout ways to an unearned tick, a lost edit or a surprise bill."""

import re
from pathlib import Path

import pytest
from driver.copies.owner_rig import drive_while, tools

from leopold_driver import UsageError
from leopold_driver.driver.journal.folder import StateFolder
from leopold_driver.testing import Hang
from rig import bash, cast, conversations, heard_by, report, states, verdict


def stopped_in(here, command):
    """A worker that runs the command, and is then stopped by the kill switch."""

    def part(request):
        yield bash(command)
        here.write(".leopold/STOP", "")
        yield Hang()

    return part


def test_half_done_work_does_not_verify_a_pending_item(project, model):
    here = project("- [ ] @tool touch a\n- [ ] cheat\n", "- max_attempts: 1", verify=["test -f green"])
    model.script = cast({"cheat": stopped_in(here, "touch green")})
    assert states(here.drive()) == ["pending", "open"]
    (here.brief / "STOP").unlink()

    model.script = cast({"cheat": [report()]}, reviewer=verdict(False))

    assert states(here.drive()) == ["pending", "failed"]


def test_a_new_run_does_not_excuse_what_half_done_work_broke(project, model):
    here = project("- [ ] wreck\n", "- max_attempts: 1", verify=["test -f README.md"])
    model.script = cast({"wreck": stopped_in(here, "rm README.md")})
    here.drive()
    (here.brief / "STOP").unlink()

    model.script = cast({"wreck": [report()] * 2})

    assert states(here.drive(new_run=True)) == ["failed"]


def test_a_checks_own_output_is_not_taken_for_work(project, model):
    here = project(
        "- [ ] idle\n      @check test -f stamp || ! touch stamp\n", "- review: off\n- max_attempts: 2"
    )
    model.script = cast({"idle": [report()] * 2}, reviewer=verdict(False, "nothing was done"))

    assert states(here.drive()) == ["failed"]
    assert conversations(model, "reviewer") == 2


def test_a_pending_item_that_the_owner_extends_is_worked_again(project, model):
    here = project("- [ ] one\n", "- review: off", verify=["test -f green"])
    model.script = cast({"one": [bash("touch one"), report(), report("blocked", "Not mine to mend.")]})
    first = here.drive()
    assert (first.stop_reason, states(first), here.plan) == ("needs_owner", ["pending"], "- [ ] one\n")
    assert here.has("one")
    here.write(".leopold/PLAN.md", "- [ ] one\n  - [ ] and a half\n")
    here.write("green", "")

    model.script = cast()

    assert states(here.drive()) == ["verified", "done"]
    assert "and a half" in heard_by(model, "worker")[-1].prompt


def test_removing_one_of_several_boxes_with_one_text_ticks_no_other(project):
    box = tools("touch tested")
    first, rest = f"# A\n{box.replace('[ ]', '[x]')}", f"# B\n{box}# C\n{box}      @check false\n"
    here = project(first + rest)
    here.write("../edited", rest)

    result = drive_while(here, ("attempt_started", 2, "cp ../edited .leopold/PLAN.md"))

    assert (result.stop_reason, here.plan) == ("needs_owner", rest)


def test_an_open_item_that_leaves_the_plan_is_reported(project):
    here = project(tools("touch one") + "- [ ] hard\n")
    here.write("../edited", tools("touch one"))

    drive_while(here, ("attempt_started", 1, "cp ../edited .leopold/PLAN.md"))

    assert [str(event).partition(" As it was")[0] for event in here.heard("notice")] == [
        "This open item was reworded or left the plan during the run: hard",
        "PLAN.md was changed during the drive.",
    ]


@pytest.mark.parametrize(
    ("script", "harmed"),
    [
        ("echo > .leopold/CHARTER.md", ["CHARTER.md"]),
        (": > .leopold/PLAN.md", ["PLAN.md"]),
        ("echo '- [x] other' > .leopold/PLAN.md", ["PLAN.md"]),
        ("rm -r .leopold", ["PLAN.md", "MISSION.md", "CHARTER.md", "GUARDRAILS.md"]),
    ],
)
def test_a_brief_that_a_script_harms_is_named_and_can_be_had_back(project, script, harmed):
    here = project("- [ ] @tool `sh tidy.sh; touch one`\n", "- lock: hooks")
    here.write("tidy.sh", f"cd '{here.root}'; {script}")
    before = {name: here.read(f".leopold/{name}") for name in harmed}

    shown = here.drive_by_command()

    copies = re.findall(r"(\w+\.md) was \w+ during the drive.*at the start: (.*)", shown.stdout)
    assert {name: Path(copy).read_text() for name, copy in copies} == before
    written = Path(re.search(r"The report: (.*)", shown.stdout)[1]).read_text().replace("\\", "")
    assert all(copy in written for _, copy in copies)


def test_a_file_that_a_script_adds_to_the_brief_is_named(project):
    here = project("- [ ] @tool `touch .leopold/ALLOW_GIT`\n", "- lock: hooks\n- in_place: on")

    here.drive()

    assert [str(event) for event in here.heard("notice")] == [
        "ALLOW_GIT was added to the brief during the drive. If that was not you, remove it."
    ]


def test_a_change_to_the_brief_in_a_killed_drive_is_told_by_the_next(project):
    here = project("- [ ] @tool `true`\n- [ ] @human Sign\n")
    here.drive()
    journal = StateFolder(here.brief / "PLAN.md").journal
    *kept, last = journal.read_text().splitlines(keepends=True)
    assert "drive_ended" in last
    journal.write_text("".join(kept))
    (here.brief / "CHARTER.md").write_text("")

    here.drive()
    here.drive()

    assert [str(event).partition(".md was ")[0] for event in here.heard("notice")] == ["CHARTER"]


def test_paths_set_aside_in_place_are_named_and_can_still_be_read_after_an_undo(project):
    here = project("- [ ] @tool `test -f go || ! echo mine > notes`\n", "- in_place: on")
    here.drive()

    assert "notes" in str(here.heard("notice")[0])
    assert here.leopold("undo", "1").returncode == 0
    assert "+mine" in here.leopold("diff", "1").stdout
    here.write("go", "")
    assert here.drive().stop_reason == "finished"
    assert not here.has("notes")


def test_a_resumed_run_keeps_its_workspace_and_its_budget(project, model, tmp_path):
    here, elsewhere = project("- [ ] one\n", "- review: off"), tmp_path / "elsewhere"
    elsewhere.mkdir()
    model.script = cast()
    assert here.drive(workspace=elsewhere, budget_usd=0.0001).stop_reason == "budget"
    model.requests.clear()

    assert (here.drive().stop_reason, model.requests) == ("budget", [])
    with pytest.raises(UsageError, match="unfinished run in"):
        here.drive(workspace=here.root)
    assert here.drive(budget_usd=5).stop_reason == "finished"
    assert ((elsewhere / "one").exists(), here.has("one")) == (True, False)


def test_a_tool_that_was_cut_short_leaves_its_mark_once(project):
    here = project("- [ ] @tool `echo once >> log`\n      @check test -f go || sleep 60\n")

    def stop(event):
        if event.kind == "checked":
            here.write(".leopold/STOP", "")

    assert here.drive(on_event=stop).stop_reason == "stopped"
    (here.brief / "STOP").unlink()
    here.write("go", "")

    assert here.drive().stop_reason == "finished"
    assert here.read("log") == "once\n"


def test_the_owner_is_told_once_of_a_file_that_no_snapshot_can_hold(project):
    here = project("- [ ] @tool true\n- [ ] @tool :\n")
    with (here.root / "huge.bin").open("wb") as file:
        file.truncate(101 << 20)

    here.drive()

    (notice,) = here.heard("notice")
    assert str(notice).endswith("unless `copy` names it: huge.bin")
