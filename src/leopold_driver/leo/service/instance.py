"""One chat and one supervisor for each Leo. A pid is believed only while its lock is held."""

import json
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from leopold_driver.errors import LeopoldError
from leopold_driver.leo.config import Config
from leopold_driver.locks import is_locked, lock_folder_of, try_lock_file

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
    with ExitStack() as held:
        # Under the folder's lock, nobody finds this one taken while the file still names its last holder.
        with lock_folder_of(path):
            other = _holder(config, "supervisor" if post == "chat" else "chat")
            if other and not (post == "chat" and other.pid == os.getppid()):
                raise AlreadyRunning(config, other)
            file = try_lock_file(path)
            if file is None:
                raise AlreadyRunning(config, _named_in(path))
            held.enter_context(file)
            file.truncate(0)
            json.dump({"version": 1, "pid": os.getpid(), "since": time.time(), "daemon": daemon}, file)
            file.flush()
        yield


def holder(config: Config, post: Post) -> Holder | None:
    path = _lock_file(config, post)
    if not path.exists():
        return None
    with lock_folder_of(path):
        return _holder(config, post)


def outermost(config: Config) -> Holder | None:
    """The process to end in order to end the chat for good."""
    return holder(config, "supervisor") or holder(config, "chat")


def _holder(config: Config, post: Post) -> Holder | None:
    path = _lock_file(config, post)
    if not is_locked(path):
        return None
    return _named_in(path)


def _named_in(path: Path) -> Holder:
    record = json.loads(path.read_bytes())
    return Holder(record["pid"], record["since"], record["daemon"])


def _lock_file(config: Config, post: Post) -> Path:
    return config.state / "locks" / post
