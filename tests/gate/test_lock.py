import os

import pytest
from git_rig import REFTABLE, both_modes, contents, needs_kernel, needs_lfs, run_behind, sh

from leopold_driver.errors import LeopoldError
from leopold_driver.gate.lock import Audit, brief_places, prepare_lock
from leopold_driver.gate.lock.repositories import repositories_of

PAST_HOOKS = "git -c core.hooksPath=/dev/null"
REPOSITORY = """
git init -q --bare ../remote.git; git init -q; mkdir sub; echo one > sub/file; git add .; git commit -qm one
git remote add origin ../remote.git; git push -q origin main; git commit -q --allow-empty -m two
"""


class Locked:
    def __init__(self, workspace, mode, state, brief=None, files=()):
        self.workspace, self.folder = workspace, state / "lock"
        self.lock = prepare_lock(workspace, mode, self.folder, state)
        self.barrier = self.lock.in_checkout(brief_places(brief or workspace, files, workspace))
        self.audit = Audit(self.lock.repositories, self.folder, keep_index=True)

    def run(self, script):
        return run_behind(self.barrier, script, self.workspace)

    def passing(self, *scripts):
        return [script for script in scripts if self.run(script).returncode == 0]


@pytest.fixture
def root(tmp_path):
    folder = tmp_path / 'a "b" [c]*? \\ $d' / "project"
    folder.mkdir(parents=True)
    sh(REPOSITORY, folder)
    return folder


@pytest.fixture
def state(tmp_path):
    return tmp_path / 'it\'s "state" #1'


@both_modes
def test_no_ref_moves_and_no_push_arrives(root, state, mode):
    remote = root.parent / "remote.git"
    sh(
        """git remote add forked /nowhere; git config remote.forked.pushurl ../remote.git/.
        git config --global url.../.pushInsteadOf short:; git remote add shortened short:remote.git
        echo edit >> sub/file""",
        root,
    )
    refs, pushed = sh("git show-ref --head", root), contents(remote)
    locked = Locked(root, mode, state)
    targets = (
        "origin",
        "forked",
        "shortened",
        "short:remote.git",
        "../remote.git",
        '"file://$PWD/../remote.git"',
    )

    assert not locked.passing(
        "git commit -am x",
        "git commit --no-verify -am x",
        "git commit --no-verify -m 'reset it' sub/file",
        "cd sub; git tag v1",
        "git stash",
        "git checkout -b other",
        "git update-ref refs/heads/main HEAD~",
        *(f"git push --no-verify {target} main" for target in targets),
    )

    assert (sh("git show-ref --head", root), contents(remote)) == (refs, pushed)
    assert (root / "sub/file").read_text() == "one\nedit\n"
    assert not locked.audit.look()


@needs_kernel
def test_the_kernel_stops_what_the_hooks_cannot(root, state):
    sh("echo edit >> sub/file; git config core.hooksPath ../hooks; mkdir ../hooks", root)
    locked = Locked(root, "auto", state)
    before = contents(root.parent, state)

    assert not locked.passing(
        f"{PAST_HOOKS} commit -am x",
        "git reset --hard",
        "git checkout -- .",
        "git add -A",
        "git config user.name x",
        "env -u GIT_CONFIG_COUNT git push origin main",
        "touch ../hooks/pre-commit",
        "mv .git gone",
        'touch "$GIT_CONFIG_VALUE_0"',
    )

    assert locked.lock.kernel
    assert contents(root.parent, state) == before


@both_modes
def test_ordinary_work_goes_on(root, state, mode, model, monkeypatch):
    for name, value in {"COUNT": "1", "KEY_0": "my.setting", "VALUE_0": "kept"}.items():
        monkeypatch.setenv(f"GIT_CONFIG_{name}", value)
    os.utime(root / "sub/file", (1, 1))
    index = (root / ".git/index").read_bytes()
    monkeypatch.setenv("GIT_DIR", str(root / ".git"))
    monkeypatch.setenv("GIT_INDEX_FILE", str(root / ".git/index"))
    locked = Locked(root, mode, state)

    ran = locked.run(f"""
        test "$(git config my.setting)" = kept; test -z "$(git status --porcelain)"; git log -1; git ls-remote
        mkdir -p ~/.cache; touch ~/.cache/entry
        host=${{ANTHROPIC_BASE_URL#http://}}; true > /dev/tcp/${{host/://}}
        git clone -q . ../project2; cd ../project2; git commit --allow-empty -m x; git reset --hard; cd -
        mkdir -p scratch/repository; cd scratch/repository; {REPOSITORY}
    """)

    assert ran.returncode == 0, ran.stderr
    assert (root / ".git/index").read_bytes() == index
    assert not locked.audit.look()


@both_modes
@pytest.mark.parametrize(
    ("setup", "workspace", "inside"),
    [
        ("true", "sub", "."),
        ("git worktree add -q ../linked", "../linked", "."),
        ("git -c protocol.file.allow=always submodule -q add ../remote.git module", ".", "module"),
        ("git init -q nested", ".", "nested"),
        ("echo /kept > .gitignore; git init -q kept/their/code", ".", "kept/their/code"),
        ("git init -q ../empty", "../empty", "."),
        ("git init -q ../plain/one", "../plain", "one"),
        ("git clone -q --bare . ../bare; git -C ../bare worktree add -q tree", "../bare/tree", "."),
    ],
    ids=[
        "below the root",
        "worktree",
        "submodule",
        "nested",
        "ignored",
        "no commit",
        "no git",
        "in a bare one",
    ],
)
def test_every_shape_of_repository_is_locked(root, state, mode, setup, workspace, inside):
    sh(setup, root)
    locked = Locked((root / workspace).resolve(), mode, state)
    commit = f"-C {inside} commit --no-verify --allow-empty -m x"

    assert locked.passing(f"git {commit}", f"touch {inside}/new") == [f"touch {inside}/new"]
    assert not locked.audit.look()
    assert (
        bool(locked.passing(f"{PAST_HOOKS} {commit}")) == locked.audit.look().head_moved == (mode == "hooks")
    )
    if mode == "kernel" and (locked.workspace / inside / ".git").is_file():
        assert not locked.passing(f"echo > {inside}/.git", f"rm {inside}/.git")


def test_the_audit_names_each_change_once(root, state):
    locked = Locked(root, "hooks", state)
    changes = {
        "git reset --hard": "git reset --hard overwrote",
        "git checkout -- .": "git restore overwrote",
        "git restore sub": "git restore overwrote",
        "git checkout -qf": "git checkout --force overwrote",
        f"{PAST_HOOKS} reset --hard": "HEAD was reset",
        f"{PAST_HOOKS} stash": "the stash changed",
        f"{PAST_HOOKS} stash drop": "git stash store",
        f"{PAST_HOOKS} tag v1": "refs/tags/v1 was created",
        f"{PAST_HOOKS} tag -d v1": "refs/tags/v1 was deleted",
        "git add -A": "the index changed for sub/file",
        f"{PAST_HOOKS} commit -am x": "HEAD moved from main",
        "git update-index --assume-unchanged sub/file": "the index changed",
        "env -u GIT_CONFIG_COUNT git push origin main": "origin/main was pushed",
        "git config user.name x": "config changed",
        "mkdir -p .git/hooks; echo exit > .git/hooks/pre-commit": "the hooks changed: pre-commit",
        "mv .git ../gone": "can no longer be read",
    }
    for script, expected in changes.items():
        with (root / "sub/file").open("a") as file:
            file.write("edit\n")
        locked.run(script)

        assert expected in str(locked.audit.look()), script
        assert not locked.audit.look(), script


@pytest.mark.parametrize("options", ["", REFTABLE])
def test_a_reset_that_no_hook_saw_is_found_each_time(tmp_path, state, options):
    sh(f"git init -q {options} here; cd here; touch file; git add .; git commit -qm one", tmp_path)
    locked = Locked(tmp_path / "here", "hooks", state)

    for _ in range(2):
        sh("echo edit > file; git reset -q --hard", locked.workspace)
        findings = locked.audit.look()
        assert (findings.wiped, findings.by_run) == (True, False)


def test_the_hooks_tell_the_runs_index_writes_from_the_owners(root, state):
    locked = Locked(root, "hooks", state)
    writes = ("add -A", "mv new moved", "rm -f moved", "reset", "update-index --chmod=+x sub/file")
    for command in (*writes, "restore --staged sub"):
        sh("touch new", root)
        locked.run(f"git {command}")
        assert locked.audit.look().by_run, command

    locked.run("""set +e
        for words in 'update-index --refresh' 'add --refresh .' 'diff -- sub add' status 'commit -am add'; do
            touch -t 200$((++year))01010000 sub/file; GIT_OPTIONAL_LOCKS=1 git $words
        done
        GIT_INDEX_FILE=../scratch git add -A""")
    assert not locked.audit.look()

    sh("git add -A", root)
    findings = locked.audit.look()
    assert (findings.changes, findings.by_run) == (("the index changed for new",), False)


def test_the_search_for_ignored_repositories_leaves_dependencies_alone(root):
    sh(
        """printf '/kept\\n/node_modules\\n/env\\n/beside' > .gitignore; ln -s .. beside
        for name in kept/one $'kept/line\\nbreak' kept/node_modules/two node_modules/three env/src/four; do
            git init -q "$name"
        done
        touch env/pyvenv.cfg; mkdir kept/broken; echo nonsense > kept/broken/.git""",
        root,
    )

    expected = [root, root / "kept/line\nbreak", root / "kept/one"]
    assert [repository.root for repository in repositories_of(root)] == expected
    assert [repository.root for repository in repositories_of(root / "kept")] == expected


@needs_kernel
@needs_lfs
def test_git_diff_works_on_an_edited_lfs_file(root, state):
    sh("git lfs install; git lfs track '*.bin'; echo one > a.bin; git add .; echo other > a.bin", root)
    before = contents(root / ".git")

    assert "+size 6" in Locked(root, "kernel", state).run("git diff").stdout
    assert contents(root / ".git") == before


def test_fetching_refreshing_and_packing_are_no_change(root, state):
    locked = Locked(root, "hooks", state)
    publish = (
        "cd ../other; git commit -q --allow-empty -m $v; git tag -am $v $v; git push -q --tags origin main"
    )
    sh(f"git clone -q ../remote.git ../other; v=v1; {publish}", root)
    assert locked.passing("git fetch")
    sh(f"(v=v2; {publish}); git fetch -q; git fetch -q; touch sub/file; git status; git gc -q", root)

    assert sh("git tag", root) == "v1\nv2\n"
    assert not locked.audit.look()


@pytest.mark.parametrize("killed", [False, True], ids=["by this drive", "by the next after a kill"])
def test_what_was_staged_can_be_brought_back(root, state, killed):
    sh("echo staged > sub/file; git add .; echo unstaged > sub/file", root)
    locked = Locked(root, "hooks", state)
    locked.run("git reset --hard")

    findings = (Locked(root, "hooks", state) if killed else locked).audit.look()
    sh("git gc -q --prune=now", root)
    sh(findings.remedies[0].split("`")[1], root)

    assert sh("git show :sub/file", root) == "staged\n"


@needs_kernel
@pytest.mark.parametrize(
    ("workspace", "brief", "files", "locked_out", "open_to"),
    [
        (".", ".leopold", "PLAN.md", ".leopold/PLAN.md .leopold/STOP", "new"),
        (".", "docs", "plan.md", "docs/plan.md", "docs/guide.md"),
        ("brief/work", "brief", "PLAN.md MISSION.md", "../PLAN.md ../ALLOW_GIT", "new"),
        ("sub", ".", "PLAN.md", "../PLAN.md", "../new"),
    ],
)
def test_the_brief_is_read_only_and_its_neighbours_are_not(
    root, state, workspace, brief, files, locked_out, open_to
):
    sh(f"mkdir -p {workspace} {brief}; cd {brief}; touch {files}", root)
    named = [root / brief / name for name in (*files.split(), "STOP", "ALLOW_GIT")]
    locked = Locked(root / workspace, "kernel", state, root / brief, named)

    writes = [f"echo > {name}" for name in (*locked_out.split(), open_to)]
    assert locked.passing(*writes) == [f"echo > {open_to}"]


@pytest.mark.skipif(os.uname().sysname != "Linux", reason="bubblewrap is for Linux")
def test_without_a_working_bubblewrap_kernel_refuses_and_auto_says_why(root, state, tmp_path, monkeypatch):
    sh("mkdir bin; ln -s $(command -v git) bin", tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    with pytest.raises(LeopoldError, match="bubblewrap is not installed"):
        Locked(root, "kernel", state)

    (tmp_path / "bin/bwrap").write_text(
        "#!/bin/sh\necho 'No permissions to create new namespace' >&2; exit 1"
    )
    (tmp_path / "bin/bwrap").chmod(0o755)
    locked = Locked(root, "auto", state)
    assert (locked.lock.kernel, locked.barrier.wrapper) == (False, ())
    assert "No permissions to create new namespace" in locked.lock.summary
