"""In every kind of checkout, failed work stays out, finished work lands, and git is untouched."""

import shutil

import pytest
from driver.copies.owner_rig import both_locks, files_of, tools
from git_rig import contents, needs_kernel, needs_lfs, sh

from rig import Project, states

needs_crypt = pytest.mark.skipif(not shutil.which("git-crypt"), reason="git-crypt is not installed")
COMMIT = "git add -A; git commit -qm First"
DIFFERS = "git diff | grep -q '^+new'"
ENCRYPTED = "file filter=git-crypt diff=git-crypt"
LIBRARY = f"git init -q ../library; (cd ../library; echo old > file; {COMMIT})"


def kind(name, script, check, *, workspace=".", file="file", locks=("auto", "hooks"), marks=()):
    """`script` runs in a folder that holds `file`. `check` must pass once an item has edited that.

    The locks differ in what is mounted where, so a kind whose folders lie as usual needs only one.
    """
    needs = {"auto": [needs_kernel], "hooks": []}
    return [
        pytest.param(lock, script, check, workspace, file, id=f"{name}-{lock}", marks=[*marks, *needs[lock]])
        for lock in locks
    ]


KINDS = [
    *kind("no git", "", "! git rev-parse", locks=["hooks"]),
    *kind("no commit", "git init -q; git add file", DIFFERS, locks=["hooks"]),
    *kind(
        "subfolder",
        f"git init -q; mkdir part; echo old > part/file; {COMMIT}; echo uncommitted > file",
        f"grep -q uncommitted ../file && {DIFFERS}",
        workspace="part",
    ),
    *kind(
        "linked worktree",
        f"git init -q; {COMMIT}; git worktree add -q ../linked",
        f"git branch --show-current | grep -qx linked && {DIFFERS}",
        workspace="../linked",
    ),
    *kind(
        "submodule",
        f"{LIBRARY}; git init -q; git -c protocol.file.allow=always submodule -q add ../library; {COMMIT}",
        f"git submodule status | grep -q '^ ' && cd library && {DIFFERS}",
        file="library/file",
    ),
    *kind(
        "sparse",
        f"git init -q; mkdir far; touch far/away; {COMMIT}; git sparse-checkout set near",
        f"! test -e far && ! git status --short | grep far && {DIFFERS}",
        locks=["hooks"],
    ),
    *kind(
        "lfs",
        f"git init -q; git lfs install --local; git lfs track file; {COMMIT}",
        "git diff | grep -q '^+oid'",
        locks=["auto"],
        marks=[needs_lfs],
    ),
    *kind(
        "git-crypt",
        f"git init -q; git-crypt init; echo {ENCRYPTED} > .gitattributes; {COMMIT}",
        "git cat-file --filters HEAD:file | grep -qx old && git diff --stat | grep -q file",
        locks=["auto"],
        marks=[needs_crypt],
    ),
]


@pytest.mark.parametrize(("lock", "script", "check", "workspace", "file"), KINDS)
def test_an_item_fails_and_another_lands(tmp_path, lock, script, check, workspace, file):
    root = tmp_path / "my project"
    root.mkdir()
    sh(f"echo old > file\n{script}", root)
    plan = tools(f"echo junk | tee {file} junk; false", f"echo new >> {file}") + f"  @check {check}\n"
    here = Project(
        (root / workspace).resolve(), plan, f"- lock: {lock}\n- workspace: ..\n- proof: off", git=False
    )
    files, git = files_of(here.root), contents(root / ".git")

    result = here.drive()

    assert states(result) == ["failed", "verified"], (result.detail, here.heard("checked"))
    assert files_of(here.root) == files | {file: b"old\nnew\n"}
    assert contents(root / ".git") == git


def test_in_a_subfolder_a_change_to_a_neighbour_neither_lands_nor_earns_a_tick(project):
    whole = project("", files={"shared/code": "old\n"})
    plan = tools("echo new > ../shared/code") + "  @check grep -q new ../shared/code\n"
    here = Project(whole.root / "part", plan, "- lock: hooks\n- workspace: ..", git=False)

    assert states(here.drive()) == ["failed"]
    assert whole.read("shared/code") == "old\n"


@both_locks
def test_a_script_that_commits_in_the_copy_earns_no_tick(project, lock):
    here = project(
        tools("sh save.sh"), f"- lock: {lock}", {"save.sh": "echo new > README.md; git commit -qam Saved"}
    )
    git = contents(here.root / ".git")

    assert states(here.drive()) == ["failed"]
    assert contents(here.root / ".git") == git
    assert here.read("README.md") == "A project.\n"
