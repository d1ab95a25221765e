import pytest
from git_rig import REFTABLE, sh

from leopold_driver.driver.workspace.head import Head, read_head, unfinished_operation

both_formats = pytest.mark.parametrize("options", ["", REFTABLE])
DIVERGED = """
commit() { echo $1 > file; git add .; git commit -qm $1; git tag $1; }
commit base; commit theirs; commit more; git worktree add -q -b side ../linked base; cd ../linked; commit ours
"""


def test_a_folder_with_no_git_has_no_head_and_is_at_rest(tmp_path):
    assert (read_head(tmp_path), unfinished_operation(tmp_path)) == (Head("", ""), None)


@both_formats
def test_head_is_read_before_the_first_commit_on_a_branch_and_detached(tmp_path, options):
    sh(f"git init -q {options} -b my/work; touch HEAD", tmp_path)
    assert (read_head(tmp_path), unfinished_operation(tmp_path)) == (Head("my/work", ""), None)

    commit = sh("git commit -q --allow-empty -m one; git tag my/work; git rev-parse HEAD", tmp_path).strip()
    assert read_head(tmp_path) == Head("my/work", commit)

    sh("git switch -q --detach", tmp_path)
    assert read_head(tmp_path) == Head("", commit)


@both_formats
def test_each_unfinished_operation_is_named_in_its_own_worktree_alone(tmp_path, options):
    sh(f"git init -q {options} main; cd main; {DIVERGED}", tmp_path)
    operations = [
        ("merge", "git merge main", "git merge --abort"),
        ("rebase", "git rebase main", "git rebase --abort"),
        ("rebase", "git rebase --apply main", "git rebase --abort"),
        ("`git am`", "git format-patch -1 --stdout theirs | git am", "git am --abort"),
        ("cherry-pick", "git cherry-pick theirs; git add .", "git cherry-pick --abort"),
        ("revert", "git revert theirs; git add .", "git revert --abort"),
        ("cherry-pick", "git cherry-pick theirs more; git commit -am x", "git cherry-pick --quit"),
        ("bisect", "git bisect start", "git bisect reset"),
        ("conflict resolution", "git merge --squash main", "git reset --hard"),
    ]
    for expected, start, end in operations:
        sh(f"set +e; {start}; true", tmp_path / "linked")
        assert unfinished_operation(tmp_path / "linked") == expected, start
        assert unfinished_operation(tmp_path / "main") is None, start

        sh(end, tmp_path / "linked")
        assert unfinished_operation(tmp_path / "linked") is None, end
