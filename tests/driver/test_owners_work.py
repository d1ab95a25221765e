import os
import signal
import subprocess
import sys

import pytest
from fork_rig import run_forked

from rig import ask, bash, cast, report, ruling, states, wait_for

TRACKED = {name: f"{name}\n" for name in ("staged", "unstaged", "stashed", "deleted", "run.sh", "dos.txt")}
OWNERS_WORK = r"""
git config core.autocrlf true
echo put away >> stashed; echo put away > stashed-new; git stash -qu
printf 'secret.env\nout/\n' > .gitignore; echo TOKEN=1 > secret.env; mkdir out; echo built > out/app
echo first >> staged; printf '\0\1\377' > added.bin; git add staged added.bin; echo second >> staged
echo mine >> unstaged; rm deleted; chmod 755 run.sh; printf 'a\r\nb\nc\r\n' > dos.txt
mkdir 'my notes'; printf '\0\r\n\376' > 'my notes/é.bin'; chmod 600 'my notes/é.bin'
ln -s unstaged link; ln -s nowhere dangling
"""
HAVOC = """
echo theirs | tee -a staged unstaged stashed deleted added.bin > new; chmod 644 run.sh
tr -d '\\r' < dos.txt > unix; mv unix dos.txt; rm -r 'my notes' link dangling
echo file > link; ln -s out 'my notes'; echo unstaged > .gitignore
"""
# The driver, killed by the system once it has moved its third file in the checkout.
KILLED_IN_ROLLBACK = """
import itertools, os, signal, sys
import anyio
from leopold_driver import Brief, drive

brief, renames = Brief.load(sys.argv[1]), itertools.count()
def die(event, arguments):
    if event == "os.rename" and str(arguments[0]).endswith(".leopold-draft") and "/" not in str(arguments[0]):
        if next(renames) == 3:
            os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(die)
anyio.run(drive, brief)
"""


def dirty(project, plan, guardrails=""):
    here = project(plan, f"- review: off\n- max_attempts: 1\n{guardrails}", {**TRACKED, "havoc.sh": HAVOC})
    subprocess.run(["sh", "-ec", OWNERS_WORK], cwd=here.root, check=True, capture_output=True)
    return here


def everything(here):
    """Each file's mode and bytes, and what the index and the stash hold."""
    found = {}
    for path in here.root.rglob("*"):
        name = path.relative_to(here.root)
        if name.parts[0] not in (".git", ".leopold"):
            content = os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes()
            found[str(name)] = (path.lstat().st_mode, content)
    staged = here.git("diff", "--cached", "--binary")
    return {**found, "the index": staged, "the stash": here.git("stash", "show", "-pu")}


def test_a_failed_item_and_a_park_leave_every_byte_as_it_was(project, model, tmp_path):
    havoc = f"sh -e havoc.sh && echo ran >> {tmp_path}/havoc"
    here = dirty(project, f"- [ ] @tool `{havoc}`\n      @check false\n- [ ] park\n")
    model.script = cast(
        {"park": [bash(havoc), ask(), report("blocked")]},
        judge=ruling(clause="", reversible=False, clear=False),
    )
    before, secret = everything(here), (here.root / "secret.env").stat()

    assert states(here.drive()) == ["failed", "parked"]

    assert here.read("../havoc") == "ran\nran\n"
    assert everything(here) == before
    assert (here.root / "secret.env").stat().st_ctime_ns == secret.st_ctime_ns


def test_a_failed_item_changes_no_ignored_file_though_it_changed_the_rules(project):
    here = dirty(project, "- [ ] @tool `rm .gitignore; echo MORE=2 >> secret.env; touch out/new; false`")

    assert states(here.drive()) == ["failed"]

    assert here.read(".gitignore") == "secret.env\nout/\n"
    assert (here.read("secret.env"), here.has("out/new")) == ("TOKEN=1\n", False)


@pytest.mark.parametrize(
    ("command", "guardrails"),
    [("sh havoc.sh", ""), ("sh havoc.sh; false", "- in_place: on")],
    ids=["landing", "rollback in place"],
)
def test_after_a_kill_among_the_files_the_next_drive_puts_them_back_even_after_gc(
    project, command, guardrails
):
    here = dirty(project, f"- [ ] @tool `{command}`", guardrails)
    before = everything(here)

    killed = run_forked([sys.executable, "-c", KILLED_IN_ROLLBACK, here.brief])

    halfway = everything(here)
    names = (".gitignore", "added.bin", "dos.txt", "run.sh", "unstaged")
    restored = {halfway.get(name) == before.get(name) for name in names}
    assert (killed.returncode, restored) == (-signal.SIGKILL, {True, False})
    here.git("gc", "-q", "--prune=now")
    here.write(".leopold/PLAN.md", "- [ ] @tool `true`")
    assert states(here.drive()) == ["verified"]
    assert everything(here) == before


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL], ids=["stopped", "killed"])
def test_the_owners_edits_between_drives_outlive_the_resumed_items_failure(project, tmp_path, ending):
    once = (
        f"test -f {tmp_path}/ran || {{ echo theirs | tee -a staged > new; touch {tmp_path}/ran; sleep 60; }}"
    )
    here = dirty(project, f"- [ ] @tool `{once}; false`")
    before = everything(here)
    with here.start() as driver:
        wait_for(lambda: here.has("../ran"))
        driver.send_signal(ending)
        driver.communicate()
    here.git("gc", "-q", "--prune=now")
    here.write("unstaged", "edited since\n")
    here.write("my notes/later", "written since\n")
    (here.root / "run.sh").chmod(0o700)
    since = {name: everything(here)[name] for name in ("unstaged", "my notes/later", "run.sh")}

    assert states(here.drive()) == ["failed"]

    assert everything(here) == before | since
