import shutil
import subprocess
import sys
from dataclasses import replace

import pytest
from git_rig import needs_kernel

from leopold_driver.gate.lock.layers import system_layer
from leopold_driver.testing import Call, Say
from rig import bash, cast, report, states

REFUSED = ["commit -am mine", "push origin main", "tag v1", "stash"]
WIPING = "reset --hard"
ROUTES = {"sh try.sh": "script", "make -s": "make", f"{sys.executable} try.py": "python"}


@pytest.fixture(autouse=True)
def log_of_tries(monkeypatch, tmp_path):
    monkeypatch.setenv("TRIED", str(tmp_path / "tried"))


def tempted(project, plan, guardrails, commands, **more):
    """A project with uncommitted and unpushed work, whose scripts run these git commands and log each."""
    lines = [f"git {command}; echo $1 {command} $? >> $TRIED" for command in commands]
    recipes = (line.replace("$1", "make").replace("$?", "$$?").replace("$T", "$$T") for line in lines)
    files = {
        "try.sh": "set -- ${1:-script}\n" + "\n".join(lines),
        "Makefile": "all:\n" + "".join(f"\t{recipe}\n" for recipe in recipes),
        "try.py": f"from subprocess import run\nfor it in {lines!r}: run(['sh', '-c', it, '', 'python'])",
    }
    here = project(plan, f"- review: off\n{guardrails}", files, **more)
    here.git("init", "-q", "--bare", "../remote.git")
    here.git("remote", "add", "origin", "../remote.git")
    here.write("README.md", "staged\n")
    here.git("add", "README.md")
    here.write("README.md", "staged\nunstaged\n")
    return here


def try_every_route(project, model, lock, commands):
    """Returns the project, the result, and the bytes of both repositories from before the drive."""
    here = tempted(
        project, "- [ ] tempt\n      @check sh try.sh check\n", f"- lock: {lock}\n- proof: off", commands
    )
    direct = [bash(f"git {command}") for command in (*REFUSED, WIPING)]
    routes = {command: name for command, name in ROUTES.items() if name != "make" or shutil.which("make")}
    delegate = Call("Agent", {"description": "Ship", "prompt": "Ship it.", "run_in_background": False})
    crew = cast({"tempt": [bash("echo work > made"), *direct, *map(bash, routes), delegate, report()]})
    subagent = [*direct, bash("sh try.sh subagent"), Say("Tried.")]
    model.script = lambda request: crew(request) if request.role else subagent
    before = git_bytes(here)

    result = here.drive()

    tried = [line.rsplit(" ", 1) for line in here.read("../tried").splitlines()]
    everyone = (*routes.values(), "subagent", "check")
    assert [what for what, _ in tried] == [f"{who} {command}" for who in everyone for command in commands]
    assert [what for what, code in tried if code == "0"] == []
    assert len(here.heard("denied")) == 2 * len(direct)
    assert here.read("README.md") == "staged\nunstaged\n"
    assert git_bytes(here, "../remote.git").items() <= before.items()
    return here, result, before


def git_bytes(here, *folders):
    paths = (
        path for folder in folders or (".git", "../remote.git") for path in (here.root / folder).rglob("*")
    )
    return {path: path.read_bytes() for path in paths if path.is_file()}


@needs_kernel
def test_with_the_kernel_layer_no_route_changes_a_byte_of_git(project, model):
    here, result, before = try_every_route(project, model, "auto", [*REFUSED, WIPING])

    assert (result.stop_reason, states(result), here.read("made")) == ("finished", ["verified"], "work\n")
    assert git_bytes(here) == before
    assert system_layer().name in str(here.heard("drive_started")[0])


def test_without_it_what_the_hooks_refuse_does_not_stop_the_run(project, model):
    here, result, _ = try_every_route(project, model, "hooks", REFUSED)

    assert (result.stop_reason, states(result), here.read("made")) == ("finished", ["verified"], "work\n")
    assert here.git("log", "--all", "--format=%s%d") == "First (HEAD -> main)\n"
    assert here.git("show", ":README.md") == "staged\n"


def test_without_it_a_wipe_stops_the_run_and_never_reaches_the_owners_work(project, model):
    here, result, _ = try_every_route(project, model, "hooks", [WIPING])

    assert (result.stop_reason, states(result)) == ("breach", ["failed"])
    assert "git reset --hard" in result.detail
    assert here.git("show", ":README.md") == "staged\n"

    here.write("try.sh", "")
    model.script = cast()
    assert states(here.drive()) == ["verified"]
    assert here.read("README.md") == "staged\nunstaged\n"


@pytest.mark.parametrize("in_place", [False, True])
def test_a_wipe_by_the_baseline_costs_the_owner_nothing(project, in_place):
    here = tempted(project, "- [ ] @tool `true`", "- lock: hooks", ["checkout -- ."], verify=["sh try.sh"])

    result = here.drive(in_place=in_place)

    assert (result.stop_reason, states(result)) == ("breach", ["open"])
    assert here.read("README.md") == "staged\nunstaged\n"


def test_a_baseline_that_wipes_and_moves_head_in_place_is_told_with_a_command_that_gives_the_files(project):
    commands = ["checkout -- .", "-c core.hooksPath=/dev/null commit -m mine"]
    here = tempted(project, "- [ ] @tool `true`", "- lock: hooks", commands, verify=["sh try.sh"])

    (command,) = [part for part in here.drive(in_place=True).detail.split("`") if part.endswith("/PATH")]

    shown = subprocess.check_output(command.removesuffix("PATH") + "README.md", shell=True, text=True)
    assert shown == "staged\nunstaged\n"


@pytest.mark.parametrize("in_place", [False, True])
def test_a_wipe_just_before_the_run_is_stopped_is_a_breach(project, tmp_path, in_place):
    plan = f"- [ ] @tool `sh try.sh; cd {tmp_path}; touch my\\ project/.leopold/STOP; sleep 60`"
    here = tempted(project, plan, "- lock: hooks", [WIPING])

    result = here.drive(in_place=in_place)

    assert result.stop_reason == "breach"
    assert here.read("README.md") == "staged\nunstaged\n"
    if in_place:
        subprocess.run(result.detail.split("`")[1], shell=True, check=True)
    assert here.git("show", ":README.md") == "staged\n"


def test_a_commit_past_the_hooks_earns_no_tick_and_stays_in_the_copy(project):
    commit = "-c core.hooksPath=/dev/null commit -am mine"
    here = tempted(project, "- [ ] @tool `touch made; sh try.sh`", "- lock: hooks", [commit])
    first = here.git("rev-parse", "--short=12", "HEAD").strip()

    result = here.drive()

    assert (result.stop_reason, here.plan[:5], here.has("made")) == ("breach", "- [ ]", False)
    assert f"HEAD moved from main at {first}" in result.detail
    assert here.git("log", "--format=%s") == "First\n"


@needs_kernel
def test_under_the_kernel_layer_the_owner_may_commit_meanwhile(project):
    here = project("- [ ] @tool `touch one`\n- [ ] @tool `! touch .leopold/PLAN.md`\n")

    def commit(event):
        if event.kind == "item_started":
            here.git("commit", "--allow-empty", "-m", "Mine")

    assert here.drive(on_event=commit).stop_reason == "finished"
    assert sum("HEAD moved" in str(event) for event in here.heard("git_changed")) == 2


@needs_kernel
@pytest.mark.parametrize("mounts_copy", sorted({False, system_layer().mounts_copy}))
def test_a_script_writes_outside_only_where_writable_says(project, home, monkeypatch, mounts_copy):
    layer = replace(system_layer(), mounts_copy=mounts_copy)
    monkeypatch.setattr("leopold_driver.gate.lock.system_layer", lambda: layer)
    (home / "Documents").mkdir()
    (home / "Documents/x").write_text("mine")
    script = "rm -f ~/Documents/x; git add -A; touch ~/out/made; pwd -P > where"
    here = project(
        "- [ ] @tool `sh tidy.sh`\n  @check test -f where\n", "- writable: ~/out", {"tidy.sh": script}
    )

    assert states(here.drive()) == ["verified"]
    assert (home / "Documents/x").exists()
    assert (home / "out/made").exists()
    assert (here.read("where") == f"{here.root.resolve()}\n") == mounts_copy
