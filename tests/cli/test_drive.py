import json
import subprocess
import sys
import threading

import pytest
from command_rig import leopold_in

from rig import bash, cast, report, states


def test_a_dry_run_shows_all_that_would_be_used_and_calls_nothing(project, model, home):
    here = project(
        "- [x] old\n- [ ] [bold]new\n      @check make it\n", "- budget_usd: 5", verify=["make test"]
    )

    shown = leopold_in(here, "drive", "--dry-run", "--budget-usd", "7")
    whole = json.loads(leopold_in(here, "drive", "--dry-run", "--json").stdout)

    assert shown.returncode == 0
    assert all(
        text in shown.stdout for text in (str(here.root), "[bold]new", "make it", "make test", "$7.00")
    )
    assert (whole["stop_reason"], whole["cost_usd"], states(whole)) == (None, 0, ["done", "open"])
    assert (whole["items"][1]["number"], whole["items"][1]["text"]) == (2, "[bold]new")
    assert model.requests == []
    assert not (home / ".local").exists()


@pytest.mark.parametrize(
    ("plan", "flags", "code", "message"),
    [
        ("- [x] old", [], 0, "Every box is ticked"),
        ("no boxes", [], 2, "PLAN.md"),
        ("- [ ] one", ["--max-attempts", "none"], 2, "max_attempts"),
        ("- [ ] @tool false", [], 3, "Needs you"),
        ("- [ ] @tool false\n- [ ] two", ["--max-failures", "1"], 4, "max_failures"),
    ],
)
def test_exit_codes(project, model, plan, flags, code, message):
    ran = leopold_in(project(plan), "drive", *flags)

    assert ran.returncode == code
    assert message in ran.stdout + ran.stderr
    assert "Traceback" not in ran.stderr
    assert model.requests == []


def test_no_login_ends_the_run_with_what_to_do(project, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    here = project("- [ ] one\n- [ ] two\n")

    ran = leopold_in(here, "drive")

    assert ran.returncode == 1
    assert "ANTHROPIC_API_KEY" in ran.stdout
    assert (here.status()["stop_reason"], states(here.status())) == ("error", ["open", "open"])


def test_status_shows_a_run_from_another_terminal_and_a_second_drive_is_refused(project, model):
    here = project("- [ ] one\n- [ ] (after: 1) @tool true\n", "- review: off")
    working, may_finish = threading.Event(), threading.Event()

    def worker(request):
        yield bash("touch one")
        working.set()
        may_finish.wait(60)
        yield report(summary="Red \x1b[31m text.")

    model.script = cast({"one": worker})
    with here.start() as first:
        assert working.wait(60)
        during, second = here.status(), leopold_in(here, "drive")
        may_finish.set()
        output = first.communicate()[0]

    assert (during["stop_reason"], states(during)) == (None, ["running", "waiting"])
    assert second.returncode == 1
    assert f"process {first.pid}" in second.stderr
    assert first.returncode == 0
    assert "item 1: unverified" in output
    assert "\x1b" not in output
    assert "1 verified, 1 unverified" in here.leopold("status").stdout


@pytest.mark.parametrize("arguments", [["--help"], ["status"], ["drive", "--dry-run"]])
def test_commands_that_call_no_model_load_nothing_heavy(project, arguments):
    here = project("- [ ] one")
    program = "from leopold_driver.cli.leopold import main; main()"

    ran = subprocess.run(
        [sys.executable, "-X", "importtime", "-c", program, *arguments],
        cwd=here.root,
        capture_output=True,
        text=True,
        check=True,
    )

    loaded = {line.rpartition("|")[2].strip() for line in ran.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"claude_agent_sdk", "jinja2", "anyio", "tree_sitter"}


def test_inner_boxes_are_not_counted_as_items(project):
    here = project("- [x] old\n  - [x] its part\n- [ ] @tool true\n  - [ ] a part\n  - [ ] another\n")

    ran = leopold_in(here, "drive")

    assert here.plan.count("[x]") == 5
    assert "1 verified, 1 done; $0.00" in ran.stdout
    assert "1 verified, 1 done; $0.00" in here.leopold("status").stdout
    assert here.read(".leopold/REPORT.md").startswith("# 1 verified, 1 done; $0.00")


def test_a_pending_item_whose_work_is_stashed_is_not_ticked_without_it(project):
    here = project("- [ ] @tool `echo work >> README.md`\n", verify=["test -f ready"])
    assert states(here.drive()) == ["pending"]
    here.git("stash", "--", "README.md")
    here.write("ready", "")

    here.drive()

    assert ("[x]" in here.plan) == ("work" in here.read("README.md"))
