"""Drives a brief again and again, each time from the same start, and kills it at the next journal record.

    python cut.py WORKSPACE

Each drive is a fork, so that the imports are paid for once. After each kill a second drive finishes the run,
and a line of JSON says how things ended.
"""

import itertools
import json
import os
import shutil
import signal
import sys
from pathlib import Path

import anyio

from leopold_driver import Brief, drive
from leopold_driver.driver.journal.file import Journal
from leopold_driver.driver.journal.folder import state_root

WORKSPACE = Path(sys.argv[1])


def drive_in_a_fork(last_record=None):
    """Whether it was killed."""
    if child := os.fork():
        return os.WIFSIGNALED(os.waitpid(child, 0)[1])
    append, count = Journal.append, itertools.count(1)

    def append_then_die(journal, event):
        append(journal, event)
        if next(count) == last_record:
            os.kill(os.getpid(), signal.SIGKILL)

    Journal.append = append_then_die
    result = anyio.run(drive, Brief.load(WORKSPACE / ".leopold", workspace=WORKSPACE))
    if last_record is None:
        files = {path.name: path.read_text() for path in WORKSPACE.iterdir() if path.is_file()}
        plan = (WORKSPACE / ".leopold/PLAN.md").read_text()
        print(json.dumps([[item.state for item in result.items], plan, files]), flush=True)
    os._exit(0)


start = shutil.copytree(WORKSPACE, WORKSPACE.with_name("start"))
for record in itertools.count(1):
    if not drive_in_a_fork(record):
        break
    drive_in_a_fork()
    shutil.rmtree(state_root())
    shutil.rmtree(WORKSPACE)
    shutil.copytree(start, WORKSPACE)
