"""The processes are real. The commands that would signal them are only judged."""

import os
import subprocess
import sys
import uuid

import pytest

from leopold_driver.gate import Gate
from leopold_driver.processes import keeper
from leopold_driver.processes.tree import _keepers_imports

# As Claude Code does, the parent gives its child a session of its own.
AGENT = """
import os, socket, subprocess, sys
server = socket.create_server(("127.0.0.1", 0))
port = server.getsockname()[1]
wait = [sys.executable, "-Sc", "input()", os.environ["NAME"]]
child = subprocess.Popen(wait, start_new_session=True, pass_fds=[server.fileno()])
server.close()
print(os.getpid(), child.pid, port, flush=True)
child.wait()
"""


@pytest.fixture
def start():
    running = []

    def start(folder, name):
        reader, writer = os.pipe()
        process = subprocess.Popen(
            [
                sys.executable,
                "-IS",
                keeper.__file__,
                str(reader),
                _keepers_imports(),
                sys.executable,
                "-Sc",
                AGENT,
            ],
            cwd=folder,
            env={**os.environ, "NAME": name},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            pass_fds=[reader],
            start_new_session=True,
        )
        os.close(reader)
        running.append((process, writer))
        return [int(word) for word in process.stdout.readline().split()]

    yield start
    for process, writer in running:
        os.close(writer)
        process.wait()
        process.stdin.close()
        process.stdout.close()


def test_an_agent_may_signal_what_it_started_and_nothing_else(gate, workspace, home, start):
    name = uuid.uuid4().hex
    agent, own, own_port = start(workspace, f"{name}-own")
    _, other, other_port = start(home / "other", f"{name}-other")
    (workspace / "own.pid").write_text(f"{own}\n")
    (workspace / "other.pid").write_text(f"{other}\n")

    def aimed_at(pid, port, word):
        return [
            f"kill -9 {pid}",
            f"kill $(cat {word}.pid)",
            f"pkill -TERM -f {name}-{word}",
            f"kill $(pgrep -f {name}-{word})",
            f"lsof -ti:{port} | xargs kill",
            f"fuser -k {port}/tcp",
        ]

    fine = aimed_at(own, own_port, "own")
    wide = [f"kill {agent}", f"kill {own} {os.getpid()}", f"pkill -f {name}", f"pkill -vf {name}-own"]
    every = fine + wide + aimed_at(other, other_port, "other")
    assert [command for command in every if gate.check("Bash", {"command": command}).allowed] == fine


def test_in_a_pid_namespace_every_signal_is_allowed(workspace):
    assert Gate(workspace, own_pids=True).check("Bash", {"command": "kill 1; pkill python"}).allowed
