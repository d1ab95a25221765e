import asyncio
import os
import sys
import tracemalloc

import anyio
import psutil
import pytest
from processes.jobs import Sleepers, either_wrapper

from leopold_driver.check_output import GAP
from leopold_driver.processes import Confinement, keeper, run_command
from leopold_driver.processes.output import MOST_CHARACTERS, Excerpt

pytestmark = pytest.mark.anyio


@pytest.fixture
def run(tmp_path):
    def run(command, *, timeout=30, stdin=None, **confinement):
        confinement = Confinement(**confinement)
        return run_command(command, cwd=tmp_path, timeout=timeout, stdin=stdin, confinement=confinement)

    return run


@either_wrapper
async def test_output_and_exit_code_come_back(run, wrapper, tmp_path):
    result = await run(r"pwd -P; printf 'b\xff' >&2; [[ -t 0 || -t 1 ]] || exit 3", wrapper=wrapper)
    assert (result.exit_code, result.passed, result.timed_out) == (3, False, False)
    assert result.output == f"{tmp_path.resolve()}\nb\ufffd"
    assert (await run("kill -9 $$", wrapper=wrapper)).exit_code == 137
    assert (await run("yes | head -1", wrapper=wrapper)).output == "y\n"


async def test_stdin_is_empty_unless_given(run):
    assert (await run("cat")).passed
    assert (await run("wc -c", stdin=b"x" * 1_000_000)).output.strip() == "1000000"
    assert (await run("true", stdin=b"x" * 1_000_000)).passed


async def test_a_command_that_cannot_start_fails_with_the_cause(run, tmp_path):
    no_wrapper = await run("true", wrapper=("no-such-wrapper",))
    no_folder = await run_command("true", cwd=tmp_path / "gone", timeout=5)
    assert (no_wrapper.exit_code, no_folder.exit_code) == (127, 127)
    assert "no-such-wrapper" in no_wrapper.output
    assert "gone" in no_folder.output


async def test_inherited_variables_are_dropped_before_ours_are_set(run, monkeypatch):
    for name in ("BOT_TOKEN", "BOT_NAME", "OTHER"):
        monkeypatch.setenv(name, "inherited")
    command = 'echo "${BOT_TOKEN-none} $BOT_NAME $OTHER"; ps -ww -o args= -p $PPID'
    result = await run(command, unset=("BOT_*",), env={"BOT_NAME": "hush"})
    variables, keeper_line = result.output.splitlines()
    assert variables == "none hush inherited"
    assert "keeper.py" in keeper_line
    assert "hush" not in keeper_line + repr(Confinement(env={"BOT_NAME": "hush"}))


async def test_a_flood_of_output_takes_little_memory(run):
    await run("true")
    tracemalloc.start()
    try:
        result = await run("echo first; head -c 200000000 /dev/zero; echo last")
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert result.output.startswith("first\n")
    assert result.output.endswith("last\n")
    assert result.output.count(GAP) == 1
    assert peak < 20_000_000


def excerpt_of(output):
    excerpt = Excerpt()
    stream = output.encode()
    for at in range(0, len(stream), 65_521):
        excerpt.add(stream[at : at + 65_521])
    return str(excerpt)


def test_escapes_and_progress_do_not_count_towards_the_limit():
    colours = "\x1b[38;5;196mé\x1b[0m\n" * 5000
    progress = "\r\x1b[Kdownloading 50%" * 150_000
    assert excerpt_of(f"{colours}{progress}\rdone\r\nend") == "é\n" * 5000 + "done\nend"


def test_a_failure_in_the_middle_is_kept_and_no_line_is_split():
    usual = "this went well, and there is no more to say about it\n"
    noise = usual * 400_000
    failure = "not ok 7 - adds tax\n  expected: 2\n"
    output = excerpt_of(f"first\n{noise}{failure}{noise}last\n")
    assert failure in output
    assert len(output) <= MOST_CHARACTERS
    rare = [line for line in output.splitlines(keepends=True) if line != usual]
    assert "".join(rare) == f"first\n{GAP}{failure}{GAP}last\n"


@either_wrapper
@pytest.mark.parametrize("end", ["exit", "cancel", "sigterm"])
async def test_nothing_outlives_a_command_and_nothing_else_is_touched(run, wrapper, end, tmp_path):
    ours = Sleepers()
    command = f"trap '' TERM; {ours.three}; until [ -e go ]; do sleep 0.01; done"
    async with await anyio.open_process(Sleepers().one.split()) as bystander:
        running = asyncio.create_task(run(command, wrapper=wrapper))
        await ours.reach(3)
        if end == "exit":
            (tmp_path / "go").touch()
        elif end == "cancel":
            running.cancel()
        else:
            (its_keeper,) = [
                child for child in psutil.Process().children() if keeper.__file__ in child.cmdline()
            ]
            assert os.getsid(its_keeper.pid) != os.getsid(0)
            its_keeper.terminate()
        await asyncio.wait([running])
        assert (ours.running(), bystander.returncode) == ([], None)
        bystander.kill()
    assert running.cancelled() if end == "cancel" else running.result().passed == (end == "exit")


@either_wrapper
async def test_the_deadline_ends_the_tree_and_keeps_the_output(run, wrapper):
    ours = Sleepers()
    result = await run(f"{ours.three}; echo begun; {ours.one}", timeout=0.7, wrapper=wrapper)
    assert (result.timed_out, result.exit_code, result.passed) == (True, None, False)
    assert (result.output, ours.running()) == ("begun\n", [])


@either_wrapper
async def test_the_tree_dies_with_its_launcher(wrapper):
    ours = Sleepers()
    code = f"""
import asyncio
from leopold_driver.processes import *
confinement = Confinement({wrapper!r})
asyncio.run(run_command({f"{ours.three}; {ours.one}"!r}, cwd=".", timeout=60, confinement=confinement))
"""
    async with await anyio.open_process([sys.executable, "-c", code]) as launcher:
        await ours.reach(4)
        launcher.kill()
    await ours.reach(0)


async def test_user_is_set_where_a_scheduler_left_it_out(run, monkeypatch):
    monkeypatch.delenv("USER", raising=False)
    assert (await run('[ "$USER" = "$(id -un)" ]')).passed
    monkeypatch.setenv("USER", "ann")
    assert (await run("echo $USER")).output == "ann\n"
