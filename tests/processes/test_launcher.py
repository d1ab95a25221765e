"""Commands that one keeper runs in turn."""

from contextlib import suppress

import anyio
import psutil
import pytest

from leopold_driver.processes import Confinement, run_command
from leopold_driver.processes.launcher import Launcher

pytestmark = pytest.mark.anyio


def keepers():
    return {child for child in psutil.Process().children() if "keeper.py" in " ".join(child.cmdline())}


@pytest.fixture
async def ready(tmp_path):
    """A way to run commands, and the keeper that an earlier one has left waiting."""
    launcher, before = Launcher(), keepers()

    async def run(command, timeout=20, **settings):
        confinement = Confinement(unset=("PYTEST_CURRENT_TEST",), **settings)
        return await run_command(
            command, cwd=tmp_path, timeout=timeout, confinement=confinement, launcher=launcher
        )

    await run("echo earlier")
    (kept,) = keepers() - before
    yield run, kept
    await launcher.aclose()
    assert keepers() <= before


async def test_the_waiting_keeper_runs_the_command_and_ends_what_it_left(ready, tmp_path):
    run, kept = ready
    result = await run("setsid sleep 60 & echo $! $PPID $W; exit 3", wrapper=("env", "W=wrapped"))
    left, parent, word = result.output.split()
    assert (result.exit_code, int(parent), word) == (3, kept.pid, "wrapped")
    assert not psutil.pid_exists(int(left))


async def test_a_deadline_ends_its_command(ready):
    run, kept = ready
    assert (await run("sleep 60", timeout=0)).timed_out
    assert not kept.is_running()


async def test_a_command_gets_its_own_variables_and_not_the_last_ones(ready):
    run, _ = ready
    assert (await run("echo $TOKEN.", env={"TOKEN": "secret"})).output.strip() == "secret."
    assert (await run("echo $TOKEN.")).output.strip() == "."


async def test_a_folder_that_was_made_anew_is_entered_anew(ready, tmp_path):
    run, _ = ready
    tmp_path.rmdir()
    tmp_path.mkdir()
    (tmp_path / "new").touch()
    assert (await run("test -f new")).passed


async def test_a_keeper_that_was_killed_while_waiting_is_replaced(ready):
    run, kept = ready
    kept.kill()
    while kept.is_running():
        await anyio.sleep(0.01)
    assert (await run("true")).passed


async def test_a_command_too_long_for_the_pipe_runs_once(ready, tmp_path):
    run, _ = ready
    assert (await run(f"echo ran >> log # {'x' * 100_000}")).passed
    assert (tmp_path / "log").read_text() == "ran\n"


async def test_a_command_gets_no_output_and_no_input_of_the_last_ones(ready, tmp_path):
    run, kept = ready
    assert (await run("echo first; kill -9 $$")).exit_code == 137
    result = await run("cat; echo second $PPID; ls /dev/fd/")
    assert result.output.split() == ["second", str(kept.pid), "0", "1", "2", "3"]


async def test_a_command_that_ends_its_keeper_fails_and_the_next_gets_another(ready):
    run, _ = ready
    assert not (await run("kill $PPID; sleep 60")).passed
    assert (await run("true")).passed


async def test_commands_at_once_do_not_share_a_keeper(ready):
    run, _ = ready
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(run, "touch first; until [ -e second ]; do sleep 0.01; done")
        assert (await run("touch second; until [ -e first ]; do sleep 0.01; done")).passed


async def test_a_keeper_that_is_told_to_end_as_its_command_arrives_does_not_fail_that_command(ready):
    run, kept = ready
    kept.suspend()
    while kept.status() != psutil.STATUS_STOPPED:
        await anyio.sleep(0.01)
    kept.terminate()

    async def resume_once_ordered():
        await anyio.wait_all_tasks_blocked()
        with suppress(psutil.NoSuchProcess):
            kept.resume()

    async with anyio.create_task_group() as tasks:
        tasks.start_soon(resume_once_ordered)
        result = await run("echo ran")
    assert (result.exit_code, result.output.strip()) == (0, "ran")


async def test_a_keeper_that_was_suspended_while_waiting_still_runs_the_command(ready):
    run, kept = ready
    kept.suspend()
    assert (await run("true", timeout=5)).passed


async def test_a_suspended_keeper_still_ends_its_command_when_that_is_cancelled(ready):
    run, kept = ready
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(run, "kill -STOP $PPID; exec sleep 60")
        while kept.status() != psutil.STATUS_STOPPED:
            await anyio.sleep(0.01)
        (command,) = kept.children()
        tasks.cancel_scope.cancel()
    assert not command.is_running()
