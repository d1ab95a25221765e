import errno
import os
import shutil
import subprocess

import pytest
from git_rig import REFTABLE, contents, copy_files, needs_lfs, needs_reftable, sh

from leopold_driver.driver.workspace.copy.clone import Clone
from leopold_driver.gate.lock.repositories import repositories_of

HISTORY = """
mkdir sub other; echo one > sub/file; echo one > other/file; git add .; git commit -qm one; git tag -am v1 v1
echo two >> sub/file; git commit -qam two
"""
ORIGIN = f"git init -q origin; (cd origin; {HISTORY}); git -C origin config uploadpack.allowFilter true"
CLONED = f"{ORIGIN}; git clone -q origin here; cd here"
WITH_MODULES = f"""{CLONED}; for name in used unused; do
git -c protocol.file.allow=always submodule -q add ../origin $name; done; git commit -qm modules
git submodule -q deinit unused; echo edit >> used/sub/file"""
WORK = """echo staged >> sub/file; git add sub/file; echo unstaged >> sub/file; touch new private
exclude=$(git rev-parse --git-path info/exclude); mkdir -p "${exclude%/*}"; echo private >> "$exclude" """
QUESTIONS = """exec 2>&1; set +e; export GIT_OPTIONAL_LOCKS=0
git status; git -c diff.autoRefreshIndex=false diff; git diff --cached; git log --all --decorate
git describe; git diff --cached origin/main; git remote get-url origin; git check-ignore private
git ls-files -v; git stash list; git config user.email; git config --get-all odd.a.b.key
git check-attr -a sub/file; git submodule status; git sparse-checkout list; true"""
SHAPES = {
    "ordinary": f"{CLONED}; echo x > sub/file; git stash -q; git update-index --skip-worktree other/file",
    "no commit": "git init -q here; mkdir here/sub",
    "detached": f"{CLONED}; git checkout -q v1; git gc -q",
    "linked": f"{ORIGIN}; cd origin; git worktree add -q ../here v1 -b side; git sparse-checkout set other",
    "of a bare one": f"{ORIGIN}; git clone -q --bare origin bare; git -C bare worktree add -q ../here",
    "submodules": WITH_MODULES,
    "a submodule": f"{WITH_MODULES}; cd ..; mv here outer; ln -s outer/used here",
    "sparse": f"{CLONED}; git sparse-checkout set --cone --sparse-index sub",
    "shallow": f'{ORIGIN}; git clone -q --depth 1 "file://$PWD/origin" here',
    "partial": f'{ORIGIN}; git clone -q --filter=blob:none "file://$PWD/origin" here',
    "split index": f"{CLONED}; git config core.splitIndex true; git update-index --split-index",
    "alternates": f"{ORIGIN}; git clone -q --shared origin here",
    "SHA-256": f"git init -q --object-format=sha256 here; cd here; {HISTORY}",
    "in mid-merge": f"{CLONED}; git switch -qc side v1; git merge -q --no-ff --no-commit main",
    "settings": f"""{CLONED}; git config --global 'includeIf.gitdir:**/here/.path' work
        git config -f ~/work user.email work@example.invalid; git config include.path more
        git config -f .git/more odd.a.b.key $' "x"\\n\\\\ #y'; printf '[odd "a.b"]\\nkey' >> .git/config
        git config core.untrackedCache true; git status; echo '* marked' > .git/info/attributes""",
}
WITH_TOOLS = {
    "reftable": (needs_reftable, f"git init -q --ref-format=reftable here; cd here; {HISTORY}"),
    "linked reftable": (
        needs_reftable,
        f"git init -q --ref-format=reftable main; cd main; {HISTORY} git worktree add -q ../here v1 -b side",
    ),
    "LFS": (needs_lfs, f"git lfs install; git init -q here; cd here; git lfs track file; {HISTORY}"),
    "git-crypt": (
        pytest.mark.skipif(not shutil.which("git-crypt"), reason="git-crypt is not installed"),
        f"""git init -q here; cd here; git-crypt init
        echo 'file filter=git-crypt diff=git-crypt' > .gitattributes; {HISTORY}""",
    ),
}


class Copied:
    def __init__(self, script, tmp_path):
        (tmp_path / "owner").mkdir()
        sh(script, tmp_path / "owner")
        self.checkout, self.copy = (tmp_path / "owner/here").resolve(), tmp_path / "state folder/copy"
        self.clone = Clone(repositories_of(self.checkout), self.checkout, self.copy)

    def follow(self):
        redone = self.clone.sync()
        copy_files(self.checkout, self.copy)
        self.clone.refresh()
        return redone


@pytest.mark.parametrize(
    "script",
    [
        *(pytest.param(script, id=name) for name, script in SHAPES.items()),
        *(pytest.param(script, id=name, marks=mark) for name, (mark, script) in WITH_TOOLS.items()),
    ],
)
def test_git_says_in_the_copy_what_it_says_in_the_checkout(script, tmp_path):
    here = Copied(script, tmp_path)
    sh(WORK, here.checkout)
    expected, before = sh(QUESTIONS, here.checkout), contents(tmp_path / "owner")

    assert here.follow()

    assert not here.clone.sync()
    assert contents(tmp_path / "owner") == before
    assert not list(here.copy.glob(".git/lfs/objects/*"))
    shutil.rmtree(tmp_path / "owner")
    assert sh(QUESTIONS, here.copy.rename(tmp_path / "moved")) == expected


def test_a_folder_with_no_git_gets_nothing(tmp_path):
    here = Copied("mkdir here", tmp_path)

    assert not here.clone.sync()
    assert not here.copy.exists()


def test_only_git_folders_are_written_with_linked_objects_and_no_hooks(tmp_path):
    hooks = "mkdir ../hooks; ln -s /bin/false ../hooks/pre-commit"
    here = Copied(f"{WITH_MODULES}; {hooks}; cp -R ../hooks .git", tmp_path)
    before = contents(here.checkout)

    here.clone.sync()

    assert all(".git" in path.parts for path in contents(here.copy))
    objects = [path.relative_to(here.copy) for path in contents(here.copy / ".git/objects")]
    assert {(here.copy / path).samefile(here.checkout / path) for path in objects} == {True}
    sh("git commit -qam x; git tag -d v1; git gc -q --prune=now; git -C used commit -qam x", here.copy)
    assert contents(here.checkout) == before


def test_objects_are_copied_to_another_file_system(tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EXDEV, "Invalid cross-device link")

    here = Copied(f"{CLONED}; git gc -q; git commit -q --allow-empty -m three", tmp_path)
    monkeypatch.setattr(os, "link", refuse)

    here.clone.sync()

    assert sh("git fsck; git log --format=%s", here.copy) == "three\ntwo\none\n"


@pytest.mark.parametrize("options", ["", REFTABLE])
def test_it_follows_the_owner_and_undoes_what_was_done_to_it(tmp_path, options):
    here = Copied(f"{ORIGIN}; git clone -q {options} origin here", tmp_path)
    here.follow()
    steps = [
        (here.checkout, "echo x > new; git add new"),
        (here.checkout, "git commit -qm three; git switch -qc a"),
        (here.checkout, "git branch -m a/b; git -C ../origin commit -q --allow-empty -m four; git fetch -q"),
        (here.checkout, "git branch -m a; GIT_SEQUENCE_EDITOR='echo break >' git rebase -qi HEAD"),
        (here.checkout, "git rebase --abort; git gc -q --prune=now"),
        (here.checkout, "touch private; echo private >> .git/info/exclude"),
        (here.copy, "git add -f private; git commit -qm mine; git tag mine"),
    ]
    for folder, script in steps:
        sh(script, folder)

        assert here.follow(), script
        assert sh(QUESTIONS, here.copy) == sh(QUESTIONS, here.checkout), script


@pytest.mark.parametrize("name", [".git", ".git/refs", ".git/config", "used"])
def test_a_link_in_the_copy_does_not_lead_a_sync_into_the_checkout(tmp_path, name):
    here = Copied(WITH_MODULES, tmp_path)
    here.follow()
    sh(f"rm -rf {name}; ln -s '{here.checkout}/{name}' {name}", here.copy)
    sh("git tag new; git -C used tag new", here.checkout)
    before = contents(here.checkout)

    here.clone.sync()
    here.clone.refresh()

    assert contents(here.checkout) == before
    assert sh("git tag", here.copy) == "new\nv1\n"


def test_the_file_times_noted_by_a_refresh_outlast_the_owners_fetch_and_status(tmp_path):
    here = Copied(f"{CLONED}; touch -t 200101010000 sub/file other/file", tmp_path)
    here.clone.sync()
    copy_files(here.checkout, here.copy)
    assert sh("git diff-files --name-only", here.copy)

    here.clone.refresh()
    sh("git status; git fetch -q; git tag new", here.checkout)

    assert here.clone.sync()
    assert not sh("git diff-files --name-only", here.copy)


def test_a_repository_that_the_owner_removes_goes_from_the_copy(tmp_path):
    here = Copied(f"{CLONED}; git init -q nested", tmp_path)
    here.follow()
    shutil.rmtree(here.checkout / "nested")

    assert here.clone.sync()
    assert not (here.copy / "nested/.git").exists()


@pytest.mark.parametrize("options", ["", REFTABLE])
def test_the_copy_is_whole_whatever_the_owners_git_is_doing(tmp_path, options):
    here = Copied(f"{ORIGIN}; git clone -q {options} origin here", tmp_path)
    busy = "for n in $(seq 12); do echo $n > new; git add .; git commit -qm $n; git gc -q --prune=now; done"

    with subprocess.Popen(["bash", "-ec", busy], cwd=here.checkout) as owner:
        while owner.poll() is None:
            here.clone.sync()
            sh("git fsck --no-dangling; git log -1", here.copy)

    here.clone.sync()
    assert sh("git log -1 --format=%s", here.copy) == "12\n"
