"""Starting and stopping the chat from outside it."""

import os
import signal
import subprocess
from contextlib import suppress

from leopold_driver.errors import LeopoldError, UsageError
from leopold_driver.files import replace_file
from leopold_driver.leo.config import Config
from leopold_driver.leo.config.env import capture_env
from leopold_driver.leo.delivery import require_bot
from leopold_driver.leo.service import instance
from leopold_driver.leo.service.instance import AlreadyRunning, Post
from leopold_driver.leo.service.status import ChatStatus
from leopold_driver.leo.service.supervisor import GRACE_SECONDS, chat_command
from leopold_driver.leo.service.units import Unit
from leopold_driver.leo.service.waiting import wait_until

_START_SECONDS = 30.0
_FIRST_POLL_SECONDS = 8.0


def start(config: Config) -> ChatStatus:
    """Detach a supervisor, unless the chat is running."""
    require_bot(config)
    if not instance.outermost(config):
        # The shell exits at once and leaves the supervisor to init.
        subprocess.run(
            ["/bin/sh", "-c", '"$@" &', "sh", *chat_command(config, "--supervised")],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd=config.path.parent,
            start_new_session=True,
            check=True,
        )
    return _once_started(config)


def stop(config: Config) -> bool:
    """Whether it was running. It has stopped by the time this returns."""
    running = instance.outermost(config)
    if running and running.daemon:
        raise UsageError(
            "The chat runs as a service, which would start it again. Run `leo chat stop --daemon`."
        )
    _end(config, "supervisor")
    _end(config, "chat")
    return running is not None


def install(config: Config, unit: Unit) -> tuple[list[str], ChatStatus]:
    """Install and start the unit, which takes over from `start`. Gives the variables saved for it."""
    require_bot(config)
    if not instance.holder(config, "supervisor") and (in_a_terminal := instance.holder(config, "chat")):
        raise AlreadyRunning(config, in_a_terminal)
    content = unit.content()
    before = unit.path.read_bytes() if unit.path.exists() else None
    unit.path.parent.mkdir(parents=True, exist_ok=True)
    replace_file(unit.path, content, mode=0o600)
    try:
        unit.enable()
    except LeopoldError:
        if before is None:
            unit.path.unlink()
        else:
            replace_file(unit.path, before)
        raise
    saved = capture_env(config)
    if (running := instance.outermost(config)) and not running.daemon:
        stop(config)
    unit.restart()
    return saved, _once_started(config)


def uninstall(unit: Unit) -> bool:
    """Whether there was a unit to stop and remove."""
    if installed := unit.path.exists():
        unit.remove()
    return installed


def _once_started(config: Config) -> ChatStatus:
    """Waits a little for the first poll, so that a bad token shows at once."""

    def has_begun() -> bool:
        status = ChatStatus.read(config)
        return bool(status.chat or status.trouble)

    def has_tried() -> bool:
        status = ChatStatus.read(config)
        return status.has_polled or not status.well

    if not wait_until(has_begun, _START_SECONDS):
        raise LeopoldError("The chat did not start. Run `leo chat` to see why.")
    wait_until(has_tried, _FIRST_POLL_SECONDS)
    return ChatStatus.read(config)


def _end(config: Config, post: Post) -> None:
    running = instance.holder(config, post)
    for how in (signal.SIGTERM, signal.SIGKILL):
        if running is None:
            return
        with suppress(ProcessLookupError):
            os.kill(running.pid, how)
        if wait_until(lambda: instance.holder(config, post) != running, GRACE_SECONDS + 5):
            return
    raise LeopoldError("The chat's process could not be ended; see `leo chat status`.")
