"""Running a short `leopold` command in this process, which saves half a second of imports."""

import contextlib
import io
import subprocess
import sys
from unittest.mock import patch

from leopold_driver.cli.leopold import main


def run_here(arguments, cwd, stdin):
    out, err = (io.TextIOWrapper(io.BytesIO(), encoding="utf-8", write_through=True) for _ in range(2))
    argv = ["leopold", *arguments]
    code = 0
    with (
        contextlib.chdir(cwd),
        patch.multiple(sys, argv=argv, stdin=io.StringIO(stdin), stdout=out, stderr=err),
    ):
        try:
            main()
        except SystemExit as ending:
            code = ending.code or 0
    return subprocess.CompletedProcess(
        argv, code, out.buffer.getvalue().decode(), err.buffer.getvalue().decode()
    )
