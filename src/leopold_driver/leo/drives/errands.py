"""Reaching a drive from a process of its own, since the driver finds its state through the environment."""

import json
import os
import subprocess
import sys
from typing import Any

from leopold_driver.errors import LeopoldError
from leopold_driver.text import one_line

MOST_ENDED = 8
_PATIENCE_SECONDS = 90


def send(errand: str, state_home: str, **arguments: object) -> Any:
    """The result of that errand in `__main__`."""
    try:
        done = subprocess.run(
            [sys.executable, "-P", "-m", "leopold_driver.leo.drives", errand],
            input=json.dumps(arguments).encode(),
            env={**os.environ, "XDG_STATE_HOME": state_home},
            cwd="/",
            capture_output=True,
            timeout=_PATIENCE_SECONDS,
            start_new_session=True,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise LeopoldError(f"The drive could not be reached ({type(error).__name__}). See /drives.") from None
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise LeopoldError(one_line(cause, 600) or "The drive could not be reached. See /drives.")
    return json.loads(done.stdout)
