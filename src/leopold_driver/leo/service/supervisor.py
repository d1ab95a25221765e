"""Runs the chat as a child process, and starts it again whenever it ends."""

import os
import subprocess
import tempfile
import time

import anyio

from leopold_driver.leo.config import Config, load_config
from leopold_driver.leo.schedule.launch import LEO
from leopold_driver.leo.service import health
from leopold_driver.leo.service.instance import hold
from leopold_driver.leo.service.log import logger, logging_to_file
from leopold_driver.text import duration

GRACE_SECONDS = 15.0
_FIRST_PAUSE = 1.0
_LONGEST_PAUSE = 60.0
_STEADY_SECONDS = 600.0
_LAST_WORDS_BYTES = 4000


def chat_command(config: Config, *options: str) -> list[str]:
    command = [*LEO, "chat", *options, "--config", str(config.path)]
    # Named only when -w gave it, or a later change of `agent.workspace` would be overridden.
    if config.workspace != load_config(config.path).workspace:
        command += ["--workspace", str(config.workspace)]
    return command


def next_pause(last_pause: float, lived: float) -> float:
    return (
        _FIRST_PAUSE if lived >= _STEADY_SECONDS else min(max(2 * last_pause, _FIRST_PAUSE), _LONGEST_PAUSE)
    )


async def supervise(config: Config, *, daemon: bool) -> None:
    command = chat_command(config, "--child")
    with hold(config, "supervisor", daemon=daemon), logging_to_file(config, echo=False):
        health.clear_trouble(config)
        pause = 0.0
        while True:
            began = time.monotonic()
            try:
                ending = await _run(command)
            except OSError as error:
                ending = f"The chat could not be started: {error}."
            pause = next_pause(pause, time.monotonic() - began)
            health.note_trouble(config, ending)
            logger.warning("%s\nStarting it again in %s.", ending, duration(pause))
            await anyio.sleep(pause)


async def _run(command: list[str]) -> str:
    """How the child ended. Its output is a file, since a pipe would stay open in what it leaves running."""
    with tempfile.TemporaryFile() as output:
        child = await anyio.open_process(
            command,
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        try:
            code = await child.wait()
        finally:
            # This closes its input, which asks it to stop, and kills it if the time runs out.
            with anyio.move_on_after(GRACE_SECONDS, shield=True):
                await child.aclose()
        output.seek(max(0, os.fstat(output.fileno()).st_size - _LAST_WORDS_BYTES))
        last_words = output.read().decode(errors="replace")
    how = f"was killed by signal {-code}" if code < 0 else f"exited with status {code}"
    return f"The chat {how}. {last_words}".strip()
