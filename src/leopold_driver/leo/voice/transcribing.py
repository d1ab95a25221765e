"""From a recording to its words, in a child process, one recording at a time."""

import re
import shlex
import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import anyio
from anyio.lowlevel import RunVar

from leopold_driver.check_output import plain
from leopold_driver.leo.config import Config
from leopold_driver.leo.config.env import agent_environment
from leopold_driver.leo.config.redaction import redact
from leopold_driver.leo.voice.errors import VoiceError
from leopold_driver.leo.voice.models import WHISPER, require_model
from leopold_driver.processes import CommandResult, Confinement, run_command
from leopold_driver.text import duration

MOST_SECONDS = 600
START_SECONDS = 180
_SECONDS_PER_SECOND = 3
_AUDIO = "LEO_AUDIO"
_MOST_BYTES = 1 << 16
_SHOWN_CHARACTERS = 1000
# What transcribers print where nobody speaks, such as [BLANK_AUDIO] or (wind blowing).
_REMARK = re.compile(r"\[[^\[\]]*\]|\([^()]*\)")
_in_use = RunVar[anyio.Lock]("transcriber")


def check(config: Config, seconds: int) -> None:
    """Refuse at once what could not be transcribed, before it is downloaded."""
    if seconds > MOST_SECONDS:
        raise VoiceError(
            f"It lasts {duration(seconds)}, and the limit is {MOST_SECONDS // 60} minutes. Send it in parts."
        )
    _command(config)


async def transcribe(config: Config, audio: bytes, suffix: str, seconds: int) -> str:
    """Empty if nobody speaks. `seconds` is 0 where the length is not known."""
    command = _command(config)
    deadline = START_SECONDS + _SECONDS_PER_SECOND * (seconds or MOST_SECONDS)
    saved, unset = agent_environment(config)
    async with _desk(config) as folder:
        recording, printed = folder / f"recording{suffix}", folder / "stdout"
        await anyio.Path(recording).write_bytes(audio)
        # Progress and warnings are not speech, so stdout is kept apart.
        wrapper = ("/bin/sh", "-c", 'exec "$@" >"$0"', str(printed))
        confinement = Confinement(wrapper, env=saved | {_AUDIO: str(recording)}, unset=unset)
        result = await run_command(command, cwd=config.workspace, timeout=deadline, confinement=confinement)
        if not result.passed:
            raise _failure(config, result)
        with printed.open("rb") as file:
            return words_in(file.read(_MOST_BYTES).decode(errors="replace"))


def words_in(printed: str) -> str:
    text = " ".join(plain(printed).split())
    if not re.search(r"\w", _REMARK.sub("", text)):
        return ""
    return text


def _command(config: Config) -> str:
    """The path travels in a variable, so the shell never reads it as code."""
    command = config.voice.command
    if not command:
        folder = require_model(config).folder
        command = shlex.join([*WHISPER, "transcribe", str(folder), str(MOST_SECONDS)])
    elif _AUDIO in command:
        return command
    return f'{command.strip()} "${_AUDIO}"'


@asynccontextmanager
async def _desk(config: Config) -> AsyncIterator[Path]:
    """An empty folder. It is always the same one, so what a kill left there goes with the next use."""
    lock = _in_use.get(anyio.Lock())
    _in_use.set(lock)
    folder = config.state / "transcribing"
    async with lock:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(mode=0o700, parents=True)
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)


def _failure(config: Config, result: CommandResult) -> VoiceError:
    who = "Whisper"
    if config.voice.command:
        who = "`voice.command` in leo.yaml"
    cause = f"{who} exited with status {result.exit_code}."
    if result.timed_out:
        cause = f"{who} had not ended after {duration(result.seconds)}."
    detail = redact(config, result.output).strip()[-_SHOWN_CHARACTERS:]
    return VoiceError(f"{cause} Send it again, or write it.", detail)
