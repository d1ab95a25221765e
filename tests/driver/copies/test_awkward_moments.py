"""The owner, a check or a stop acts at the worst moment of a landing."""

import anyio
import pytest
from driver.copies.owner_rig import TOO_BIG, drive_while, notices, report_of, tools
from git_rig import sh

from leopold_driver import Brief, drive
from rig import bash, cast, report, states

APP = {"src/app.py": "OK = 1\n"}
OTHER_BRANCH = "git switch -qc other; echo o > o; git add -A; git commit -qm o; git switch -q main"


@pytest.fixture
def blind(tmp_path):
    """A command that reads the checkout wherever it runs."""
    script = tmp_path / "blind.sh"
    script.write_text(f"grep -q OK '{tmp_path}/my project/src/app.py'\n")
    return f"sh {script}"


def drive_with_a_move_in_the_checkouts_check(here, script):
    def listen(event):
        if event.kind == "checked" and len(here.heard("delivering")) == 1:
            sh(script, here.root)

    return here.drive(on_event=listen)


def test_work_that_is_stashed_during_the_checkouts_check_is_delivered_again(project, blind):
    here = project(tools("echo MORE=1 >> src/app.py"), "- lock: hooks", APP, verify=[blind])

    assert states(drive_with_a_move_in_the_checkouts_check(here, "git stash -q")) == ["verified"]
    assert here.read("src/app.py") == "OK = 1\nMORE=1\n"


def test_only_a_blind_command_runs_in_the_checkout(project, blind):
    sighted = "echo test > dev.db; grep -q '^[A-Z]' src/app.py"
    files = APP | {".gitignore": "dev.db\n"}
    here = project(tools("echo BAD > src/app.py"), "- lock: hooks", files, verify=[blind, sighted])
    here.write("dev.db", "precious\n")

    assert states(here.drive()) == ["failed"]
    assert (here.read("dev.db"), here.read("src/app.py")) == ("precious\n", "OK = 1\n")


def test_failed_work_that_cannot_be_taken_back_is_named(project, blind):
    here = project(tools("echo BAD > src/app.py"), "- lock: hooks", APP, verify=[blind])

    assert states(drive_with_a_move_in_the_checkouts_check(here, "echo mine >> src/app.py")) == ["failed"]
    assert "Its own edits to src/app.py are still there" in notices(here)


def test_an_edit_to_a_setups_file_lands_or_is_flagged(project):
    setup = "## Setup commands\n- `echo PORT=1 >> .env; echo old > deps.lock`"
    here = project(tools("echo FLAG=1 >> .env; echo new >> deps.lock"), setup, {".gitignore": ".env\n"})
    here.write(".env", "A=1\n")

    here.drive()

    assert (here.read("deps.lock"), here.read(".env")) == ("old\nnew\n", "A=1\n")
    assert "`.env` changed in the copy alone" in report_of(here)


def test_an_item_that_conflicts_again_and_again_is_parked(project):
    here = project(tools("echo item > README.md"))
    moves = [("attempt_started", 1, f"echo owner {number} > README.md") for number in range(3)]

    assert states(drive_while(here, *moves)) == ["parked"]


def test_nothing_is_written_to_the_brief_of_another_branch(project):
    here = project(tools("echo one > one", "echo two > two"), "- auto_commit: on")
    sh(OTHER_BRANCH, here.root)

    result = drive_while(here, ("attempt_started", 2, "git commit -qam plan; git switch -q other"))

    assert (result.stop_reason, here.git("status", "--short")) == ("needs_owner", "")
    here.git("switch", "-q", "main")
    assert here.drive().stop_reason == "finished"


def test_an_absolute_symlink_into_the_checkout_leads_into_the_copy(project):
    plan = tools("echo junk > current/notes; false", "echo new > data/notes")
    here = project(plan + "  @check grep -q new current/notes\n", "- lock: hooks", {"data/notes": "mine\n"})
    (here.root / "current").symlink_to(here.root / "data")
    seen = []

    result = here.drive(
        on_event=lambda event: event.kind == "item_set_aside" and seen.append(here.read("data/notes"))
    )

    assert (states(result), seen) == (["failed", "verified"], ["mine\n"])
    assert (here.root / "current").readlink() == here.root / "data"


def test_a_claim_does_not_outlive_the_install_that_was_lost_with_its_copy(project, model):
    here = project("- [ ] build\n", "- lock: hooks\n- review: off", {".gitignore": "node_modules\n"})
    sh(OTHER_BRANCH, here.root)
    model.script = cast({"build": [bash("touch made; mkdir node_modules; touch node_modules/x"), report()]})
    drive_while(here, ("reported", 1, "git switch -q other"))
    here.git("switch", "-q", "main")

    assert states(here.drive()) == ["unverified"]
    assert here.has("node_modules/x")


def test_a_stop_just_after_the_tick_still_hands_a_large_file_over(project):
    here = project(tools(f"truncate -s {TOO_BIG} model.bin"), "", {".gitignore": "*.bin\n"})

    async def stop_at_the_tick():
        with anyio.CancelScope() as scope:
            await drive(
                Brief.load(here.brief), on_event=lambda event: event.kind == "item_landed" and scope.cancel()
            )

    anyio.run(stop_at_the_tick)

    assert ("[x]" in here.plan, here.has("model.bin")) == (True, True)


def test_a_formatter_among_the_checks_does_not_hide_ignored_source(project, model):
    formatter = "test ! -d lib || echo 'a = 1' > lib/hidden.py"
    here = project("- [ ] build\n", "- max_attempts: 1", {".gitignore": "lib/\n"}, verify=[formatter])
    model.script = cast({"build": [bash("mkdir lib; echo a=1 > lib/hidden.py; touch made"), report()]})

    result = here.drive()

    assert states(result) == ["failed"]
    assert "lib/hidden.py" in result.items[0].why
