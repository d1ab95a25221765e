"""Commands that reach a remote. Unlike the driver's git, they can ask for a password at the terminal."""

import os
import subprocess
from pathlib import Path

from leopold_driver.git import REDIRECTING, config_hook_switches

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
    for switch in config_hook_switches(cwd=cwd):
        unhooked += ["-c", f"{switch}=false"]
    return run_attended("git", *unhooked, *arguments, cwd=cwd)
