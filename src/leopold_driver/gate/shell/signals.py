"""An agent may signal what it started, and nothing else."""

import os
import re

from leopold_driver.gate import started
from leopold_driver.gate.denial import Denied, Why
from leopold_driver.gate.shell import marks
from leopold_driver.gate.shell.call import Call
from leopold_driver.gate.shell.marks import OWN_PIDS, UNKNOWN, plain
from leopold_driver.gate.shell.options import read_options
from leopold_driver.gate.view import within

_PID = re.compile(r"[1-9]\d{0,8}", re.ASCII)
_SIGNAL = re.compile(r"-(\d+|(SIG)?[A-Z]{3,}\d?)")
_PGREP_VALUED = "-P --parent -u -U --euid --uid -g -G -s -t -d -F --pidfile --signal"
_BY_PATTERN = ("pkill", "pgrep")
_BY_NAME = ("killall", "pidof")
_BY_PORT = ("fuser", "lsof", "kill-port", "fkill")
_SENDERS = ("kill", "pkill", "killall", "killall5", "skill", "kill-port", "fkill")


def judge(name: str, call: Call) -> None:
    sends = name in _SENDERS or (name == "fuser" and read_options(call.arguments).has("-k --kill"))
    if not sends or call.shell.setting.own_pids:
        return
    if re.match(r"(-0|-l|-L|--list|--help|--version|-V|-[sn] 0)( |$)", " ".join(call.arguments)):
        return
    is_own = all(_is_own(word, call) for word in _targets(call)) if name == "kill" else _picks_own(name, call)
    if not is_own:
        call.refuse(Denied(Why.SIGNAL, call.shown))


def listed(name: str, call: Call) -> str | None:
    """What a program that lists pids prints, if they are all the agent's."""
    if name == "jobs" or (name in (*_BY_PATTERN, *_BY_NAME, *_BY_PORT) and _picks_own(name, call)):
        return OWN_PIDS
    return None


def in_file(word: str, call: Call) -> str | None:
    """What reading a pid file gives, if a signal to that can reach nothing but the agent's own."""
    path = os.path.normpath(call.state.locate(word))
    written = call.shell.disk.printed.get(path)
    if written is not None:
        return OWN_PIDS if marks.OWN_PID.fullmatch(written) else None
    if "pid" not in path.casefold() or marks.VAGUE.search(path):
        return None
    if not call.view.has(path):
        # Either there is nothing to signal, or a server that this script starts will write the file.
        places = call.shell.setting.places
        real = call.view.real(path)
        return OWN_PIDS if within(real, places.workspace) or places.is_temp(real) else None
    pids = (call.shell.disk.text(path) or "").split()
    if not pids or not all(map(_PID.fullmatch, pids)):
        return None
    return OWN_PIDS if _started(list(filter(started.is_running, map(int, pids))), call) else None


def _targets(call: Call) -> list[str]:
    words = call.arguments
    if words[:1] in (["-s"], ["-n"], ["--signal"]):
        words = words[2:]
    elif words[1:] and words[0].startswith("-"):
        words = words[1:]
    return [target for word in words for target in word.split() if target != "--"]


def _is_own(target: str, call: Call) -> bool:
    """A group counts as its leader does."""
    pid = target.removeprefix("-")
    if target.startswith("%") or marks.OWN_PID.fullmatch(pid):
        return True
    return bool(_PID.fullmatch(pid)) and _started([int(pid)], call)


def _picks_own(name: str, call: Call) -> bool:
    arguments = [plain(word) for word in call.arguments if not _SIGNAL.fullmatch(word)]
    if name in _BY_PATTERN:
        options = read_options(arguments, _PGREP_VALUED)
        if options.has("-v --inverse"):
            return False
        anchors = options.values("-P --parent -g -s")
        anchors += [in_file(path, call) or UNKNOWN for path in options.values("-F --pidfile")]
        if anchors:
            return all(_is_own(anchor, call) for anchor in anchors)
    pids = _picked(name, arguments)
    if pids is None:
        return False
    # With nothing to match now, the command makes sense only for what the same script has started.
    return _started(pids, call) if pids else call.shell.has_jobs


def _picked(name: str, arguments: list[str]) -> list[int] | None:
    """At least the processes that the program would pick, or None if that cannot be told."""
    text = " ".join(arguments)
    if marks.ANY_MARK.search(text):
        return None
    if name in _BY_PORT:
        port = r"(?:-[a-zA-Z]*i)?(?i:tcp|udp)?:?(\d{1,5})(?:/tcp|/udp)?"
        ports = {int(found[1]) for word in arguments if (found := re.fullmatch(port, word))}
        if not ports or not all(
            re.fullmatch(rf"{port}|-[tinPks]+|tcp|(-s)?TCP:LISTEN", w) for w in arguments
        ):
            return None
        return started.on_ports(ports, clients_too=name == "lsof" and "LISTEN" not in text)
    options = read_options(arguments, _PGREP_VALUED)
    patterns = options.operands
    if name in _BY_NAME and not options.has("-r --regexp -m -g"):
        patterns = [f"^{re.escape(os.path.basename(word))}$" for word in patterns]
    elif name not in _BY_PATTERN:
        return None
    # Python reads these parts of a POSIX pattern another way.
    if not patterns or re.search(r"\[[:=.]|\\[<>]", text):
        return None
    try:
        pattern = re.compile("|".join(patterns), re.IGNORECASE)
    except re.error:
        return None
    return started.matching(pattern, whole_line=options.has("-f --full"))


def _started(pids: list[int], call: Call) -> bool:
    return started.were_started_in(call.view.on_disk(call.shell.setting.places.workspace), pids)
