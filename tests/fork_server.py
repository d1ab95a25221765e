"""Imports the SDK and the product once, then forks a process for each command that `fork_rig` sends.

    python fork_server.py SOCKET_DESCRIPTOR

A request is four descriptors: a channel, and the command's three streams. A line of JSON on the channel says
what to run. The answer is two lines: the process id, and later the exit code.
"""

import gc
import importlib
import json
import os
import runpy
import signal
import socket
import sys
import tempfile
import time
from contextlib import suppress

from leopold_driver import prompts

PRELOADED = (
    "anyio._backends._asyncio",
    "leopold_driver.cli.dialogue",
    "leopold_driver.cli.drive",
    "leopold_driver.cli.leo.app",
    "leopold_driver.cli.leopold",
    "leopold_driver.cli.live_view",
    "leopold_driver.driver.loop",
    "leopold_driver.gate.calls",
    "leopold_driver.leo.chat",
    "leopold_driver.leo.tasks.run",
    "leopold_driver.session.live",
)


def next_request(requests):
    """Returns only in a fork, one for each request."""
    signal.signal(signal.SIGCHLD, reap)
    while True:
        _, descriptors, _, _ = socket.recv_fds(requests, 1, 4)
        if not descriptors:
            os._exit(0)
        if not os.fork():
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            return descriptors
        close(descriptors)


def reap(*_):
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def fork_and_report(channel, streams):
    """Returns only in the fork."""
    pid = os.fork()
    if not pid:
        return
    close(streams)
    with suppress(OSError):
        channel.sendall(b"%d\n" % pid)
        channel.sendall(b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
    os._exit(0)


def close(descriptors):
    for descriptor in descriptors:
        os.close(descriptor)


def move_in(streams, cwd, env, takes_terminal):
    for number, descriptor in enumerate(streams):
        os.dup2(descriptor, number)
    close(streams)
    if takes_terminal:
        os.login_tty(0)
    # Python's own stream objects remember what kind of file they were opened on.
    sys.stdin = sys.__stdin__ = os.fdopen(0, closefd=False)
    sys.stdout = sys.__stdout__ = os.fdopen(1, "w", closefd=False)
    sys.stderr = sys.__stderr__ = os.fdopen(2, "w", 1, errors="backslashreplace", closefd=False)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    tempfile.tempdir = None
    time.tzset()


def run(command):
    if command[:2] == [sys.executable, "-c"]:
        sys.argv = ["-c", *command[3:]]
        exec(command[2], {"__name__": "__main__"})
        return
    sys.argv = command
    runpy.run_path(command[0], run_name="__main__")


def compile_prompts():
    templates = prompts._environment()
    for name in templates.list_templates(["j2"]):
        templates.get_template(name)


def main():
    gc.disable()
    for name in PRELOADED:
        importlib.import_module(name)
    compile_prompts()
    gc.freeze()
    gc.enable()
    with socket.socket(fileno=int(sys.argv[1])) as requests:
        descriptor, *streams = next_request(requests)
    with socket.socket(fileno=descriptor) as channel, channel.makefile() as lines:
        command, *surroundings = json.loads(lines.readline())
        fork_and_report(channel, streams)
    move_in(streams, *surroundings)
    run(command)


main()
