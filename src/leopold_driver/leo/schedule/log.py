"""state/tick.log, which tells of a lasting problem once and not each minute."""

import time
from collections.abc import Iterable
from pathlib import Path

from leopold_driver.files import naming
from leopold_driver.leo.config import Config
from leopold_driver.leo.tasks.logs import rotate
from leopold_driver.locks import lock_file
from leopold_driver.text import one_line

_LARGEST = 1_000_000


def log_path(config: Config) -> Path:
    return config.state / "tick.log"


def log_problems(log: Path, problems: Iterable[str], kind: str = "problems") -> list[str]:
    """Given all of one kind that is wrong now, log and give what was not wrong last time."""
    lines = [one_line(problem) for problem in problems]
    memory = log.with_name(f".{log.name}.{kind}")
    rotate(log, largest=_LARGEST, older=1)
    if not lines:
        memory.unlink(missing_ok=True)
        return []
    log.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with naming(log), lock_file(memory, patience=None) as known, log.open("a", encoding="utf-8") as output:
        known.seek(0)
        before = known.read().splitlines()
        if lines != before:
            stamp = time.strftime("%Y-%m-%d %H:%M:%S %z")
            output.writelines(f"{stamp} {line}\n" for line in lines if line not in before)
            known.truncate(0)
            known.writelines(f"{line}\n" for line in lines)
    return [line for line in lines if line not in before]
