"""The kernel layer on Linux: each process sees the same machine, through mounts of its own."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path

from leopold_driver.gate.lock.kernel import Mount

# Only the right to mount is dropped: root in a container needs the rest to write to another user's project.
_SANDBOX = ("--unshare-pid", "--proc", "/proc", "--die-with-parent", "--cap-drop", "CAP_SYS_ADMIN")
# With no namespace of processes, what a command leaves in the background goes on running.
_INNER = ("--unshare-user", "--cap-drop", "CAP_SYS_ADMIN")
# Root is the only user in there, and its tar would fail to give files to the others.
_INNER_ROOT = ("--setenv", "TAR_OPTIONS", "--no-same-owner")
# Stands in for a hidden file. Many tools give up on a config file that they cannot open.
_EMPTY = Path(__file__).with_name("empty")
_LAUNCHER = Path(__file__).parents[1] / "bin" / "leopold-bwrap"
_ROOT = Path("/")
_PROBE_SECONDS = 10
# A failure is not remembered, since the owner may mend it while Leo goes on running.
_seen_to_work: set[str] = set()

_WITHOUT = "If it is needed, set `lock: hooks` in GUARDRAILS.md."
_CANNOT_RUN = {
    r"snap-confine|cannot (create|open) .*/snap/|is not a snap cgroup": (
        "A snap cannot start under the kernel layer, since its launcher needs privileges."
    ),
    r"new[ug]idmap|cannot (re-exec process|set up namespace|clone: Operation not permitted)": (
        "Rootless containers, such as podman's, cannot start under the kernel layer, which maps one user."
    ),
    r"no new privileges|sudo: .*owned by uid|must be (setuid|suid|installed set[ug]id)|effective uid is not 0"
    r"|\bsu: (cannot set|Authentication failure)|fusermount3?: .*not permitted|SUID sandbox helper": (
        "`sudo` and other setuid programs gain no privileges under the kernel layer."
    ),
}
_READ_ONLY = re.compile(r"^.*(?:read-only file ?system|\bEROFS\b).*$", re.IGNORECASE | re.MULTILINE)
_LOCKED = re.compile(r"\.git\b|\.leopold\b")


def wrapper(mounts: Iterable[Mount]) -> tuple[str, ...]:
    return (*_start(list(mounts)), *_SANDBOX, "--")


def inner_wrapper(mounts: Sequence[Mount], workspace: Path) -> tuple[str, ...]:
    is_root = os.getuid() == 0
    # In there, root would lose its right to another user's files.
    if not mounts or (is_root and workspace.stat().st_uid != 0) or not _can_nest(_program()):
        return ()
    return (*_start(mounts), *_INNER, *(_INNER_ROOT if is_root else ()), "--")


def obstacle() -> str | None:
    if sys.platform != "linux":
        return "it needs Linux or macOS"
    if not shutil.which("bwrap"):
        return "bubblewrap is not installed; install your system's `bubblewrap` package"
    if _program() in _seen_to_work:
        return None
    with tempfile.TemporaryDirectory(prefix="leopold-probe-") as name:
        folder = Path(name).resolve()
        attempt = ("/bin/sh", "-c", 'true > "$0/written"; exit 0', str(folder))
        try:
            probe = _run(*wrapper([Mount(_ROOT, _ROOT)]), *attempt)
        except (OSError, subprocess.TimeoutExpired) as error:
            return f"bubblewrap does not run ({type(error).__name__}); install it again"
        if (folder / "written").exists():
            return "bubblewrap let a write through to a read-only folder; install it again"
    if probe.returncode:
        said = " ".join(probe.stderr.decode(errors="replace").split()) or f"exit {probe.returncode}"
        return (
            f"bubblewrap cannot start ({said}); allow it user namespaces, "
            "with an AppArmor profile on Ubuntu or in the container's security options"
        )
    _seen_to_work.add(_program())
    return None


def advice(output: str) -> str:
    for pattern, reason in _CANNOT_RUN.items():
        if re.search(pattern, output):
            return f"{reason} {_WITHOUT}"
    if any(not _LOCKED.search(line) for line in _READ_ONLY.findall(output)):
        return (
            "Under the kernel layer, files outside the project are read-only. "
            "If one must be written, name its folder in `writable` in GUARDRAILS.md."
        )
    return ""


def _program() -> str:
    return shutil.which("bwrap") or "bwrap"


def _start(mounts: Sequence[Mount]) -> Iterator[str]:
    if any(mount.hidden for mount in mounts):
        # With -p it reads no BASH_ENV, which would run outside the layer.
        yield from (shutil.which("bash") or "bash", "-p", str(_LAUNCHER))
    yield _program()
    # A second root would double the table of mounts, which bubblewrap reads again for each one.
    if not any(mount.target == _ROOT for mount in mounts):
        yield from ("--dev-bind", "/", "/")
    emptied = []
    for mount in mounts:
        source, target = str(mount.source), str(mount.target)
        if mount.hidden and mount.source.is_dir():
            emptied.append(target)
            yield from ("--tmpfs", target)
        elif mount.hidden:
            yield from ("--ro-bind", str(_EMPTY), target)
        elif not mount.writable:
            yield from ("--ro-bind-try", source, target)
        elif source == target:
            yield from ("--dev-bind-try", source, target)
        else:
            yield from ("--bind", source, target)
    # Last, since mounts inside these need their mount points made.
    for target in emptied:
        yield from ("--remount-ro", target)


@cache
def _can_nest(program: str) -> bool:
    start = (program, "--dev-bind", "/", "/")
    try:
        return _run(*start, *_SANDBOX, "--", *start, *_INNER, "--", "/bin/sh", "-c", ":").returncode == 0
    except (OSError, subprocess.TimeoutExpired):
        return False


def _run(*command: str) -> subprocess.CompletedProcess[bytes]:
    return subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_PROBE_SECONDS, check=False
    )
