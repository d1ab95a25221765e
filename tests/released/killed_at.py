"""Runs `leopold`, and kills it at the moment that is named. For `make_runs.py`.

    python killed_at.py MOMENT ARGUMENT...

MOMENT is `before KIND` or `after KIND`, of a journal record, or `before COMMAND`, of a git command that
`leopold commit` runs. The imports are the release's.
"""

import os
import signal
import sys
from importlib.metadata import entry_points

from leopold_driver.driver.commits.repository import Repository
from leopold_driver.driver.journal import Journal

MOMENT = sys.argv.pop(1)
append, git = Journal.append, Repository.git


def die_at(moment):
    if moment == MOMENT:
        os.kill(os.getpid(), signal.SIGKILL)


def append_or_die(journal, event):
    die_at(f"before {event.kind}")
    append(journal, event)
    die_at(f"after {event.kind}")


def git_or_die(repository, command, *arguments, **options):
    die_at(f"before {command}")
    return git(repository, command, *arguments, **options)


Journal.append, Repository.git = append_or_die, git_or_die
entry_points(group="console_scripts")["leopold"].load()()
