"""A way to a running driver that the agent cannot use.

Without the kernel layer, an agent's script can write any file that the owner can, the inbox among them. On a
socket the system says which process is speaking, and all that an agent starts descends from a keeper.
"""

import os
import socket
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

from leopold_driver.driver.journal.folder import StateFolder
from leopold_driver.processes import keeper
from leopold_driver.processes.lineage import MARKER_PREFIX

_NAME = "owner.sock"
_LONGEST_ADDRESS = 100
_KEEPER = Path(keeper.__file__).parts[-3:]
# On macOS: SOL_LOCAL and LOCAL_PEERPID, which Python does not name.
_PEER_PID = (0, 2)


@contextmanager
def listening(folder: StateFolder) -> Iterator[socket.socket]:
    """For whoever holds the brief's claim."""
    path = folder.path / _NAME
    path.unlink(missing_ok=True)
    with socket.socket(socket.AF_UNIX) as listener:
        with _address(folder) as address:
            listener.bind(address)
        try:
            listener.listen()
            yield listener
        finally:
            path.unlink(missing_ok=True)


def connect(connection: socket.socket, folder: StateFolder) -> None:
    with _address(folder) as address:
        connection.connect(address)


def peer_of(connection: socket.socket) -> int:
    """The process at the other end, as this one numbers it. 0 if it is in a container that we cannot see."""
    if sys.platform == "linux":
        # The pid comes first in the credentials.
        return connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED)
    return connection.getsockopt(*_PEER_PID)


def is_owners(pid: int) -> bool:
    """False for whatever an agent or a check has started, and for a process that cannot be traced."""
    try:
        process = psutil.Process(pid)
        # Where a keeper cannot adopt orphans, this is what still marks them.
        if any(name.startswith(MARKER_PREFIX) for name in process.environ()):
            return False
        return not any(map(_is_keeper, process.parents()))
    except psutil.Error:
        return False


def _is_keeper(process: psutil.Process) -> bool:
    try:
        return any(Path(word).parts[-3:] == _KEEPER for word in process.cmdline())
    except psutil.AccessDenied:
        return False  # Another user's, such as sshd.


@contextmanager
def _address(folder: StateFolder) -> Iterator[str]:
    """A socket's address is short, so a deep folder is reached through a link."""
    path = folder.path / _NAME
    if len(os.fsencode(path)) <= _LONGEST_ADDRESS:
        yield str(path)
        return
    with tempfile.TemporaryDirectory(dir="/tmp") as scratch:
        link = Path(scratch, "state")
        link.symlink_to(folder.path)
        yield str(link / _NAME)
