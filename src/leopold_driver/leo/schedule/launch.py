"""Starting `leo` in a process of its own, and knowing whether that still lives."""

import subprocess
import sys
from pathlib import Path
from typing import TextIO

from leopold_driver.leo.config import Config
from leopold_driver.leo.schedule.log import log_path
from leopold_driver.locks import try_lock_file

# Without -P, a file in the current folder could stand in for a module.
LEO = (sys.executable, "-P", "-m", "leopold_driver.cli.leo")


def lifeline_path(config: Config, name: str | int) -> Path:
    return config.state / "started" / f"{name}.lock"


def take_lifeline(config: Config, name: str | int) -> TextIO | None:
    """A lock that is held until all who inherit it have ended, however they end. None if it is held now."""
    path = lifeline_path(config, name)
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    return try_lock_file(path)


def launch(config: Config, lifeline: TextIO, *arguments: str) -> None:
    """The shell exits at once and leaves the process to init, so a caller that lives on has none to reap."""
    command = [*LEO, *arguments, "--config", str(config.path), "--workspace", str(config.workspace)]
    with log_path(config).open("ab") as log:
        subprocess.run(
            ["/bin/sh", "-c", '"$@" &', "sh", *command],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            cwd=config.path.parent,
            pass_fds=[lifeline.fileno()],
            start_new_session=True,
            check=True,
        )
