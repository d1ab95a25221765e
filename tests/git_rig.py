"""Shell scripts that make repositories, and a way to run one behind the lock."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from leopold_driver.gate.lock import kernel_obstacle
from leopold_driver.processes import Confinement

_VERSION = tuple(map(int, re.findall(r"\d+", subprocess.check_output(["git", "version"], text=True))[:2]))

needs_kernel = pytest.mark.skipif(
    sys.platform != "linux" or bool(kernel_obstacle()), reason="bubblewrap does not work here"
)
needs_lfs = pytest.mark.skipif(not shutil.which("git-lfs"), reason="git-lfs is not installed")
needs_reftable = pytest.mark.skipif(_VERSION < (2, 45), reason="this git has no reftable")
both_modes = pytest.mark.parametrize("mode", [pytest.param("kernel", marks=needs_kernel), "hooks"])
REFTABLE = pytest.param("--ref-format=reftable", marks=needs_reftable)


def sh(script, cwd):
    ran = subprocess.run(["bash", "-ec", script], cwd=cwd, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    return ran.stdout


def run_behind(barrier, script, cwd):
    env = Confinement(env=barrier.env, unset=barrier.unset).environment(os.environ)
    command = [*barrier.wrapper, "bash", "-ec", script]
    return subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)


def contents(*folders):
    return {path: path.read_bytes() for folder in folders for path in folder.rglob("*") if path.is_file()}


def copy_files(checkout, copy):
    shutil.copytree(checkout, copy, ignore=shutil.ignore_patterns(".git"), symlinks=True, dirs_exist_ok=True)
