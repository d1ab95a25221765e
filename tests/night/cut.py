"""Drives a brief again and again, each time from the same start, and kills it at the next journal record.

    python cut.py WORKSPACE

Each drive is a fork, so that the imports are paid for once, by a first drive that nobody kills. After each
kill a second drive finishes the run, and a line of JSON says how things ended.
"""

import gc
import itertools
import json
import os
import shutil
import signal
import sys
import threading
from pathlib import Path

import anyio

from leopold_driver import Brief, drive
from leopold_driver.driver.journal.file import Journal
from leopold_driver.driver.journal.folder import state_root

WORKSPACE = Path(sys.argv[1])


def drive_to_the_end():
    result = anyio.run(drive, Brief.load(WORKSPACE / ".leopold", workspace=WORKSPACE))
    files = {path.name: path.read_text() for path in WORKSPACE.iterdir() if path.is_file()}
    return [[item.state for item in result.items], (WORKSPACE / ".leopold/PLAN.md").read_text(), files]


def start_again():
    shutil.rmtree(state_root())
    shutil.rmtree(WORKSPACE)
    shutil.copytree(start, WORKSPACE)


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
    end = drive_to_the_end()
    if last_record is None:
        print(json.dumps(end), flush=True)
    os._exit(0)


start = shutil.copytree(WORKSPACE, WORKSPACE.with_name("start"))
drive_to_the_end()
for thread in set(threading.enumerate()) - {threading.main_thread()}:
    thread.join()
gc.freeze()
for record in itertools.count(1):
    start_again()
    if not drive_in_a_fork(record):
        break
    drive_in_a_fork()
