"""`leo tick`, without typer and rich: cron calls it each minute."""

import sys
from pathlib import Path

from leopold_driver.errors import LeopoldError, UsageError, explain
from leopold_driver.leo.config import load_config
from leopold_driver.leo.config.salvage import keep_last_good
from leopold_driver.leo.permissions.restriction import refuse_if_restricted
from leopold_driver.leo.schedule.ticking import note_failed_tick, note_sound_tick, tick
from leopold_driver.text import printable


def run_tick(config: Path | None = None, workspace: Path | None = None, log: Path | None = None) -> int:
    """Gives the exit code."""
    try:
        refuse_if_restricted()
    except UsageError as error:
        print(error, file=sys.stderr)
        return 2
    try:
        loaded = load_config(config, workspace)
        started = tick(loaded)
        note_sound_tick(loaded, log)
    except (LeopoldError, OSError) as error:
        note_failed_tick(config, workspace, log, explain(error))
        if not log:
            print(printable(explain(error)), file=sys.stderr)
        return 2 if isinstance(error, UsageError) else 1
    keep_last_good(loaded)
    if started and not log:
        print(f"Started {', '.join(started)}.")
    return 0
