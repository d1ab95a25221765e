"""Which Whisper model leo.yaml asks for, whether it is here, and fetching it."""

import shutil
import sys
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from subprocess import DEVNULL

import anyio

from leopold_driver.errors import LeopoldError
from leopold_driver.leo.config import Config
from leopold_driver.leo.config.load import absolute
from leopold_driver.leo.voice.errors import VoiceError

# The smallest that is of use beyond English, and still quick on a laptop's CPU.
DEFAULT = "small"
# Each name's repository at huggingface.co, and its size.
PUBLISHED = {
    "tiny": ("Systran/faster-whisper-tiny", "75 MB"),
    "tiny.en": ("Systran/faster-whisper-tiny.en", "75 MB"),
    "base": ("Systran/faster-whisper-base", "150 MB"),
    "base.en": ("Systran/faster-whisper-base.en", "150 MB"),
    "small": ("Systran/faster-whisper-small", "500 MB"),
    "small.en": ("Systran/faster-whisper-small.en", "500 MB"),
    "medium": ("Systran/faster-whisper-medium", "1.5 GB"),
    "medium.en": ("Systran/faster-whisper-medium.en", "1.5 GB"),
    "turbo": ("mobiuslabsgmbh/faster-whisper-large-v3-turbo", "1.6 GB"),
    "large-v3": ("Systran/faster-whisper-large-v3", "3 GB"),
}
# -P keeps a file in the working folder from being imported in place of a library.
WHISPER = (sys.executable, "-P", "-m", "leopold_driver.leo.voice.whisper")
HOW_TO_INSTALL = (
    "In Leopold's checkout, run `uv tool install --reinstall '.[voice]'` (or `pip install '.[voice]'`), "
    "and then `leo setup --voice`. Or name a transcriber of your own as `voice.command` in leo.yaml."
)
# Without the last, the library would download one while it loads the model.
_NEEDED = ("model.bin", "config.json", "tokenizer.json")


@dataclass(frozen=True)
class Model:
    name: str
    folder: Path

    @property
    def missing(self) -> list[str]:
        return [file for file in _NEEDED if not (self.folder / file).is_file()]


def has_library() -> bool:
    return find_spec("faster_whisper") is not None


def model_of(config: Config) -> Model:
    name = config.voice.model or DEFAULT
    if name in PUBLISHED:
        return Model(name, config.state / "whisper" / name)
    folder = Path(name)
    if not name.startswith("~"):
        folder = config.path.parent / name
    return Model(name, absolute(folder))


def require_model(config: Config) -> Model:
    """The model, ready to use. The error says what to do first."""
    if not has_library():
        raise VoiceError(f"Voice notes need the `voice` extra, which is not installed. {HOW_TO_INSTALL}")
    model = model_of(config)
    if not model.missing:
        return model
    if model.name in PUBLISHED:
        raise VoiceError(f"The Whisper model `{model.name}` has not been fetched. Run `leo setup --voice`.")
    raise VoiceError(
        f"`voice.model` in leo.yaml must be a converted model's folder, or one of {', '.join(PUBLISHED)}.",
        f"{model.folder} has no {', '.join(model.missing)}.",
    )


async def fetch(model: Model) -> None:
    """With progress on the terminal. Only a whole download takes the model's place."""
    repository, _ = PUBLISHED[model.name]
    part = Model(model.name, model.folder.with_name(f"{model.name}.part"))
    part.folder.mkdir(parents=True, exist_ok=True)
    # In a process, since Ctrl-C cannot end a thread.
    command = [*WHISPER, "fetch", repository, str(part.folder)]
    ended = await anyio.run_process(command, stdin=DEVNULL, stdout=None, stderr=None, check=False)
    if ended.returncode or part.missing:
        raise LeopoldError(
            f"`{repository}` could not be fetched from huggingface.co. Run `leo setup --voice` to try again, "
            "or copy the model from another machine and give its folder as `voice.model` in leo.yaml."
        )
    shutil.rmtree(model.folder, ignore_errors=True)
    part.folder.rename(model.folder)
