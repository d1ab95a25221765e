"""Parents one command, and sees to it that nothing the command started outlives it.

    python -I -S keeper.py LIFELINE IMPORTS [COMMAND...]

LIFELINE is the reading end of a pipe that only the launcher can write to. The kernel closes the other end
however the launcher dies, whereas PDEATHSIG would also fire when the launching *thread* ends.
IMPORTS is empty where orphans can be adopted. Elsewhere it says where to find `lineage.py` and psutil.
With no COMMAND, it gets ready and then reads a folder and a command from LIFELINE.
This script starts for every check and session, so it imports little.
"""

import marshal
import os
import select
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
else:
    # `signal` only wraps this in enums, whose import is a third of the script's time.
    import _signal as signal

CAN_ADOPT = sys.platform == "linux"
SIZE_BYTES = 4
_PR_SET_NAME = 15
_PR_SET_CHILD_SUBREAPER = 36
_STOP_SIGNALS = {signal.SIGTERM, signal.SIGINT, signal.SIGHUP}


def adopt_orphans() -> None:
    """Have orphaned descendants handed to us instead of to init. Only Linux can."""
    import ctypes

    prctl = ctypes.CDLL(None).prctl
    # Under its own name, an agent's `pkill python` does not end the session.
    prctl(_PR_SET_NAME, b"leopold-keeper", 0, 0, 0)
    prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def signal_pipe() -> int:
    """A descriptor from which each signal's number can be read."""
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
    for number in (*_STOP_SIGNALS, signal.SIGCHLD):
        signal.signal(number, lambda *_: None)
    return reader


def wait_for_command(lifeline: int, launcher: int) -> tuple[str, list[str]] | None:
    """None if the launcher has no use for us after all."""
    while not select.select([lifeline], [], [], 1)[0]:
        if os.getppid() != launcher:
            return None
    # Unbuffered, since whatever follows is the word to end.
    with open(lifeline, "rb", buffering=0, closefd=False) as pipe:
        size = int.from_bytes(pipe.read(SIZE_BYTES))
        message = b""
        while len(message) < size and (part := pipe.read(size - len(message))):
            message += part
    if not message or len(message) < size:
        return None
    folder, argv = marshal.loads(message)
    return folder, argv


def watch(command: int, lifeline: int, signals: int, launcher: int) -> int:
    """Wait for a reason to end, and return the exit code to pass on."""
    # A launcher's forked copy holds the lifeline open, so look at who our parent is as well.
    while os.getppid() == launcher:
        ready, _, _ = select.select([lifeline, signals], [], [], 1)
        received = os.read(signals, 4096) if signals in ready else b""
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if ended[0] == command:
                code = os.waitstatus_to_exitcode(ended[1])
                return code if code >= 0 else 128 - code
        if lifeline in ready or _STOP_SIGNALS.intersection(received):
            break
    return 128 + signal.SIGTERM


def kill(pid: int) -> bool:
    try:
        os.kill(pid, signal.SIGKILL)
    except (ProcessLookupError, PermissionError):
        return False
    return True


def children() -> list[int]:
    try:
        with open(f"/proc/self/task/{os.getpid()}/children", "rb") as listing:
            return list(map(int, listing.read().split()))
    except OSError:
        return children_in_process_table()


def children_in_process_table() -> list[int]:
    """For a kernel that is built without the list of a process's children."""
    found = []
    for name in filter(str.isdigit, os.listdir("/proc")):
        try:
            with open(f"/proc/{name}/stat", "rb") as stat:
                parent = stat.read().rpartition(b")")[2].split()[1]
        except (OSError, IndexError):
            continue
        if int(parent) == os.getpid():
            found.append(int(name))
    return found


def has_children() -> bool:
    """Most commands leave none, and this is far quicker than listing them."""
    try:
        os.waitpid(-1, os.WNOHANG)
    except ChildProcessError:
        return False
    return True


def kill_adopted() -> None:
    """Kill a generation at a time: a child's pid cannot pass to a stranger until we have reaped it."""
    while has_children() and (killed := [pid for pid in children() if kill(pid)]):
        for pid in killed:
            os.waitpid(pid, 0)


def keep(lifeline: int, imports: str, argv: list[str]) -> int:
    launcher = os.getppid()
    os.set_inheritable(lifeline, False)
    environment = dict(os.environ)
    lineage = None
    if imports:
        sys.path += imports.split(os.pathsep)
        from leopold_driver.processes.lineage import Lineage

        lineage = Lineage(os.getpid())
        environment |= lineage.marker
    else:
        adopt_orphans()
    folder = None
    if not argv:
        order = wait_for_command(lifeline, launcher)
        if order is None:
            return 0
        folder, argv = order
    signals = signal_pipe()
    try:
        if folder:
            os.chdir(folder)
        command = os.posix_spawnp(
            argv[0],
            argv,
            environment,
            setpgroup=0,
            setsigdef=(signal.SIGPIPE, signal.SIGXFSZ),  # Python ignores these, and children would too.
        )
    except OSError as error:
        print(f"cannot run {argv[0]}: {error.strerror}", file=sys.stderr)
        return 127
    try:
        if lineage:
            lineage.follow(command)
        return watch(command, lifeline, signals, launcher)
    finally:
        if lineage:
            lineage.kill()
        else:
            kill(-command)
            kill_adopted()


if __name__ == "__main__":
    # There is nothing to flush, so the interpreter need not be taken apart.
    os._exit(keep(int(sys.argv[1]), sys.argv[2], sys.argv[3:]))
