"""The plan stays in the checkout, where the owner and their git can change it during a run."""

import shutil

from driver.copies.owner_rig import drive_while, files_of, tools
from git_rig import sh

from rig import Project, states

TWO = tools("echo 1 >> log", "echo 2 >> log")


def test_an_older_plan_put_back_during_the_run_has_no_item_done_again(project):
    here = project(TWO)

    result = drive_while(here, ("attempt_started", 2, "git checkout -- .leopold/PLAN.md"))

    assert (states(result), here.read("log")) == (["verified"] * 2, "1\n2\n")
    assert here.plan.count("[x]") == 2


def test_an_older_plan_put_back_between_drives_has_no_item_done_again(project):
    here = project(tools("echo 1 >> log") + "- [ ] @human Sign\n")
    here.drive()
    here.git("checkout", "--", ".leopold/PLAN.md")

    assert states(here.drive())[0] == "verified"
    assert (here.read("log"), here.plan.count("[x]")) == ("1\n", 1)


def test_a_plan_that_is_reset_after_its_run_has_finished_is_done_again(project):
    here = project(tools("echo 1 >> log"))
    here.drive()
    here.git("checkout", "--", ".leopold/PLAN.md")

    assert (states(here.drive()), here.read("log")) == (["verified"], "1\n1\n")


def test_a_brief_that_a_stash_takes_away_gets_its_ticks_when_it_is_back(project):
    here = project(TWO + tools("echo 3 >> log") + "- [ ] @human Sign\n")
    sh("git rm -rq --cached .leopold; git commit -qm 'No brief'", here.root)

    drive_while(here, ("attempt_started", 2, "git stash -qu -- .leopold"))
    here.git("stash", "pop", "-q")

    assert states(here.drive()) == ["verified"] * 3 + ["parked"]
    assert (here.read("log"), here.plan.count("[x]")) == ("1\n2\n3\n", 3)


def test_a_finished_run_whose_brief_was_away_is_not_done_again(project):
    here = project(TWO)
    sh("git rm -rq --cached .leopold; git commit -qm 'No brief'", here.root)

    drive_while(here, ("attempt_started", 2, "git stash -qu -- .leopold"))
    here.git("stash", "pop", "-q")
    here.drive()

    assert (here.read("log"), here.plan.count("[x]")) == ("1\n2\n", 2)


def test_an_items_checks_are_those_it_starts_with_and_those_it_had_when_the_drive_began(project):
    here = project(tools("touch 1", "touch 2", "touch 3") + "  @check test -f wanted\n")
    edited = tools("touch 1", "touch 2") + "  @check test -f added\n" + tools("touch 3")
    here.write("../edited", edited)

    result = drive_while(here, ("attempt_started", 1, "cp ../edited .leopold/PLAN.md"))

    assert states(result) == ["verified", "failed", "failed"]
    assert "test -f added" in result.items[1].why
    assert "test -f wanted" in result.items[2].why


def test_items_added_during_a_run_are_all_done(project):
    here = project(tools("touch 0"), "- max_attempts: 1")
    here.write("../more", tools("touch 1", "touch 2", "touch 3"))

    result = drive_while(here, ("attempt_started", 1, "cat ../more >> .leopold/PLAN.md"))

    assert (states(result), result.stop_reason) == (["verified"] * 4, "finished")


def test_a_box_that_the_drive_reopens_at_its_start_is_attempted(project, tmp_path):
    once = tmp_path / "once"
    here = project(tools(f"touch made; test -f {once} || sleep 5"), "- max_attempts: 1\n- lock: hooks")
    with here.start() as drive:
        next(line for line in drive.stdout if "touch made" in line)
        drive.kill()
    once.touch()
    here.write(".leopold/PLAN.md", here.plan.replace("[ ]", "[x]"))

    result = here.drive()

    assert (states(result), result.stop_reason, here.has("made")) == (["verified"], "finished", True)


def test_a_moved_project_keeps_its_run_and_a_duplicate_does_not_take_it(project, tmp_path):
    here = project(tools("echo 1 > one", "echo 2 >> log", "test -f go"))
    assert states(here.drive()) == ["verified", "verified", "failed"]
    shutil.copytree(here.root, tmp_path / "duplicate")
    assert states(_found_at(tmp_path / "duplicate").status()) == ["done", "done", "open"]
    (tmp_path / "elsewhere").mkdir()

    there = _found_at(here.root.rename(tmp_path / "elsewhere/renamed"))

    assert there.leopold("undo", "1").returncode == 0
    assert not there.has("one")
    there.write("go", "")
    assert states(there.drive()) == ["verified"] * 3
    assert files_of(there.root) == {"README.md": b"A project.\n", "one": b"1\n", "log": b"2\n", "go": b""}
    assert not here.root.exists()


def _found_at(root):
    found = Project.__new__(Project)
    found.root, found.brief, found.events = root, root / ".leopold", []
    return found
