"""Transcribe synthetic speech, silence and noise as Ogg Opus with the real Whisper.

It needs the `voice` extra, espeak-ng and opusenc. It takes a model's name, to fetch, or a full path.
"""

import random
import re
import subprocess
import sys
import tempfile
import time
import wave
from difflib import SequenceMatcher
from pathlib import Path

import anyio

from leopold_driver.leo.config import load_config
from leopold_driver.leo.config.edit import set_values
from leopold_driver.leo.voice import models, transcribing

SPEECH = {
    "en": "Remind me to call the dentist tomorrow morning, and move the meeting to Friday.",
    "es": "Recuérdame llamar al médico mañana por la mañana y comprar pan para la cena.",
}
RATE = 48_000
NOISE_BYTES = 2 * RATE * 5


def words(text):
    return re.findall(r"\w+", text.casefold())


def recordings(folder):
    """Each one's name and what is said in it, once it is written to sound.wav."""
    sound = folder / "sound.wav"
    for language, text in SPEECH.items():
        subprocess.run(["espeak-ng", "-v", language, "-s", "145", "-w", sound, text], check=True)
        yield language, text
    for name, frames in (("silence", bytes(NOISE_BYTES)), ("noise", random.Random(0).randbytes(NOISE_BYTES))):
        with wave.open(str(sound), "wb") as file:
            file.setparams((1, 2, RATE, 0, "NONE", ""))
            file.writeframes(frames)
        yield name, ""


async def main(folder, name):
    set_values(folder / "leo.yaml", {"agent.workspace": str(folder), "voice.model": name})
    config = load_config(folder / "leo.yaml")
    if name in models.PUBLISHED:
        await models.fetch(models.model_of(config))
    passed = True
    for title, said in recordings(folder):
        audio = subprocess.check_output(["opusenc", "--quiet", "--bitrate", "32", folder / "sound.wav", "-"])
        started = time.monotonic()
        heard = await transcribing.transcribe(config, audio, ".ogg", 0)
        likeness = SequenceMatcher(None, words(said), words(heard)).ratio()
        print(f"{title}: {time.monotonic() - started:.1f} s, {likeness:.0%} alike: {heard!r}")
        passed &= likeness >= 0.7
    return passed


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="leopold-voice-") as scratch:
        sys.exit(not anyio.run(main, Path(scratch), (sys.argv[1:] or [models.DEFAULT])[0]))
