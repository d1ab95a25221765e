import os
import subprocess

import anyio
import pytest
from git_rig import needs_kernel

from leopold_driver import Brief
from leopold_driver.driver.journal.folder import StateFolder
from leopold_driver.driver.workspace.hooks import Hooks, HookVerdict
from leopold_driver.driver.workspace.sources import snapshots_of
from leopold_driver.gate.lock import prepare_lock
from leopold_driver.git import git
from leopold_driver.known_secrets import KnownSecrets

pytestmark = pytest.mark.anyio

PLAN = "- [ ] One\n"
REFUSES_BAD = '! git diff --cached --name-only | grep bad || { echo "no bad files in $PWD"; exit 1; }'


@pytest.fixture(params=["hooks", pytest.param("kernel", marks=needs_kernel)])
def mode(request):
    return request.param


@pytest.fixture
def new_git(tmp_path):
    version = git("version", cwd=tmp_path).split()[2].split(b".")
    if (int(version[0]), int(version[1])) < (2, 54):
        pytest.skip("hooks in config need git 2.54")


def script(repo, name, body):
    repo.write(name, f"#!/bin/sh\n{body}\n")
    (repo.root / name).chmod(0o755)


def lock_of(repo, mode):
    state = StateFolder(repo.brief / "PLAN.md")
    return state, prepare_lock(repo.root, mode, state.git_lock, state.root)


def find(repo, mode="hooks", branch="", **overrides):
    brief = Brief.load(repo.brief, **overrides)
    state, lock = lock_of(repo, mode)
    return Hooks.find(brief, state, lock, repo.root, snapshots_of(brief, state), KnownSecrets(), branch)


def head(repo):
    return repo.git("rev-parse", "HEAD").strip()


def tree_with(repo, files, parent="HEAD"):
    env = {"GIT_INDEX_FILE": str(repo.root.parent / "index")}
    git("read-tree", parent, cwd=repo.root, env=env)
    for name, text in files.items():
        blob = git("hash-object", "-w", "--stdin", cwd=repo.root, stdin=text.encode()).decode().strip()
        git("update-index", "--add", "--cacheinfo", f"100755,{blob},{name}", cwd=repo.root, env=env)
    return git("write-tree", cwd=repo.root, env=env).decode().strip()


def everything(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_hooks_that_git_would_not_run_before_a_commit_are_not_found(project):
    repo = project(PLAN)
    repo.write(".git/hooks/pre-commit", "exit 1\n")
    script(repo, ".git/hooks/post-commit", "exit 1")
    assert find(repo) is None


async def test_a_hook_sees_the_commit_and_nothing_that_it_does_reaches_the_owner(project, mode):
    files = {".gitignore": ".env\nnode_modules\nmade\n", ".env": "A=1\n", "node_modules/x/i.js": "dep\n"}
    repo = project(PLAN, "## Setup commands\n- `echo set-up > made`", files)
    remote = repo.root.parent / "remote.git"
    repo.git("init", "-q", "--bare", str(remote))
    repo.git("remote", "add", "origin", str(remote))
    repo.write("README.md", "The owner's edit.\n")
    repo.write("notes.txt", "untracked\n")
    body = """set -e
        git branch --show-current; git status --short; git stash list; cat .env node_modules/x/i.js made
        echo more >> README.md; echo litter > litter; git stash -q; git commit -q --allow-empty -m Mine
        if git push -q origin HEAD 2> /dev/null; then echo pushed; fi"""
    script(repo, ".git/hooks/pre-commit", f'{body}\necho x > "{repo.root}/by-path"')
    script(repo, ".git/hooks/commit-msg", 'printf "\\nChange-Id: I1\\n" >> "$1"')
    script(repo, ".git/hooks/post-commit", "echo another hook")
    hooks = find(repo, mode, "leopold/x")

    for name in ("one", "two"):
        tree = tree_with(repo, {name: "new\n"})
        before = everything(repo.root.parent)
        verdict = await hooks.judge(head(repo), tree, "Add it")
        output = f"leopold/x\nA  {name}\nA=1\ndep\nset-up"
        assert verdict == HookVerdict(None, output, "Add it\n\nChange-Id: I1\n", verdict.rewrote)
        assert "deleted file" in verdict.rewrote
        assert everything(repo.root.parent) == before

    await hooks.close()
    assert not any(StateFolder(repo.brief / "PLAN.md").copies.iterdir())


@pytest.mark.parametrize("kind", ["folder", "link", "husky", "outside"])
async def test_a_commit_is_judged_by_the_hook_as_it_was(project, kind):
    repo = project(PLAN)
    file = {"husky": ".husky/pre-commit", "outside": "../hooks/pre-commit"}.get(kind, "tools/pre-commit")
    script(repo, file, REFUSES_BAD)
    if kind == "husky":
        repo.write(".husky/_/.gitignore", "*\n")
        repo.write(".husky/_/h", 'sh -e "$(dirname "$0")/../$(basename "$0")"\n')
        script(repo, ".husky/_/pre-commit", '. "$(dirname "$0")/h"')
    repo.git("add", "-A")
    repo.git("commit", "--allow-empty", "-qm", "Add a hook")
    if kind == "link":
        (repo.root / ".git/hooks/pre-commit").symlink_to("../../tools/pre-commit")
    else:
        repo.git("config", "core.hooksPath", {"husky": ".husky/_"}.get(kind, os.path.dirname(file)))
    hooks = find(repo)

    script(repo, file, "true")
    edits = {"bad": "", file.removeprefix("../"): "#!/bin/sh\n"}
    verdict = await hooks.judge(head(repo), tree_with(repo, edits), "Add it")
    assert (verdict.hook, verdict.output) == ("pre-commit", f"bad\nno bad files in {repo.root}")


async def test_jobs_take_turns_and_a_refusal_shows_what_the_hook_rewrote(project):
    repo = project(PLAN, git=False)
    repo.git("init", "-q")
    script(repo, ".git/hooks/pre-commit", "grep -q tidy a || { echo tidy > a; exit 1; }")
    hooks = find(repo)
    trees = {text: tree_with(repo, {"a": f"{text}\n"}, "--empty") for text in ("messy", "tidy")}
    verdicts = {}

    async def judge(text):
        verdicts[text] = await hooks.judge("", trees[text], "First")

    async with anyio.create_task_group() as tasks:
        for text in trees:
            tasks.start_soon(judge, text)
    assert "-messy\n+tidy\n" in verdicts["messy"].output
    assert verdicts["tidy"].hook is None


async def test_only_a_hook_that_cannot_pass_is_excused(project):
    repo = project(PLAN)
    script(repo, ".git/hooks/pre-commit", "echo no linter here; exit 127")
    script(repo, ".git/hooks/commit-msg", 'grep -q "^fix: " "$1"')
    hooks = find(repo)
    [sentence] = await hooks.excuse_broken(head(repo))
    assert "(.git/hooks/pre-commit)" in sentence
    assert sentence.endswith("no linter here")
    tree = tree_with(repo, {"a": ""})
    assert (await hooks.judge(head(repo), tree, "Add it")).hook == "commit-msg"
    assert (await hooks.judge(head(repo), tree, "fix: add it")).hook is None


def test_the_drivers_git_runs_no_hook(project):
    repo = project(PLAN)
    script(repo, ".git/hooks/reference-transaction", "exit 1")
    git("update-ref", "refs/heads/other", "HEAD", cwd=repo.root)
    assert "other" in repo.git("branch")


def test_a_config_hook_fires_neither_for_the_driver_nor_inside_the_lock(project, new_git, mode):
    repo = project(PLAN)
    for scope, name in (("--global", "a=b.c"), ("--local", "Mine")):
        repo.git("config", scope, f"hook.{name}.command", f"touch {repo.outside('fired')}; true")
        for event in ("reference-transaction", "post-index-change", "pre-commit"):
            repo.git("config", scope, "--add", f"hook.{name}.event", event)
    git("-C", repo.root, "update-ref", "refs/heads/other", "HEAD", cwd=repo.root.parent)
    git("read-tree", "HEAD", cwd=repo.root)
    barrier = lock_of(repo, mode)[1].in_checkout([])
    for command in (["branch", "new"], ["commit", "--allow-empty", "-m", "No"]):
        words = [*barrier.wrapper, "git", *command]
        ran = subprocess.run(words, cwd=repo.root, env=os.environ | barrier.env, capture_output=True)
        assert ran.returncode
        assert mode == "kernel" or b"Leopold has locked git" in ran.stderr
    assert not repo.has("../fired")
    repo.git("branch", "the-owners")
    assert repo.has("../fired")


async def test_a_config_hook_gets_its_say_unless_it_is_turned_off(project, new_git):
    repo = project(PLAN)
    script(repo, "check", 'grep -q Good "$1"')
    for name, command in (("off", "false"), ("on", "./check")):
        repo.git("config", f"hook.{name}.event", "commit-msg")
        repo.git("config", f"hook.{name}.command", command)
    repo.git("config", "hook.off.enabled", "no")
    hooks = find(repo)
    tree = tree_with(repo, {"check": "#!/bin/sh\n"})
    assert (await hooks.judge(head(repo), tree, "Bad")).hook == "commit-msg"
    assert (await hooks.judge(head(repo), tree, "Good")).hook is None
