import json
import sys
from pathlib import Path

import psutil
import pytest
from fork_rig import run_forked
from processes.jobs import Sleepers

from leopold_driver.driver.journal.folder import StateFolder
from leopold_driver.testing import Hang
from rig import ask, bash, cast, conversations, heard_by, in_turn, report, states, verdict, wait_for

WITH_SMALL_FILES = """
import resource
from leopold_driver.cli.leopold import main

resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
main()
"""


def journal_of(here):
    return StateFolder(here.brief / "PLAN.md").journal


def test_a_kill_at_each_journal_record_changes_nothing_in_the_end(project):
    plan = "- [ ] @tool `echo made > a`\n- [ ] @tool `echo junk > README.md; touch junk; false`\n"
    here = project(plan, "- lock: hooks")

    cuts = run_forked([Path(__file__).with_name("cut.py"), here.root])

    records = len(journal_of(here).read_text().splitlines()) - 1
    files = {"README.md": "A project.\n", "a": "made\n"}
    end = [["verified", "failed"], plan.replace("[ ]", "[x]", 1), files]
    assert (records > 10, cuts.stderr) == (True, "")
    assert [json.loads(line) for line in cuts.stdout.splitlines()] == [end] * records


def test_a_kill_mid_turn_loses_no_spend_no_edit_and_none_of_the_owners_later_work(project, model):
    here, ours = project("- [ ] a\n      @check false\n", "- max_attempts: 1"), Sleepers()
    first = [ask(), bash(f"echo half > a; {ours.three}; {ours.one}")]
    model.script = cast({"a": in_turn(first, [ask(), report()])})

    with here.start() as driver:
        wait_for(lambda: len(ours.running()) == 4)
        family = psutil.Process(driver.pid).children(recursive=True)
        driver.kill()
    wait_for(lambda: not any(map(is_alive, family)))
    killed = here.status()
    here.write("mine", "later")
    here.write(".leopold/STOP", "")
    here.drive()
    (here.brief / "STOP").unlink()
    result = here.drive()

    assert (killed["stop_reason"], killed["cost_known"]) == ("interrupted", False)
    assert (killed["cost_usd"], len(model.requests)) == (pytest.approx(result.cost_usd * 3 / 5), 5)
    assert "+half" in heard_by(model, "worker")[-1].prompt
    assert (states(result), here.has("a"), here.read("mine")) == (["failed"], False, "later")
    assert (here.decisions.count("## D"), conversations(model, "judge")) == (1, 1)


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize(("edited", "workers"), [(False, 1), (True, 2)])
def test_work_that_was_reported_done_is_proved_again_but_not_redone(project, model, edited, workers):
    here = project("- [ ] a\n      @check test -f a\n")

    def cut_off(request):
        here.write(".leopold/STOP", "")
        return Hang()

    model.script = cast(reviewer=cut_off)
    assert states(here.drive()) == ["open"]
    (here.brief / "STOP").unlink()
    if edited:
        here.write("a", "the owner's\n")

    model.script = cast(reviewer=verdict())
    assert states(here.drive()) == ["verified"]
    assert (conversations(model, "worker"), len(here.heard("checked"))) == (workers, 2)


@pytest.mark.parametrize("torn", [b'{"kind": "item_lan', b'\0\0\0\0"data": {}}\n'])
def test_a_torn_record_and_a_half_written_plan_are_dropped(project, torn):
    here = project("- [ ] @tool `echo once >> a`\n- [ ] @tool `test -f b`\n")
    here.drive()
    journal_of(here).write_bytes(journal_of(here).read_bytes() + torn)
    here.write(".leopold/.PLAN.md.0a1b2c3d.leopold-draft", "- [x")
    here.write("b", "")

    assert states(here.drive()) == states(here.status()) == ["verified", "verified"]
    assert (here.read("a"), list(here.brief.glob(".*"))) == ("once\n", [])


def test_a_full_disk_stops_the_run_and_the_next_drive_goes_on(project):
    here = project("".join(f"- [ ] @tool `touch {n}`\n" for n in range(8)), "- lock: hooks")

    # No file may grow past 4 KB, which the journal does half-way through.
    full = run_forked([sys.executable, "-c", WITH_SMALL_FILES, "drive", here.brief])

    assert (full.returncode, "File too large" in full.stdout, full.stderr) == (1, True, "")
    assert 0 < here.plan.count("[x]") < 8
    ticked = here.plan.count("[x]")
    assert states(here.drive()) == ["verified"] * 8
    assert min(event.item for event in here.heard("attempt_started")) > ticked
