"""One chat and one supervisor for each Leo. A pid is believed only while its lock is held."""

import fcntl
import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Literal

from leopold_driver.errors import LeopoldError
from leopold_driver.leo.config import Config
from leopold_driver.leo.config.locking import locked

Post = Literal["chat", "supervisor"]


@dataclass(frozen=True)
class Holder:
    pid: int
    since: float
    # Whether systemd or launchd started it, and so would start it again.
    daemon: bool


class AlreadyRunning(LeopoldError):
    def __init__(self, config: Config, other: Holder) -> None:
        stop = "leo chat stop --daemon" if other.daemon else "leo chat stop"
        super().__init__(f"{config.name}'s chat is already running (process {other.pid}). `{stop}` ends it.")


@contextmanager
def hold(config: Config, post: Post, *, daemon: bool = False) -> Iterator[None]:
    """The system lets go if the process dies, and no child inherits the lock."""
    path = _lock_file(config, post)
    config.state.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.parent.mkdir(mode=0o700, exist_ok=True)
    with path.open("a+") as file:
        # Under the folder's lock, nobody finds this one taken while the file still names its last holder.
        with locked(path):
            other = _holder(config, "supervisor" if post == "chat" else "chat")
            if other and not (post == "chat" and other.pid == os.getppid()):
                raise AlreadyRunning(config, other)
            if rival := _take(file):
                raise AlreadyRunning(config, rival)
            file.truncate(0)
            json.dump({"version": 1, "pid": os.getpid(), "since": time.time(), "daemon": daemon}, file)
            file.flush()
        yield


def holder(config: Config, post: Post) -> Holder | None:
    path = _lock_file(config, post)
    if not path.exists():
        return None
    with locked(path):
        return _holder(config, post)


def outermost(config: Config) -> Holder | None:
    """The process to end in order to end the chat for good."""
    return holder(config, "supervisor") or holder(config, "chat")


def _holder(config: Config, post: Post) -> Holder | None:
    with _lock_file(config, post).open("a+") as file:
        return _take(file)


def _take(file: IO[str]) -> Holder | None:
    """Take the lock, or else say who has it."""
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.seek(0)
        record = json.load(file)
        return Holder(record["pid"], record["since"], record["daemon"])
    return None


def _lock_file(config: Config, post: Post) -> Path:
    return config.state / "locks" / post
