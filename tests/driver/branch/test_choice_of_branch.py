"""Which branch a run lands on, and the repositories that can have one."""

import pytest
from driver.branch.branch_rig import BRANCH, GUARDRAILS, changed_by_each, on_branch
from driver.copies.owner_rig import tools
from git_rig import needs_lfs, sh

from leopold_driver import Brief, UsageError
from rig import states


@pytest.mark.parametrize("theirs", [BRANCH, "Night", f"{BRANCH}/part"])
def test_a_branch_that_the_run_did_not_make_is_refused(project, theirs):
    here = project(tools("touch one"), GUARDRAILS)
    here.git("branch", theirs)
    refs = here.git("show-ref")

    with pytest.raises(UsageError, match="exists already"):
        here.drive()

    assert here.git("show-ref") == refs


def test_a_name_of_leopolds_own_choosing_steps_aside_and_has_no_upstream(project):
    here = project(tools("touch one"), "- branch: on")
    here.git("config", "branch.autoSetupMerge", "always")
    wanted = Brief.load(here.brief).branch_name
    here.git("branch", "--no-track", wanted)

    result = here.drive()

    assert result.branch == f"{wanted}-2"
    assert (changed_by_each(here, wanted), changed_by_each(here, result.branch)) == ([], [["one"]])
    assert here.git("for-each-ref", "--format=%(upstream)").split() == []


def test_an_item_added_to_the_plan_builds_on_the_branch_until_that_is_merged(project):
    here = project(tools("echo 1 > one"), "- branch: on")
    first = here.drive().branch
    here.write(".leopold/PLAN.md", here.plan + tools("cat one > two"))
    assert here.drive().branch == first
    assert changed_by_each(here, first) == [["one"], ["two"]]

    sh(f"git merge -q --squash {first}; git commit -qm Squashed", here.root)
    here.write(".leopold/PLAN.md", here.plan + tools("cat two > three"))
    assert changed_by_each(here, here.drive().branch) == [["three"]]


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("true", "needs git"),
        ("git init -q", "no commit yet"),
        (
            "git init -q; git add .; git commit -qm A; rm ~/.gitconfig; git config user.useConfigOnly yes",
            "No commit could be made",
        ),
    ],
)
def test_where_no_commit_can_be_made_the_drive_says_why_before_it_starts(project, script, cause):
    here = project(tools("touch one"), f"{GUARDRAILS}- workspace: ..", git=False)
    sh(script, here.root)

    with pytest.raises(UsageError, match=f"{cause}.*--branch off"):
        here.drive()

    assert not here.heard("attempt_started")


def test_a_subfolder_commits_under_its_own_path(project):
    plan = tools("cat ../README.md mine > made")
    here = project(plan, f"{GUARDRAILS}- workspace: ../part", {"part/mine": "mine\n"})
    here.write("README.md", "Uncommitted.\n")

    assert states(here.drive()) == ["verified"]

    assert changed_by_each(here) == [["part/made"]]
    assert on_branch(here, "part/made") == "A project.\nmine\n"


def test_a_submodule_arrives_as_committed_and_takes_no_work(project):
    here = project(tools("cat library/file > seen", "echo new > library/file"), GUARDRAILS)
    script = """
    git init -q ../library; (cd ../library; echo old > file; git add .; git commit -qm First)
    git -c protocol.file.allow=always submodule -q add ../library; git commit -qm Library
    echo mine > library/file
    """
    sh(script, here.root)

    assert states(here.drive()) == ["verified", "failed"]

    assert changed_by_each(here) == [["seen"]]
    assert (on_branch(here, "seen"), here.read("library/file")) == ("old\n", "mine\n")


@needs_lfs
def test_lfs_files_arrive_whole_and_are_committed_as_pointers(project):
    here = project(tools("cat a.bin a.bin > b.bin"), GUARDRAILS)
    sh(
        "git lfs install --local; git lfs track '*.bin'; echo old > a.bin; git add .; git commit -qm A",
        here.root,
    )
    here.write("a.bin", "mine\n")

    assert states(here.drive()) == ["verified"]

    assert on_branch(here, "b.bin").startswith("version https://git-lfs")
    sh(f"git worktree add -q ../look {BRANCH}", here.root)
    assert here.read("../look/b.bin") == "old\nold\n"
