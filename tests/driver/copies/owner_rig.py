"""An owner who goes on working in the checkout while a drive runs."""

import os
import subprocess
import sys

import pytest
from git_rig import needs_kernel, sh

both_locks = pytest.mark.parametrize("lock", [pytest.param("auto", marks=needs_kernel), "hooks"])
TOO_BIG = 101_000_000


def drive_while(here, *moves, **overrides):
    """Each move is (event kind, item number, shell script), and is made once, in the checkout, in order."""
    due, faults = list(moves), []

    def listen(event):
        if not due or due[0][:2] != (event.kind, event.item):
            return
        # A drive only logs what its listener raises.
        try:
            sh(due.pop(0)[2], here.root)
        except AssertionError as fault:
            faults.append(fault)

    result = here.drive(on_event=listen, **overrides)
    assert not faults
    assert not due, result.detail
    return result


def tools(*commands):
    return "".join(f"- [ ] @tool `{command}`\n" for command in commands)


def files_of(root):
    """Each file outside git and the brief. One that is too big to read stands for itself by its status."""
    found = {}
    for path in root.rglob("*"):
        name = path.relative_to(root)
        if not path.is_file() or {".git", ".leopold"} & set(name.parts):
            continue
        status = path.stat()
        if status.st_size >= TOO_BIG:
            found[str(name)] = (status.st_size, status.st_mtime_ns)
        else:
            found[str(name)] = path.read_bytes()
    return found


def make_big(path):
    path.write_text("start\n")
    os.truncate(path, TOO_BIG)


def notices(here):
    return "\n".join(str(event) for event in here.heard("notice"))


def report_of(here):
    return here.read(".leopold/REPORT.md")


def editable_venv(folder, import_root):
    """An environment as `pip install -e` leaves it, with a script `run-tests` that names its interpreter."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    (site,) = (folder / "lib").glob("*/site-packages")
    pointer = site / "__editable__.app-1.0.pth"
    pointer.write_text(f"{import_root}\n")
    script = folder / "bin/run-tests"
    script.write_text(
        f"#!/bin/sh\n'''exec' \"{folder}/bin/python\" -B \"$0\" \"$@\"\n' '''\nimport app\nassert app.OK\n"
    )
    script.chmod(0o755)
    return pointer
