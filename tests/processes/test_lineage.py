"""Finding strays as macOS must, with no orphan handed to the keeper. Linux is made to do the same."""

import os
import subprocess
import sys

import psutil
import pytest
from processes.jobs import Sleepers, eventually

from leopold_driver.processes import Confinement, family, keeper, run_command
from leopold_driver.processes.lineage import Lineage
from leopold_driver.processes.tree import ProcessTree

pytestmark = pytest.mark.anyio

# As Claude Code does, this runs each line in a session of its own.
CALLER = """
import subprocess, sys
for line in sys.stdin:
    subprocess.run(["/bin/sh", "-c", line], start_new_session=True)
    print(flush=True)
"""


@pytest.fixture(autouse=True)
def no_adoption(monkeypatch):
    monkeypatch.setattr(keeper, "CAN_ADOPT", False)
    monkeypatch.setattr(family, "CAN_ADOPT", False)


@pytest.fixture
def ours():
    sleepers = Sleepers()
    yield sleepers
    for process in sleepers.running():
        process.kill()


async def test_an_orphan_with_no_marker_is_known_by_a_session_whose_leader_has_gone(ours, tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", CALLER], start_new_session=True, **pipes) as caller:
        lineage = Lineage(caller.pid)
        os.mkfifo(tmp_path / "go")
        caller.stdin.write(f"read go < '{tmp_path}/go'; env -i {ours.one} &\n".encode())
        caller.stdin.flush()
        await eventually(lineage.living)
        (tmp_path / "go").write_text("\n")
        caller.stdout.readline()
        await ours.reach(1)
        with subprocess.Popen(["sleep", "60"], start_new_session=True) as bystander:
            assert lineage.living() == ours.running()
            lineage.kill()
            assert (ours.running(), bystander.poll()) == ([], None)
            bystander.kill()


def test_a_marker_finds_a_process_and_not_the_rest_of_its_session():
    def waiter(env):
        return subprocess.Popen(
            [sys.executable, "-S", "-c", "open(0).read()"], stdin=subprocess.PIPE, env=env
        )

    with waiter({}) as root:
        lineage = Lineage(root.pid)
        with waiter(lineage.marker) as marked:
            assert lineage.living() == [psutil.Process(marked.pid)]
            with waiter(dict.fromkeys(lineage.marker, "an earlier keeper's")):
                assert lineage.living() == [psutil.Process(marked.pid)]


async def test_the_keeper_ends_an_orphan_with_no_marker_in_another_process_group(ours, tmp_path):
    result = await run_command(f"set -m; env -i {ours.one} & env", cwd=tmp_path, timeout=30)
    assert "LEOPOLD_KEEPER_" in result.output
    assert (result.passed, ours.running()) == (True, [])


async def test_a_family_finds_and_ends_what_a_call_left_behind(ours, tmp_path):
    streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    tree = await ProcessTree.start(
        [sys.executable, "-c", CALLER], cwd=tmp_path, confinement=Confinement(), **streams
    )
    try:
        await tree.keeper.stdin.send(b"true\n")
        await tree.keeper.stdout.receive()
        (caller,) = psutil.Process(tree.keeper.pid).children()
        relatives = family.Family(tree.keeper.pid, caller.cmdline()[0])
        await tree.keeper.stdin.send(f"env -i {ours.one} & until [ -e go ]; do sleep 0.01; done\n".encode())
        await ours.reach(1)
        assert relatives.has_children()
        (tmp_path / "go").touch()
        await tree.keeper.stdout.receive()
        assert (relatives.strays(), relatives.has_children()) == (ours.running(), True)
        relatives.kill_strays()
        await ours.reach(0)
        assert caller.is_running()
    finally:
        await tree.aclose()
