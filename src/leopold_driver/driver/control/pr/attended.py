"""Commands that reach a remote. Unlike the driver's git, they can ask for a password at the terminal."""

import os
import subprocess
from pathlib import Path

from leopold_driver.git import REDIRECTING, git, split_paths

_SETTINGS = {"LANGUAGE": "en", "GH_PROMPT_DISABLED": "1", "GH_FORCE_TTY": "", "CLICOLOR_FORCE": "0"}


def run_attended(*command: str, cwd: Path) -> subprocess.CompletedProcess[str]:
    inherited = {name: value for name, value in os.environ.items() if name not in REDIRECTING}
    return subprocess.run(
        command,
        cwd=cwd,
        env=inherited | _SETTINGS,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        check=False,
    )


def attended_git(*arguments: str, cwd: Path) -> subprocess.CompletedProcess[str]:
    unhooked = ["-c", "core.fsmonitor=false", "-c", f"core.hooksPath={os.devnull}"]
    # Hooks that are defined in config ignore that path.
    events = git("config", "-z", "--name-only", "--get-regexp", r"^hook\..*\.event$", cwd=cwd, ok=(0, 1))
    for key in split_paths(events):
        unhooked += ["-c", f"{key.removesuffix('event')}enabled=false"]
    return run_attended("git", *unhooked, *arguments, cwd=cwd)
