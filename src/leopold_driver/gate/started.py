"""Which of the machine's processes an agent started, and which a pattern or a port would pick."""

import os
import re
from contextlib import suppress

import psutil

from leopold_driver.processes import keeper
from leopold_driver.processes.lineage import MARKER_PREFIX

_GONE = (psutil.Error, OSError)
_LONGEST_NAME = 15  # Linux cuts a process's name there


def is_running(pid: int) -> bool:
    return psutil.pid_exists(pid)


def were_started_in(workspace: str, pids: list[int]) -> bool:
    """Whether each was started by a shell command of an agent that this process runs in that folder."""
    keepers = _keepers(workspace)
    return all(_is_under(keepers, pid) for pid in pids)


def matching(pattern: re.Pattern[str], *, whole_line: bool) -> list[int]:
    found = []
    for process in psutil.process_iter():
        with suppress(*_GONE):
            name = process.name()
            texts = [name, name[:_LONGEST_NAME]]
            if whole_line:
                texts.append(" ".join(process.cmdline()))
            if any(map(pattern.search, texts)) and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process.pid)
    return found


def on_ports(ports: set[int], *, clients_too: bool) -> list[int]:
    found = []
    for process in psutil.process_iter():
        with suppress(*_GONE):
            sockets = process.net_connections()
            ends = [socket.laddr for socket in sockets] + [socket.raddr for socket in sockets if clients_too]
            if any(end and end.port in ports for end in ends):
                found.append(process.pid)
    return found


def _keepers(workspace: str) -> set[int]:
    found = set()
    for child in psutil.Process().children():
        with suppress(*_GONE):
            if keeper.__file__ in child.cmdline() and os.path.samefile(child.cwd(), workspace):
                found.add(child.pid)
    return found


def _is_under(keepers: set[int], pid: int) -> bool:
    try:
        # Claude Code and its servers stay in the keeper's session; each shell command gets a new one.
        if os.getsid(pid) in keepers:
            return False
        process = psutil.Process(pid)
        if any(parent.pid in keepers for parent in process.parents()):
            return True
        # Only on Linux does a keeper adopt orphans.
        return any(f"{MARKER_PREFIX}{each}" in process.environ() for each in keepers)
    except _GONE:
        return False
