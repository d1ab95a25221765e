"""Parents a command, and sees to it that nothing the command started outlives it.

    python -I -S keeper.py LIFELINE IMPORTS [COMMAND...]

LIFELINE is a socket whose other end only the launcher holds. The kernel closes that end however the
launcher dies, whereas PDEATHSIG would also fire when the launching *thread* ends.
IMPORTS is empty where orphans can be adopted. Elsewhere it says where to find `lineage.py` and psutil.
With no COMMAND, it takes one command after another from LIFELINE. It answers each with a byte to say that
it will run it, and then with another, the exit code.
This script starts for every session, so it imports little.
"""

import marshal
import os
import select
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
    import socket

    from leopold_driver.processes.lineage import Lineage
else:
    # `signal` only wraps this in enums, whose import is a third of the script's time.
    import _signal as signal

CAN_ADOPT = sys.platform == "linux"
SIZE_BYTES = 4
_TAKEN = b"."
_STOPPED = 128 + signal.SIGTERM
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


def watch(command: int, lifeline: int, signals: int, launcher: int) -> int | None:
    """The exit code to pass on. None if we are told to stop first."""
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
    return None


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


class Keeper:
    def __init__(self, lifeline: int, imports: str) -> None:
        self._launcher = os.getppid()
        self._lifeline = lifeline
        os.set_inheritable(lifeline, False)
        self._environment = dict(os.environ)
        self._lineage: Lineage | None = None
        if imports:
            sys.path += imports.split(os.pathsep)
            from leopold_driver.processes import lineage

            self._lineage = lineage.Lineage(os.getpid())
            self._environment |= self._lineage.marker
        else:
            adopt_orphans()
        self._signals = signal_pipe()

    def run(self, argv: list[str], folder: str = ".") -> int | None:
        """The exit code, once all that the command started is dead. None if we were told to stop."""
        try:
            os.chdir(folder)
            command = os.posix_spawnp(
                argv[0],
                argv,
                self._environment,
                setpgroup=0,
                setsigdef=(signal.SIGPIPE, signal.SIGXFSZ),  # Python ignores these, and children would too.
            )
        except (OSError, ValueError) as error:
            print(f"cannot run {argv[0]}: {error}", file=sys.stderr, flush=True)
            return 127
        try:
            if self._lineage:
                self._lineage.follow(command)
            return watch(command, self._lifeline, self._signals, self._launcher)
        finally:
            if self._lineage:
                self._lineage.kill()
            else:
                kill(-command)
                kill_adopted()

    def serve(self) -> int | None:
        import socket

        connection = socket.socket(fileno=self._lifeline)
        try:
            while order := self._take_order(connection):
                connection.send(_TAKEN)
                code = self.run(*order)
                # A lineage follows one command for as long as the keeper lives.
                if code is None or self._lineage:
                    return code
                connection.send(bytes([code]))
        except ConnectionError:
            pass  # The launcher has hung up, and a traceback would land in the command's output.
        return None

    def _take_order(self, connection: "socket.socket") -> tuple[list[str], str] | None:
        """A command and its folder. The input and the output that come with them become our own."""
        import socket

        if not self._hears_from_launcher():
            return None
        header, streams, _, _ = socket.recv_fds(connection, SIZE_BYTES, 2)
        if not streams:
            return None
        source, output = streams
        for ours, given in enumerate((source, output, output)):
            os.dup2(given, ours)
        os.close(source)
        os.close(output)
        size = int.from_bytes(header)
        message = connection.recv(size, socket.MSG_WAITALL)
        if len(message) < size:
            return None
        argv, folder = marshal.loads(message)
        return argv, folder

    def _hears_from_launcher(self) -> bool:
        while os.getppid() == self._launcher:
            ready, _, _ = select.select([self._lifeline, self._signals], [], [], 1)
            if self._signals in ready and _STOP_SIGNALS.intersection(os.read(self._signals, 4096)):
                return False
            if self._lifeline in ready:
                return True
        return False


if __name__ == "__main__":
    keeper = Keeper(int(sys.argv[1]), sys.argv[2])
    exit_code = keeper.run(sys.argv[3:]) if sys.argv[3:] else keeper.serve()
    # There is nothing to flush, so the interpreter need not be taken apart.
    os._exit(_STOPPED if exit_code is None else exit_code)
