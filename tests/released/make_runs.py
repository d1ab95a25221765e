"""Has a released version write the runs in `runs/`. It needs bubblewrap.

    PYTHONPATH=tests python tests/released/make_runs.py RELEASE/src [NAME...]

The stored runs are from commit 8cc131c, whose journal has version 1. Never make them again with a later
release: before a format changes, store that release's runs beside them, under new names.
"""

import os
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from released.archive import pack

from leopold_driver.testing import Hang, ScriptedModel
from rig import Project, ask, bash, cast, report, wait_for

PLAN = "- [ ] one\n- [ ] two\n"
HALF_OF_TWO = {"two": "echo half > half; echo more >> README.md"}
GIT_CONFIG = (
    "[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\ntemplateDir =\n"
)


def project(root, plan=PLAN, guardrails="- review: off", check="test -f README.md"):
    return Project(root, plan, guardrails, verify=[check])


def run(here, command, *arguments, exit_code=0):
    ran = here.leopold(command, *arguments)
    assert ran.returncode == exit_code, ran


def kill_at(moment, here, command, *arguments):
    script = Path(__file__).with_name("killed_at.py")
    line = [sys.executable, script, moment, command, here.brief, *arguments]
    ran = subprocess.run(line, cwd=here.root, capture_output=True)
    assert ran.returncode == -signal.SIGKILL, ran


def interrupt(here, model, workers, end, *arguments):
    """Call `end` with the drive's process once each of these workers has run its command."""
    halfway = []

    def worker(request):
        yield bash(workers[request.item])
        halfway.append(request.item)
        yield Hang()

    model.script = cast(dict.fromkeys(workers, worker))
    with here.start(*arguments) as driver:
        wait_for(lambda: len(halfway) == len(workers))
        end(driver)
        driver.communicate()
    # The processes of a killed drive take a moment to follow it.
    time.sleep(3)


def finished(root, model):
    model.script = cast({"one": [ask(), bash("echo made > one"), report()]})
    run(project(root, guardrails=""), "drive")


def parked(root, model):
    model.script = cast({"two": [bash(HALF_OF_TWO["two"]), report("blocked", "Which key do I use?")]})
    here = project(root)
    run(here, "drive", exit_code=3)
    return here


def answer_unread(root, model):
    here = parked(root, model)
    kill_at("before decided", here, "answer", "2", "Use the test key.")


def stopped(root, model):
    here = project(root)
    interrupt(here, model, HALF_OF_TWO, lambda driver: run(here, "stop"))


def killed(root, model):
    interrupt(project(root), model, HALF_OF_TWO, subprocess.Popen.kill)


def killed_jobs(root, model):
    here = project(root, "- [ ] one\n- [ ] (after: 1) two\n- [ ] (after: 1) three\n")
    workers = HALF_OF_TWO | {"three": "echo third > third"}
    interrupt(here, model, workers, subprocess.Popen.kill, "--jobs", "2")


def killed_before_tick(root, model):
    kill_at("after item_landed", project(root), "drive")


def pending(root, model):
    run(project(root, "- [ ] one\n", check="test -f green"), "drive", exit_code=3)


def committed(root, model):
    here = project(root)
    run(here, "drive")
    run(here, "commit")
    return here


def undone(root, model):
    run(committed(root, model), "undo", "1")


def commit_staged(root, model):
    here = project(root)
    run(here, "drive")
    kill_at("before update-ref", here, "commit")


def commit_unrecorded(root, model):
    here = project(root)
    run(here, "drive")
    kill_at("before committed", here, "commit")


MAKERS = [
    *(finished, parked, answer_unread, pending),
    *(stopped, killed, killed_jobs, killed_before_tick),
    *(committed, undone, commit_staged, commit_unrecorded),
]


def store(maker, source):
    # A name from `tempfile` may have an underscore, which the report would escape.
    scratch = Path(tempfile.gettempdir(), secrets.token_hex(8)).resolve()
    home, root = scratch / "home", scratch / "my project"
    home.mkdir(parents=True)
    (home / ".gitconfig").write_text(GIT_CONFIG)
    with ScriptedModel(cast()) as model:
        environment = model.environment(home) | {"PYTHONPATH": str(source), "TZ": "UTC"}
        os.environ.clear()
        os.environ.update({name: value for name, value in environment.items() if not name.startswith("GIT_")})
        maker(root, model)
    pack(root, maker.__name__)
    shutil.rmtree(scratch)


def main(source, *names):
    # Otherwise the installed version would write the runs, and nothing would say so.
    assert Path(source, "leopold_driver").is_dir(), f"{source} is not the src folder of a release"
    for maker in MAKERS:
        if not names or maker.__name__ in names:
            store(maker, Path(source).resolve())


if __name__ == "__main__":
    main(*sys.argv[1:])
