"""A stand-in `crontab` program over a scratch file, and cron's way of running a line.

Use it with `crontab = FakeCrontab(tmp_path, monkeypatch)`, which puts it first on PATH.
"""

import os
import re
import shlex
import subprocess

_PROGRAM = """#!/bin/sh
PATH=/usr/bin:/bin
cd {folder} || exit 9
if [ -f "fault$1" ]; then cat "fault$1" >&2; exit 1; fi
case "$*" in
  -l) if [ -f table ]; then cat table; else echo "no crontab for tester" >&2; exit 1; fi ;;
  -) cat > draft
     if [ -n "$(tail -c 1 draft)" ]; then echo "missing newline before EOF" >&2; exit 1; fi
     mv draft table ;;
  *) echo "usage: crontab -l | crontab -" >&2; exit 2 ;;
esac
"""


class FakeCrontab:
    def __init__(self, tmp_path, monkeypatch):
        self.folder = tmp_path / "fake-cron"
        self.folder.mkdir()
        self.file = self.folder / "table"
        program = self.folder / "crontab"
        program.write_text(_PROGRAM.format(folder=shlex.quote(str(self.folder))))
        program.chmod(0o755)
        monkeypatch.setenv("PATH", f"{self.folder}{os.pathsep}{os.environ['PATH']}")

    def fail(self, argument, message):
        """From now on `crontab ARGUMENT` fails with this message."""
        (self.folder / f"fault{argument}").write_text(message)

    @property
    def commands(self):
        """Those of the lines that run each minute."""
        return re.findall(r"^\* \* \* \* \* (.*)$", self.file.read_text(), re.MULTILINE)

    def fire(self):
        """Run the one such line as cron would."""
        (command,) = self.commands
        return run_as_cron(command)


def run_as_cron(command, *, escapable="%"):
    """A bare % ends the command, and the rest is its input. Debian's cron also unescapes a backslash."""
    command, rest = re.fullmatch(r"((?:\\.|[^%])*)%?(.*)", command).groups()
    command = re.sub(r"\\(.)", lambda pair: pair[1] if pair[1] in escapable else pair[0], command)
    return subprocess.run(
        ["/usr/bin/env", "-i", "/bin/sh", "-c", command],
        input=rest,
        cwd=os.environ["HOME"],
        capture_output=True,
        text=True,
        timeout=60,
    )
