"""The kernel layer on macOS: `sandbox-exec` allows or denies by path, for a process and its children."""

import re
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path

from leopold_driver.files import real_path
from leopold_driver.gate.lock.kernel import Mount

# Never looked up on the PATH, where an agent could put its own.
PROGRAM = "/usr/bin/sandbox-exec"
_PROBE_SECONDS = 10
_ATTEMPTS = 'echo > "$0/kept/written"; cat "$0/hidden/secret"; echo > "$0/kept/open/written"; exit 0'
_SECRET = b"leopold-probe-secret"
_NESTED = re.compile(r"sandbox_(apply|init)\b.*Operation not permitted", re.IGNORECASE)
_REFUSAL = re.compile(r"Operation not permitted", re.IGNORECASE)
_NOT_A_WRITE = re.compile(r"(?<![\w/.-])(p?kill(all|pg)?|ptrace|ps|sudo|cat|ls|scandir)(?![\w/.-])")


def wrapper(mounts: Iterable[Mount]) -> tuple[str, ...]:
    """What to put in front of a command. Give the outermost mount first: a later one wins."""
    rules = ["(version 1)", "(allow default)"]
    parameters: dict[str, Path] = {}
    pinned: set[Path] = set()
    for number, mount in enumerate(mounts):
        if mount.source != mount.target:
            raise ValueError(f"sandbox-exec cannot show {mount.source} at {mount.target}")
        # The kernel compares real paths, and /tmp and /var are links into /private.
        real = real_path(mount.target)
        parameters[f"PLACE{number}"] = real
        rules += _rules(mount, f'(subpath (param "PLACE{number}"))')
        if not mount.writable:
            link = real_path(mount.target.parent) / mount.target.name
            pinned.update((real, *real.parents, link, *link.parents))
    rules.append('(allow file-write* (subpath "/dev"))')
    # A rule is about a path, so whatever is renamed would leave its rule behind.
    for number, place in enumerate(sorted(pinned)):
        parameters[f"PINNED{number}"] = place
        rules.append(f'(deny file-write-unlink (literal (param "PINNED{number}")))')
    # It is setuid, which no sandbox allows.
    rules.append('(allow process-exec (literal "/bin/ps") (with no-sandbox))')
    definitions = (word for name, path in parameters.items() for word in ("-D", f"{name}={path}"))
    return (PROGRAM, "-p", "\n".join(rules), *definitions, "--")


def _rules(mount: Mount, place: str) -> list[str]:
    """Only contents are hidden, since many tools give up when they cannot even stat a path."""
    if mount.hidden:
        return [f"(deny file-read-data {place})", f"(deny file-write* {place})"]
    if mount.writable:
        return [f"(allow file-read-data {place})", f"(allow file-write* {place})"]
    return [f"(allow file-read-data {place})", f"(deny file-write* {place})"]


def obstacle() -> str | None:
    """None if sandbox-exec protects, hides and allows as it is told here; else why not."""
    with tempfile.TemporaryDirectory(prefix="leopold-probe-") as name:
        folder = Path(name).resolve()
        kept, opened, hidden = folder / "kept", folder / "kept" / "open", folder / "hidden"
        opened.mkdir(parents=True)
        hidden.mkdir()
        (hidden / "secret").write_bytes(_SECRET)
        mounts = [Mount(kept, kept), Mount(opened, opened, writable=True), Mount(hidden, hidden, hidden=True)]
        try:
            probe = subprocess.run(
                [*wrapper(mounts), "/bin/sh", "-c", _ATTEMPTS, str(folder)],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_PROBE_SECONDS,
                check=False,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            return f"sandbox-exec does not run ({type(error).__name__})"
        if probe.returncode:
            return _why_it_cannot_start(probe)
        if (kept / "written").exists():
            return "sandbox-exec let a write through to a read-only folder"
        if _SECRET in probe.stdout:
            return "sandbox-exec let a hidden file be read"
        if not (opened / "written").exists():
            return "sandbox-exec refused a write to a writable folder"
    return None


def _why_it_cannot_start(probe: subprocess.CompletedProcess[bytes]) -> str:
    said = " ".join(probe.stderr.decode(errors="replace").split()) or f"exit {probe.returncode}"
    if _NESTED.search(said):
        return "sandbox-exec cannot start inside another sandbox; start Leopold from a plain terminal"
    return f"sandbox-exec cannot start ({said})"


def advice(output: str) -> str:
    """What to set, if a failed command's output looks like the sandbox's doing; else nothing."""
    if _NESTED.search(output):
        return (
            "This command starts a sandbox of its own, and macOS allows none inside Leopold's. "
            "Turn the tool's off (`swift build --disable-sandbox`, Chromium's `--no-sandbox`), "
            "or set `lock: hooks` in GUARDRAILS.md."
        )
    if any(_REFUSAL.search(line) and not _NOT_A_WRITE.search(line) for line in output.splitlines()):
        return (
            "Files outside the workspace are read-only. "
            "If this command must write there, add the path to `writable` in GUARDRAILS.md."
        )
    return ""
