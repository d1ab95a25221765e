"""A real process that starts with the SDK already imported, which saves a second or two.

A command is a Python script with its arguments, such as `leopold` or `leo`, or `python -c CODE ...`.
A test of what a command imports needs `subprocess` instead.
"""

import atexit
import json
import os
import select
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path

import psutil

SERVER = str(Path(__file__).with_name("fork_server.py"))


@cache
def _requests():
    ours, theirs = socket.socketpair()
    with theirs:
        server = subprocess.Popen(
            [sys.executable, "-P", SERVER, str(theirs.fileno())],
            cwd="/",
            stdin=subprocess.DEVNULL,
            pass_fds=[theirs.fileno()],
        )
    # In reverse order: the server ends once the socket is closed.
    atexit.register(server.wait)
    atexit.register(ours.close)
    return ours


def other_children():
    """This process's children, apart from the server."""
    return [child for child in psutil.Process().children() if not _is_the_server(child)]


def _is_the_server(process):
    with suppress(psutil.Error):
        return SERVER in process.cmdline()
    return False


class Forked:
    """Like a `Popen`. `streams` is three descriptors; by default all that it prints is in `stdout`."""

    def __init__(self, command, *, cwd=".", env=None, streams=None, takes_terminal=False):
        self.args = list(map(str, command))
        self.returncode = self.stdout = None
        self._channel, theirs = socket.socketpair()
        with theirs, ExitStack() as handed_over:
            if streams is None:
                reader, writer = os.pipe()
                handed_over.callback(os.close, writer)
                self.stdout = os.fdopen(reader)
                streams = [handed_over.enter_context(open(os.devnull)).fileno(), writer, writer]
            socket.send_fds(_requests(), [b"."], [theirs.fileno(), *streams])
        request = [self.args, os.path.abspath(cwd), dict(env or os.environ), takes_terminal]
        self._channel.sendall(json.dumps(request).encode() + b"\n")
        self.pid = self._read_number()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.stdout:
            self.stdout.close()
        self.wait()

    def _read_number(self):
        with self._channel.makefile("rb", buffering=0) as lines:
            return int(lines.readline())

    def wait(self, timeout=None):
        if self.returncode is None:
            if not select.select([self._channel], [], [], timeout)[0]:
                raise subprocess.TimeoutExpired(self.args, timeout)
            self.returncode = self._read_number()
            self._channel.close()
        return self.returncode

    def poll(self):
        with suppress(subprocess.TimeoutExpired):
            self.wait(0)
        return self.returncode

    def communicate(self):
        output = self.stdout.read()
        self.wait()
        return output, None

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def run_forked(command, *, cwd=".", env=None, stdin=""):
    """Like `subprocess.run`, with the output captured as text. `stdin` must fit in a pipe."""
    reader, writer = os.pipe()
    with open(writer, "w") as typed:
        typed.write(stdin)
    with open(reader), tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        with Forked(command, cwd=cwd, env=env, streams=[reader, out.fileno(), err.fileno()]) as process:
            try:
                process.wait(100)
            finally:
                process.kill()
        out.seek(0)
        err.seek(0)
        return subprocess.CompletedProcess(process.args, process.returncode, out.read(), err.read())
