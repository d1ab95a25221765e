import os
import pty
import shutil
import signal

import pytest
from fork_rig import Forked
from processes.jobs import Sleepers

from leopold_driver.testing import Fail
from rig import LEOPOLD, bash, cast, heard_by, report, states, wait_for

# None of the jobs below ever ends by itself, so a drive that ends at all did not wait for it.
PATIENCE = 20


def until(name):
    return f"until [ -e {name} ]; do sleep 0.02; done"


def test_stop_ends_a_tool_call_with_the_work_kept(project, model):
    here, ours = project("- [ ] a", "- review: off"), Sleepers()
    model.script = cast({"a": [bash(f"echo kept > a; trap '' TERM; {ours.one}")]})

    with here.start() as driver:
        wait_for(ours.running)
        assert here.leopold("stop").returncode == 0
        assert driver.wait(PATIENCE) == 4

    assert (ours.running(), here.has("a"), here.status()["stop_reason"]) == ([], False, "stopped")
    assert "+kept" in here.leopold("diff", "1").stdout


def test_the_stop_file_ends_a_wait_and_holds_until_it_is_removed(project, model):
    here = project("- [ ] a", "- review: off\n- max_attempts: 1")
    model.script = cast({"a": [bash("echo kept > a"), report("sleeping"), Fail(500)]})

    result = here.drive(on_event=lambda event: event.kind == "waiting" and here.write(".leopold/STOP", ""))
    assert (result.stop_reason, here.drive().stop_reason, len(model.requests)) == ("stopped", "stopped", 2)

    (here.brief / "STOP").unlink()
    model.script = cast({"a": [report()]})
    assert states(here.drive()) == ["unverified"]
    assert "+kept" in heard_by(model, "worker")[-1].prompt


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_the_run_with_the_work_kept(project, number):
    ours = Sleepers()
    here = project(f"- [ ] @tool `echo kept > a; {ours.three}; {ours.one}`")

    with here.start() as driver:
        wait_for(lambda: len(ours.running()) == 4)
        driver.send_signal(number)
        assert driver.wait(PATIENCE) == 130
        assert "all work kept" in driver.stdout.read()

    assert (ours.running(), here.plan[:5]) == ([], "- [ ]")
    assert "+kept" in here.leopold("diff", "1").stdout


def test_closing_the_terminal_stops_the_run_in_good_order(project):
    ours = Sleepers()
    here = project(f"- [ ] @tool `{ours.one}`")
    window, terminal = pty.openpty()

    with Forked([LEOPOLD, "drive", here.brief], streams=[terminal] * 3) as driver:
        os.close(terminal)
        wait_for(ours.running)
        os.close(window)
        driver.send_signal(signal.SIGHUP)
        assert driver.wait(PATIENCE) == 130

    assert (ours.running(), "all work kept" in here.status()["detail"]) == ([], True)


def test_a_closed_pipe_stops_nothing_and_after_item_finishes_the_item_first(project, tmp_path):
    here = project(f"- [ ] @tool `touch {tmp_path}/begun; {until(tmp_path / 'go')}`\n- [ ] @tool `true`\n")

    with here.start() as driver:
        wait_for(lambda: here.has("../begun"))
        driver.stdout.close()
        here.leopold("stop", "--after-item")
        here.write("../go", "")
        assert driver.wait(PATIENCE) == 4

    assert states(here.status()) == ["verified", "open"]


def test_a_stop_does_not_wait_for_the_first_snapshot(project, stand_in, tmp_path):
    here, slow = project("- [ ] @tool `true`", verify=["true"]), tmp_path / "slow"
    stall = f"touch '{slow}'; while [ -e '{slow}' ]; do sleep 0.02; done"
    stand_in("git", f'case "$*" in *fast-import*) {stall};; esac; exec {shutil.which("git")} "$@"')

    with here.start() as driver:
        wait_for(slow.exists)
        here.write(".leopold/STOP", "")
        try:
            assert driver.wait(PATIENCE) == 4
        finally:
            slow.unlink()
