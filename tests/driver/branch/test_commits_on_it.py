"""What goes into the branch's commits, and what comes of undoing one or of a kill."""

import signal
import sys

import pytest
from driver.branch.branch_rig import BRANCH, GUARDRAILS, changed_by_each, on_branch, owners_side
from driver.copies.owner_rig import notices, tools
from fork_rig import run_forked
from git_rig import sh

from rig import ask, bash, cast, heard_by, report, states

TOKEN = "sk_live_4eC39HqLyjWDarjtT1zdp7dc"
# The driver, killed by the system as it is about to run the git command with these words for the nth time.
KILLED_AT = """
import itertools, os, signal, sys
import anyio
from leopold_driver import Brief, drive

brief, words, nth = Brief.load(sys.argv[1]), set(sys.argv[2].split()), int(sys.argv[3])
seen = itertools.count(1)
def die(event, arguments):
    if event == "subprocess.Popen" and words <= set(map(str, arguments[1])) and next(seen) == nth:
        os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(die)
anyio.run(drive, brief)
"""


def hook(here, name, script):
    here.write(f".git/hooks/{name}", f"#!/bin/sh\n{script}\n")
    (here.root / ".git/hooks" / name).chmod(0o755)


def test_a_secret_and_a_hooks_refusal_go_back_to_the_worker(project, model):
    here = project(
        "- [ ] build\n", f"{GUARDRAILS}- max_attempts: 3", {".gitignore": ".env\n"}, verify=["true"]
    )
    here.write(".env", f"DEBUG=true\nSTRIPE_KEY={TOKEN}\n")
    hook(here, "pre-commit", "! git diff --cached | grep TODO")
    hook(here, "commit-msg", "printf 'Change-Id: I1\\n' >> \"$1\"")
    hook(here, "post-commit", f"touch {here.outside('ran')}")
    done = report(commit_message="feat: add the settings")
    steps = [bash("cp .env settings"), done, bash("echo TODO > settings"), done]
    model.script = cast({"build": [*steps, bash("echo DEBUG=true > settings"), done]})

    assert states(here.drive()) == ["verified"]

    told = heard_by(model, "worker")[-1].text
    assert "STRIPE_KEY" in told
    assert "+TODO" in told
    assert TOKEN not in told
    assert (changed_by_each(here), on_branch(here, "settings")) == ([["settings"]], "DEBUG=true\n")
    message = here.git("log", "-1", "--format=%B", BRANCH)
    assert message.strip() == "feat: add the settings\n\nVerified-by: true\nChange-Id: I1"
    sh(f"! git cat-file --batch-all-objects --batch | grep -a {TOKEN}", here.root)
    assert not here.has("../ran")


def test_no_tick_rests_on_a_file_that_the_commit_lacks(project, model):
    plan = (
        tools("mkdir lib; touch lib/m app")
        + "  @check test -f lib/m\n"
        + tools("touch notes.tmp made", "! test -e notes.tmp")
        + "- [ ] instruct\n"
    )
    here = project(plan, f"{GUARDRAILS}- max_attempts: 1", {".gitignore": "lib/\n*.tmp\n"}, verify=["true"])
    here.write("CLAUDE.md", "Mine.\n")
    model.script = cast({"instruct": [bash("echo Theirs. > CLAUDE.md"), report()]})

    assert states(here.drive()) == ["failed", "verified", "verified", "failed"]

    assert changed_by_each(here) == [["made"]]
    assert "No commit can hold its change to notes.tmp" in notices(here)
    assert "no commit will hold them: CLAUDE.md" in notices(here)


def test_what_a_passing_hook_rewrites_goes_back_to_the_worker(project, model):
    here = project("- [ ] build\n", f"{GUARDRAILS}- max_attempts: 1", {"app": "tidy\n"}, verify=["true"])
    hook(here, "pre-commit", "perl -pi -e s/untidy/tidy/ app; git add app")
    model.script = cast(
        {"build": [bash("echo untidy 2 > app"), report(), bash("echo tidy 2 > app"), report()]}
    )

    assert states(here.drive()) == ["verified"]

    assert "+tidy 2" in heard_by(model, "worker")[-1].text
    assert on_branch(here, "app") == "tidy 2\n"


def test_a_hook_that_cannot_pass_at_the_start_is_not_held_against_an_item(project):
    here = project(tools("touch one"), GUARDRAILS)
    hook(here, "pre-commit", "no-such-linter")

    assert states(here.drive()) == ["verified"]

    assert "pre-commit" in notices(here)


def test_a_commit_is_signed_as_the_owner_signs_and_has_a_mode_that_their_git_overlooks(project, tmp_path):
    here = project(tools("chmod +x README.md"), GUARDRAILS)
    here.git("config", "core.fileMode", "false")
    signer = tmp_path / "signer"
    signer.write_text("#!/bin/sh\ncat >/dev/null; printf '\\n[GNUPG:] SIG_CREATED \\n' >&2; echo SEALED\n")
    signer.chmod(0o755)
    sh(f"git config commit.gpgSign true; git config gpg.program {signer}", here.root)

    assert states(here.drive()) == ["verified"]

    assert "gpgsig SEALED" in here.git("cat-file", "commit", BRANCH)
    assert here.git("ls-tree", BRANCH, "README.md").startswith("100755")


def test_pending_work_is_built_on_and_its_commit_claims_no_more_than_was_checked(project):
    here = project(tools("echo 1 > one", "cat one > green"), GUARDRAILS, verify=["test -f green"])

    assert states(here.drive()) == ["verified", "verified"]

    assert changed_by_each(here) == [["one"], ["green"]]
    pending, verified = (here.git("log", "-1", "--format=%B", commit) for commit in (f"{BRANCH}~", BRANCH))
    assert "Still-failing: test -f green" in pending
    assert "Verified-by" not in pending
    assert "Verified-by: test -f green" in verified


def test_undo_and_overrule_add_a_revert(project, model):
    here = project(tools("touch one") + "- [ ] two\n" + tools("touch three"), GUARDRAILS, verify=["true"])
    model.script = cast({"two": [ask(), bash("touch two"), report()]})
    here.drive()
    tip, before = here.git("rev-parse", BRANCH).strip(), owners_side(here)

    for arguments in (("undo", "1"), ("overrule", "D1", "Use orjson")):
        ran = here.leopold(*arguments)
        assert ran.returncode == 0, ran.stderr

    assert changed_by_each(here, base=tip) == [["one"], ["two"]]
    assert here.git("log", "-1", "--format=%s", BRANCH) == 'Revert "two"\n'
    assert here.git("diff", "--name-only", "main", BRANCH) == "three\n"
    assert (owners_side(here), here.plan.count("[x]")) == (before, 1)


def test_a_check_that_reads_the_checkout_earns_nothing_for_the_branch(project, tmp_path):
    (tmp_path / "blind.sh").write_text(f"grep -q OK '{tmp_path}/my project/src/app.py'\n")
    plan = tools("echo broken > src/app.py")
    checks = [f"sh {tmp_path}/blind.sh", "test -s src/app.py"]
    here = project(plan, f"{GUARDRAILS}- lock: hooks", {"src/app.py": "OK = 1\n"}, verify=checks)

    here.drive()

    assert "blind.sh" in notices(here)
    assert "blind.sh" not in here.git("log", "-1", "--format=%(trailers:key=Verified-by)", BRANCH)
    assert here.read("src/app.py") == "OK = 1\n"


@pytest.mark.parametrize(
    ("words", "nth"),
    [("update-ref leopold", 1), ("commit-tree", 2), ("update-ref leopold", 3)],
    ids=["before the branch is made", "before a commit is made", "before the branch moves"],
)
def test_after_a_kill_the_next_drive_makes_no_commit_twice(project, words, nth):
    here = project(tools("echo 1 >> one", "echo 2 >> two"), GUARDRAILS)

    killed = run_forked([sys.executable, "-c", KILLED_AT, here.brief, words, str(nth)])

    assert killed.returncode == -signal.SIGKILL
    assert states(here.drive()) == ["verified"] * 2
    assert changed_by_each(here) == [["one"], ["two"]]
    assert on_branch(here, "two") == "2\n"
