"""Nothing that the owner does is lost, becomes an item's work, earns a tick or counts as a breach."""

from driver.copies.owner_rig import drive_while, files_of, tools
from git_rig import sh

from rig import bash, cast, conversations, heard_by, report, states, verdict, wait_for

OTHER_BRANCH = """
git switch -qc other; echo other > README.md; echo other > only-there; git add -A; git commit -qm Other
git switch -q main
"""
DIVERGED = OTHER_BRANCH + "echo main > README.md; git commit -qam Main"


def test_the_owners_edits_outlive_an_item_that_fails_and_are_no_part_of_one_that_lands(project):
    plan = tools("echo theirs | tee a junk; false", "echo work > made")
    here = project(plan, "- lock: auto", {"a": "a\n", "b": "b\n"})

    result = drive_while(
        here,
        ("attempt_started", 1, "echo mine >> a; echo idea > new; git add new"),
        ("checked", 2, "echo mine >> b; echo private > notes"),
    )

    assert (states(result), result.stop_reason) == (["failed", "verified"], "needs_owner")
    mine = {"a": b"a\nmine\n", "b": b"b\nmine\n", "new": b"idea\n", "notes": b"private\n"}
    assert files_of(here.root) == mine | {"README.md": b"A project.\n", "made": b"work\n"}
    assert here.git("diff", "--cached", "--name-only") == "new\n"
    here.git("reset", "-q")
    committed = here.leopold("commit")
    assert committed.returncode == 0, committed.stderr
    changed = here.git("show", "--name-only", "--format=").split()
    assert [name for name in changed if not name.startswith(".leopold/")] == ["made"]


def test_the_owner_adds_commits_stashes_and_starts_a_branch_and_every_item_lands(project):
    here = project(tools("touch 1", "touch 2", "touch 3", "git log --format=%s > 4"), "- lock: hooks")

    result = drive_while(
        here,
        ("attempt_started", 1, "echo mine > staged; git add staged"),
        ("checked", 2, "git commit -qm Mine; git tag mine"),
        ("attempt_started", 3, "echo later >> staged; git stash -q -- staged"),
        ("checked", 3, "git switch -qc same-commits"),
    )

    assert (states(result), result.stop_reason) == (["verified"] * 4, "finished")
    assert here.read("4") == "Mine\nFirst\n"
    assert here.git("status", "--porcelain", "--", ":!.leopold").split()[1::2] == ["1", "2", "3", "4"]
    assert here.git("stash", "show", "--name-only") == "staged\n"
    assert here.git("branch", "--show-current") == "same-commits\n"


def test_a_stash_during_the_review_takes_only_the_owners_edits(project, model):
    here = project("- [ ] build\n", "- lock: auto", {"app": "old\n"}, verify=["test -f app"])
    here.write("README.md", "Private thoughts.\n")

    def reviewer(request):
        sh("git stash -qu", here.root)
        return verdict()

    model.script = cast({"build": [bash("echo new | tee app added"), report()]}, reviewer=reviewer)

    assert states(here.drive()) == ["verified"]
    assert files_of(here.root) == {"README.md": b"A project.\n", "app": b"new\n", "added": b"new\n"}
    assert here.git("stash", "show", "-u", "--name-only") == "README.md\n"
    assert "Private thoughts" not in heard_by(model, "reviewer")[0].text
    assert "[x] build" in here.plan


def test_the_owners_edit_earns_no_tick_and_one_that_breaks_the_merged_work_withholds_it(project):
    plan = "- [ ] @tool `touch 1`\n  @check test -f green\n- [ ] @tool `touch 2`\n  @check ! test -f red\n"
    here = project(plan, "- lock: hooks")

    result = drive_while(here, ("attempt_started", 1, "touch green"), ("checked", 2, "touch red"))

    assert states(result) == ["failed", "failed"]
    assert set(files_of(here.root)) == {"README.md", "green", "red"}


def test_the_worker_redoes_the_part_that_conflicts_with_the_owners_edit(project, model):
    here = project("- [ ] build\n", "- lock: hooks\n- review: off\n- max_attempts: 1")
    first, again = "echo theirs > README.md; echo kept > other", "echo theirs >> README.md"
    model.script = cast({"build": [bash(first), report(), bash(again), report()]})

    result = drive_while(here, ("reported", 1, "echo mine > README.md"))

    assert states(result) == ["unverified"]
    assert files_of(here.root) == {"README.md": b"mine\ntheirs\n", "other": b"kept\n"}
    assert "README.md" in heard_by(model, "worker")[2].latest


def test_an_item_that_fails_after_a_switch_writes_nothing_over_the_other_branch(project):
    here = project(tools("echo theirs > README.md; false", "touch next"), "- lock: auto")
    sh(OTHER_BRANCH, here.root)

    result = drive_while(here, ("attempt_started", 1, "git switch -q other"))

    assert (states(result), result.stop_reason) == (["failed", "open"], "needs_owner")
    assert files_of(here.root) == {"README.md": b"other\n", "only-there": b"other\n"}


def test_work_waits_while_the_checkout_is_on_another_branch_then_lands_with_no_new_worker(project, model):
    here = project("- [ ] build\n", "- lock: hooks\n- review: off", verify=["test -f README.md"])
    sh(OTHER_BRANCH, here.root)

    def worker(request):
        yield bash("echo work > made")
        here.git("switch", "-q", "other")
        yield report()

    model.script = cast({"build": worker})

    stopped = here.drive_by_command()

    assert stopped.returncode == 3, stopped.stdout + stopped.stderr
    assert "Go back to main" in " ".join((stopped.stdout + stopped.stderr).split())
    asked = len(heard_by(model, "worker"))
    assert here.drive().stop_reason == "needs_owner"
    assert not here.has("made")
    assert "[x]" not in here.plan

    here.git("switch", "-q", "main")

    assert states(here.drive()) == ["verified"]
    assert files_of(here.root) == {"README.md": b"A project.\n", "made": b"work\n"}
    assert len(heard_by(model, "worker")) == asked


def test_nothing_lands_in_the_middle_of_a_rebase(project):
    here = project(tools("echo work > made"))
    sh(DIVERGED, here.root)

    result = drive_while(here, ("checked", 1, "git rebase other || true"))

    assert (states(result), result.stop_reason) == (["open"], "needs_owner")
    assert "rebase" in result.detail
    assert "<<<<<<<" in here.read("README.md")
    assert here.drive().stop_reason == "needs_owner"
    assert not here.has("made")

    here.git("rebase", "--abort")

    assert states(here.drive()) == ["verified"]
    assert files_of(here.root) == {"README.md": b"main\n", "made": b"work\n"}


def test_work_reviewed_in_mid_merge_lands_on_the_finished_merge_with_no_new_worker(project, model):
    here = project("- [ ] build\n", verify=["test -f README.md"])
    sh(DIVERGED, here.root)
    model.script = cast()

    result = drive_while(here, ("reviewed", 1, "git merge other || true"))

    assert (result.stop_reason, here.has("build")) == ("needs_owner", False)
    assert "merge" in result.detail
    asked = len(heard_by(model, "worker"))
    sh("echo both > README.md; git commit -qam Merged", here.root)

    assert states(here.drive()) == ["verified"]
    assert files_of(here.root) == {"README.md": b"both\n", "only-there": b"other\n", "build": b"made\n"}
    assert (len(heard_by(model, "worker")), conversations(model, "worker")) == (asked, 1)


def test_after_a_kill_neither_undo_nor_a_restart_removes_the_owners_files(project, tmp_path):
    begun, go = tmp_path / "begun", tmp_path / "go"
    slow = f"echo half >> half; touch {begun}; until test -f {go}; do sleep 0.05; done"
    here = project(tools("echo one > one", slow), "- lock: hooks")
    with here.start() as drive:
        wait_for(begun.exists)
        here.write("before the kill", "mine\n")
        drive.kill()
    go.touch()
    here.write("after the kill", "mine\n")
    mine = {"README.md": b"A project.\n", "before the kill": b"mine\n", "after the kill": b"mine\n"}

    assert here.leopold("undo", "1").returncode == 0
    assert files_of(here.root) == mine

    assert states(here.drive()) == ["verified", "verified"]
    assert files_of(here.root) == mine | {"one": b"one\n", "half": b"half\n"}
