import subprocess
from contextlib import suppress

import psutil
import pytest
from processes.jobs import Sleepers, needs_bwrap

from leopold_driver.testing import Call, Hang
from rig import bash, cast, conversations, heard_by, report, states, wait_for


def test_deadlines_end_a_silent_model_and_a_hung_check_with_their_children(project, model):
    ours = Sleepers()
    plan = f"""\
        - [ ] silent
        - [ ] @tool `true`
              @check {ours.three}; {ours.one}
        - [ ] @tool `read line`
        - [ ] @tool `sleep 1`
        """
    here = project(plan, "- max_attempts: 1\n- max_failures: 9\n- item_timeout: 3s\n- check_timeout: 1s")
    model.script = cast({"silent": [bash(ours.three), Hang()]})

    result = here.drive()

    assert states(result) == ["failed", "failed", "failed", "verified"]
    for item, cause in zip(result.items, ("item_timeout", "timed out", "exit 1"), strict=False):
        assert cause in item.why
    assert (ours.running(), result.cost_known) == ([], False)


def test_a_huge_tool_result_and_a_check_that_prints_half_a_gigabyte_fit_in_memory(project, model):
    here = project("- [ ] a\n      @check head -c 500000000 /dev/zero\n", "- review: off\n- proof: off")
    # An edit's result holds the whole of the old file.
    big = {"file_path": "big"}
    edit = Call("Edit", big | {"old_string": "long", "new_string": "wide", "replace_all": True})
    here.write("big", "long\n" + "a line of the big file\n" * 230_000)
    model.script = cast({"a": [bash("cat big"), Call("Read", big | {"limit": 1}), edit, report()]})
    peak = 0

    with here.start() as driver:
        process = psutil.Process(driver.pid)

        def ended():
            nonlocal peak
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, process.memory_info().rss)
            return driver.poll() is not None

        wait_for(ended)

    assert (driver.returncode, here.read("big")[:5]) == (0, "wide\n")
    assert 0 < peak < 400e6


def test_a_sleeping_worker_costs_nothing_until_its_job_ends_or_the_wait_is_up(project, model):
    here = project("- [ ] a\n      @check test -f built\n", "- review: off\n- proof: off\n- max_attempts: 1")
    job = bash(f"until [ -e {here.outside('go')} ]; do sleep 0.05; done; touch built", run_in_background=True)
    model.script = cast({"a": [job, report("sleeping", sleep_seconds=1), report("sleeping"), report()]})

    def let_the_job_end_in_the_second_sleep(event):
        if event.kind == "waiting" and len(here.heard("waiting")) == 2:
            here.write("../go", "")

    assert states(here.drive(on_event=let_the_job_end_in_the_second_sleep)) == ["verified"]
    assert (conversations(model, "worker"), len(model.requests)) == (1, 4)
    assert "sleep is up" in model.requests[2].latest
    assert "job has ended" in model.requests[3].latest


def test_a_background_tasks_own_result_settles_nothing_and_checks_wait_for_its_edits(project, model):
    here = project("- [ ] a\n      @check test -f late\n", "- max_attempts: 1")
    job = bash(f"until [ -e {here.outside('go')} ]; do sleep 0.05; done", run_in_background=True)
    model.script = cast({"a": [job, report(), bash("sleep 0.3; echo late > late"), report("blocked")]})

    result = here.drive(on_event=lambda event: event.kind == "turn_ended" and here.write("../go", ""))

    assert states(result) == ["verified"]
    assert "+late" in heard_by(model, "reviewer")[0].prompt


@pytest.mark.parametrize("lock", ["hooks", pytest.param("kernel", marks=needs_bwrap)])
def test_no_server_outlives_its_item_and_no_other_process_is_touched(project, model, lock):
    ours, left = Sleepers(), []
    here = project(f"- [ ] a\n      @check {ours.three}\n", f"- review: off\n- lock: {lock}")

    def worker(request):
        yield bash(f"touch a; {ours.three}")
        wait_for(lambda: len(ours.running()) == 4)
        yield report()

    model.script = cast({"a": worker})
    with subprocess.Popen(ours.one.split(), cwd=here.root) as bystander:
        try:
            here.drive(on_event=lambda event: event.kind == "item_landed" and left.extend(ours.running()))
        finally:
            bystander.kill()

    assert [process.pid for process in left] == [bystander.pid]


def test_the_machine_is_kept_awake_for_as_long_as_the_run(project, stand_in, tmp_path):
    ours, asked = Sleepers(), tmp_path / "asked"
    # This one may not block sleep, as a user in an SSH session may not.
    script = f'case "$*" in *what=sleep*) exit 1;; esac; echo "$@" > "{asked}"; exec {ours.one}'
    stand_in("caffeinate" if psutil.MACOS else "systemd-inhibit", script)
    here, awake = project(f"- [ ] @tool `until [ -s '{asked}' ]; do sleep 0.02; done`"), []

    here.drive(on_event=lambda event: event.kind == "item_landed" and awake.extend(wait_for(ours.running)))

    assert ("-i" if psutil.MACOS else "--what=idle") in asked.read_text().split()
    assert (len(awake), ours.running()) == (1, [])
