import os
import subprocess
from importlib import metadata
from pathlib import Path

import pytest

from rig import LEOPOLD


@pytest.mark.parametrize("program", ["leopold", "leo"])
def test_the_version_flag_needs_no_brief_or_config(program):
    ran = subprocess.run([Path(LEOPOLD).with_name(program), "--version"], capture_output=True, text=True)

    assert (ran.returncode, ran.stdout) == (0, f"leopold-driver {metadata.version('leopold-driver')}\n")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_output_to_a_full_disk_ends_with_the_cause_and_the_next_step(monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    with open("/dev/full", "w") as full:
        ran = subprocess.run([LEOPOLD, "version"], stdout=full, stderr=subprocess.PIPE, text=True)

    (line,) = ran.stderr.splitlines()
    assert line.startswith("standard output: No space left on device. Free some space")
    assert ran.returncode == 1
