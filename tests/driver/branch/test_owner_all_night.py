"""Whatever the owner does in the checkout, neither it nor the branch loses or gains a byte."""

from driver.branch.branch_rig import BRANCH, GUARDRAILS, changed_by_each, on_branch, owners_side
from driver.copies.owner_rig import drive_while, files_of, notices, report_of, tools
from fork_rig import Forked
from git_rig import sh

from rig import LEOPOLD, states

TWO = tools("echo 1 > one", "cat one > two")
THREE = TWO + tools("cat two README.md > three")


def test_each_item_is_one_commit_and_the_owners_side_is_untouched(project):
    plan = tools("cat README.md > one; ! test -e draft", "touch junk; false", "cat local > two", "true")
    here = project(plan, f"{GUARDRAILS}- lock: hooks", {".gitignore": "local\n"}, verify=["test -f one"])
    sh(
        "echo a >> README.md; git stash -q; echo b >> README.md; git add .; echo c | tee draft local",
        here.root,
    )
    before = owners_side(here)

    result = here.drive()

    assert states(result) == ["verified", "failed", "verified", "verified"]
    assert owners_side(here) == before
    assert changed_by_each(here) == [["one"], ["two"]]
    assert (on_branch(here, "one"), on_branch(here, "two")) == ("A project.\n", "c\n")
    assert "not on night, and no item sees them: README.md, draft" in notices(here)
    last = here.git("log", "-1", "--format=%an <%ce>%n%(trailers)", BRANCH).splitlines()
    assert last[0] == "Test <test@example.invalid>"
    assert "Verified-by: test -f one" in last
    first, second = here.git("rev-list", "--reverse", f"main..{BRANCH}").split()
    status = here.status()
    assert status["branch"] == BRANCH
    assert [item["commit"] for item in status["items"]] == [first, None, second, None]
    opening = report_of(here).partition("\n## ")[0]
    assert f"merge {BRANCH}" in opening
    assert "leopold pr" in opening
    assert first[:7] in report_of(here)
    assert first[:7] in here.leopold("diff", "1").stdout
    assert "nothing to do" in here.leopold("commit").stdout.lower()


def test_the_owner_commits_stashes_rebases_and_takes_the_brief_away(project):
    here = project(THREE, f"{GUARDRAILS}- lock: hooks")
    base = here.git("rev-parse", "HEAD").strip()
    rebase = (
        "git switch -qc side HEAD~; echo side > README.md; git commit -qm Side README.md; ! git rebase main"
    )

    result = drive_while(
        here,
        ("attempt_started", 1, "echo mine | tee README.md one; git commit -qm Mine README.md; git stash -qu"),
        ("checked", 1, rebase),
        ("checked", 2, "git rebase --abort; git switch -q --orphan empty; echo mine > three"),
    )

    assert (states(result), result.stop_reason) == (["verified"] * 3, "finished")
    assert changed_by_each(here, base=base) == [["one"], ["two"], ["three"]]
    assert on_branch(here, "three") == "1\nA project.\n"
    assert files_of(here.root) == {"three": b"mine\n"}
    assert not here.has(".leopold/PLAN.md")
    assert here.git("show", "stash^3:one") == "mine\n"

    here.git("switch", "-qf", "main")
    assert states(here.drive()) == ["verified"] * 3
    assert here.plan.count("[x]") == 3
    assert len(changed_by_each(here, base=base)) == 3


def test_commits_that_the_owner_adds_to_the_branch_are_built_on(project):
    here = project(THREE, GUARDRAILS)
    theirs = f"""
    git worktree add -q ../other {BRANCH}; (cd ../other; echo mine > README.md; git commit -qam Mine)
    git worktree remove ../other
    """

    assert states(drive_while(here, ("checked", 2, theirs))) == ["verified"] * 3

    assert changed_by_each(here) == [["one"], ["README.md"], ["two"], ["three"]]
    assert on_branch(here, "three") == "1\nmine\n"


def test_a_branch_that_is_checked_out_stays_where_it_is_and_the_report_says_how_to_get_the_rest(project):
    here = project(THREE, GUARDRAILS)

    result = drive_while(here, ("checked", 2, f"git worktree add -q ../look {BRANCH}"))

    assert states(result) == ["verified"] * 3
    assert changed_by_each(here) == [["one"]]
    assert sh("git status --short", here.root.parent / "look") == ""
    command = f"git merge refs/leopold/{BRANCH}"
    assert command in report_of(here)
    sh(command, here.root.parent / "look")
    assert changed_by_each(here) == [["one"], ["two"], ["three"]]


def test_the_owners_commit_on_the_checked_out_branch_is_merged_with_those_that_wait(project):
    here = project(THREE, GUARDRAILS)

    result = drive_while(
        here,
        ("checked", 2, f"git worktree add -q ../look {BRANCH}"),
        ("checked", 3, "cd ../look; echo mine > README.md; git commit -qam Mine; git switch -q --detach"),
    )

    assert states(result) == ["verified"] * 3
    assert (on_branch(here, "README.md"), on_branch(here, "three")) == ("mine\n", "1\nA project.\n")
    assert here.git("for-each-ref", "refs/leopold") == ""


def test_a_branch_that_has_lost_finished_work_stops_the_drive_until_that_is_undone(project):
    here = project(TWO, GUARDRAILS)

    result = drive_while(here, ("checked", 2, f"git branch -f {BRANCH} main"))

    assert (result.stop_reason, changed_by_each(here)) == ("needs_owner", [])
    assert "no longer holds the work of item 1" in result.detail
    assert here.leopold("undo", "1").returncode == 0
    assert states(here.drive()) == ["verified"] * 2
    assert changed_by_each(here) == [["one"], ["two"]]

    sh(f"git switch -qC {BRANCH} main; git commit -qm Private --allow-empty", here.root)
    assert "holds none of the run's commits" in here.leopold("pr").stderr


def test_a_branch_that_is_deleted_stops_the_drive_with_the_way_back(project):
    here = project(TWO, GUARDRAILS)

    result = drive_while(here, ("checked", 2, f"git branch -qD {BRANCH}"))

    assert result.stop_reason == "needs_owner"
    sh(result.detail.split("`")[1], here.root)
    assert states(here.drive()) == ["verified"] * 2
    assert changed_by_each(here) == [["one"], ["two"]]


def test_two_briefs_run_at_once_on_two_branches(project):
    def meet(mine, theirs):
        wait = f"until test -e ../{theirs}; do sleep 0.05; done".replace("../", f"{here.root.parent}/")
        return tools(f"touch {mine} {here.outside(mine)}; {wait}")

    here = project("", GUARDRAILS)
    here.write(".leopold/PLAN.md", meet("left", "right"))
    here.write("second/PLAN.md", meet("right", "left"))
    here.write("second/GUARDRAILS.md", "- branch: other\n")

    with here.start() as first, Forked([LEOPOLD, "drive", "second"], cwd=here.root) as second:
        assert first.wait(60) == 0, first.stdout.read()
        assert second.wait(60) == 0, second.stdout.read()

    assert (changed_by_each(here), changed_by_each(here, "other")) == ([["left"]], [["right"]])
