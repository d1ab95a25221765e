import shlex

import pytest
from git_rig import both_modes, contents, copy_files, needs_kernel, needs_lfs, run_behind, sh

from leopold_driver.driver.workspace.copy.clone import Clone
from leopold_driver.gate.lock import Audit, prepare_lock

PROJECT = """
git init -q --bare remote.git; git init -q main; cd main; echo one > file; echo /nested > .gitignore
git add .; git commit -qm one; git remote add origin "$PWD/../remote.git"
"""
PLAIN = f"{PROJECT} git init -q nested; cd ..; mv main here"
LINKED = f"{PROJECT} git worktree add -q ../here; git init -q ../here/nested"


class InCopy:
    def __init__(self, script, tmp_path, mode, workspace=".", **places):
        owner, state = tmp_path / "the owner's", tmp_path / "state [1]"
        owner.mkdir()
        sh(script, owner)
        self.checkout, self.copy, folder = owner / "here", state / "copy", state / "copy-lock"
        lock = prepare_lock(self.checkout, mode, state / "lock", state, workspace=self.checkout / workspace)
        Clone(lock.repositories, self.checkout, self.copy).sync()
        copy_files(self.checkout, self.copy)
        paths = {
            kind: [(self.checkout / name).resolve() for name in places.get(kind, "").split()]
            for kind in ("read_only", "locked")
        }
        self.barrier = lock.in_copy(self.checkout, self.copy, folder, **paths)
        self.cwd = self.checkout if lock.mounts_copy else self.copy
        self.audit = Audit(self.barrier.repositories, folder, keep_index=False)
        self.owners_audit = Audit(lock.repositories, state / "lock", keep_index=False)

    def run(self, script):
        return run_behind(self.barrier, script, self.cwd)

    def passing(self, *scripts):
        return [script for script in scripts if self.run(script).returncode == 0]


@both_modes
@pytest.mark.parametrize("script", [PLAIN, LINKED], ids=["plain", "linked"])
def test_neither_the_copys_git_nor_the_owners_takes_a_commit_or_a_push(tmp_path, mode, script):
    here = InCopy(script, tmp_path, mode)
    owners = here.checkout.parent / "main" if script == LINKED else here.checkout
    commit = "commit --no-verify --allow-empty -m x"
    before = contents(here.checkout.parent / "remote.git")

    assert here.run("echo edit >> file; git status --short").stdout == " M file\n"
    assert not here.passing(
        f"git {commit}",
        f"git -C nested {commit}",
        f"git -C {shlex.quote(str(here.copy))} {commit}",
        f"git -C {shlex.quote(str(owners))} {commit}",
        "git push --no-verify origin HEAD",
    )

    assert here.passing(f"git init -q scratch; git -C scratch {commit}")
    assert (here.checkout / "file").read_text() == "one\n"
    assert contents(here.checkout.parent / "remote.git") == before
    assert not here.audit.look()
    assert not here.owners_audit.look()


def test_a_note_goes_to_the_audit_of_the_repository_that_it_is_about(tmp_path):
    here = InCopy(PLAIN, tmp_path, "hooks")

    here.run("cd nested; touch new; git add new")
    assert str(here.audit.look()) == "git add wrote to the index; the index changed for new in nested."
    assert not here.owners_audit.look()

    here.run(f"cd {shlex.quote(str(here.checkout))}; git rm -q --cached file")
    assert here.owners_audit.look().by_run
    assert not here.audit.look()


def test_an_install_that_sets_up_the_projects_hooks_again_is_no_breach(tmp_path):
    install = "git config core.hooksPath .husky/_; mkdir -p .git/hooks; touch .git/hooks/pre-commit"
    here = InCopy(f"{PLAIN}; cd here; {install}", tmp_path, "hooks")

    assert here.passing(install)
    assert not here.audit.look()


@needs_kernel
def test_the_mounted_copy_shows_what_is_read_only_and_locked(tmp_path):
    folders = "mkdir -p here/{packages,data,brief/work} outside"
    places = {"read_only": "data", "locked": "brief ../outside absent"}
    here = InCopy(f"{PLAIN}; {folders}", tmp_path, "kernel", "brief/work", **places)
    sh("echo owner | tee data/which packages/which brief/which", here.checkout)
    sh("echo copy | tee data/which packages/which brief/which", here.copy)
    writable = ["new", "packages/new", "brief/work/new"]
    refused = [
        "data/new",
        "brief/new",
        "../outside/new",
        ".git/new",
        "nested/.git/new",
    ]
    refused += [shlex.quote(str(path / "new")) for path in (here.copy, here.copy.parent)]

    assert here.run("cat data/which packages/which brief/which").stdout == "owner\ncopy\ncopy\n"
    touched = here.passing(*(f"touch {name}" for name in writable + refused))
    assert touched == [f"touch {name}" for name in writable]
    assert [name for name in writable if (here.checkout / name).exists()] == []


@both_modes
def test_a_copy_with_no_repository_finds_none_above_it(tmp_path, mode):
    sh("git init -q", tmp_path)

    here = InCopy("mkdir -p here/sub", tmp_path, mode)

    assert "not a git repository" in here.run("cd sub; git status").stderr


@both_modes
@needs_lfs
def test_git_diff_works_on_an_edited_lfs_file(tmp_path, mode):
    lfs = """git lfs install; git config lfs.storage "$PWD/../storage"; git lfs track '*.bin'
        echo one > a.bin; git add ."""
    here = InCopy(f"{PLAIN}; cd here; {lfs}", tmp_path, mode)
    before = contents(here.checkout.parent)

    assert "+size 6" in here.run("echo other > a.bin; git diff").stdout
    assert contents(here.checkout.parent) == before
    assert not here.audit.look()
