"""Running a `leopold` or `leo` command in this process, which saves half a second of imports."""

import contextlib
import gc
import io
import subprocess
import sys
from unittest.mock import patch

from leopold_driver.cli import leopold
from leopold_driver.cli.leo import __main__ as leo

PROGRAMS = {"leopold": leopold.main, "leo": leo.main}


def run_here(arguments, cwd, stdin="", program="leopold"):
    out, err = (io.TextIOWrapper(io.BytesIO(), encoding="utf-8", write_through=True) for _ in range(2))
    typed = io.TextIOWrapper(io.BytesIO(stdin.encode()), encoding="utf-8")
    argv = [program, *map(str, arguments)]
    code, thresholds = 0, gc.get_threshold()
    with (
        contextlib.chdir(cwd),
        patch.multiple(sys, argv=argv, stdin=typed, stdout=out, stderr=err),
    ):
        try:
            PROGRAMS[program]()
        except SystemExit as ending:
            code = ending.code or 0
        finally:
            gc.set_threshold(*thresholds)
    return subprocess.CompletedProcess(
        argv, code, out.buffer.getvalue().decode(), err.buffer.getvalue().decode()
    )


def leopold_in(project, *arguments):
    """`leopold`, typed in the project's folder, where it finds the brief by itself."""
    return run_here(arguments, project.root)
