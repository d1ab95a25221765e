"""Voice notes in `leo setup` and `leo doctor`."""

from collections.abc import Iterator

from leopold_driver.driver.control.doctor import Finding, Level
from leopold_driver.leo.config import Config
from leopold_driver.leo.setup.answers import Answers
from leopold_driver.leo.setup.questions import Questions
from leopold_driver.leo.setup.wording import shown
from leopold_driver.leo.voice import models
from leopold_driver.leo.voice.errors import VoiceError
from leopold_driver.text import one_line


async def set_up_voice(questions: Questions, given: Answers, config: Config) -> None:
    is_offered = given.voice is None and questions.asking and config.telegram is not None
    if not (given.voice or is_offered):
        return
    if config.voice.command:
        questions.tell("Voice notes go to your `voice.command`, so there is no model to fetch.")
        return
    if is_offered and not models.has_library():
        questions.explain(f"**Voice notes** need the `voice` extra. {models.HOW_TO_INSTALL}")
        return
    model = models.model_of(config)
    if models.has_library() and model.missing and model.name in models.PUBLISHED:
        repository, size = models.PUBLISHED[model.name]
        question = f"Fetch Whisper's `{model.name}` model (about {size}), to transcribe voice notes here?"
        if not await questions.confirm(question, given.voice, default=True):
            return
        questions.tell(f"Fetching `{repository}`, about {size}.")
        await models.fetch(model)
    models.require_model(config)
    questions.tell(f"Voice notes are transcribed on this machine, by the model in `{shown(model.folder)}`.")


def examine_voice(config: Config) -> Iterator[Finding]:
    if config.voice.command:
        yield Finding("Voice", Level.FINE, f"`{one_line(config.voice.command, 200)}` (not run)")
        return
    if not (config.voice.model or models.has_library()):
        yield Finding("Voice", Level.FINE, "Off. `leo setup --voice` says how to turn it on.")
        return
    try:
        model = models.require_model(config)
    except VoiceError as error:
        yield Finding("Voice", Level.WARNING, str(error))
        return
    yield Finding("Voice", Level.FINE, f"Whisper, with the model in {model.folder}")
