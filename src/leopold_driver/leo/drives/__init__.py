"""Leopold on the phone: what a button, a reply or a command does. Each call blocks, and gives Markdown."""

from collections.abc import Callable

from leopold_driver.errors import LeopoldError, explain
from leopold_driver.leo.config import Config
from leopold_driver.leo.drives import runs, subjects, telling
from leopold_driver.leo.drives.subjects import DRIVE_PREFIX, Subject
from leopold_driver.leo.drives.wording import literal
from leopold_driver.telegram import Button, Outbox
from leopold_driver.text import one_line

__all__ = ["DRIVE_PREFIX", "Subject", "answer", "overview", "press", "question_in", "tell"]

_UNKNOWN = "That button is too old to use. /drives shows where each run stands."


def press(config: Config, data: str) -> str:
    token, _, choice = data.removeprefix(DRIVE_PREFIX).partition(":")
    subject = subjects.find(config, token)
    if subject and subject.key is None:
        return _outcome(lambda: runs.stop(subject))
    if subject and (text := {str(index): text for index, text in enumerate(subject.options)}.get(choice)):
        return answer(subject, text)
    return _UNKNOWN


def question_in(config: Config, chat_id: str, message_id: int) -> Subject | None:
    """None if that message was no drive's question. It does not reach the drive, so it is quick."""
    entry = Outbox(config.database).find_by_message(chat_id, message_id)
    return None if entry is None else subjects.asked_in(config, entry)


def answer(question: Subject, text: str) -> str:
    return _outcome(lambda: runs.answer(question, text))


def tell(config: Config, words: str) -> str:
    def errand() -> str:
        found = [run for home in subjects.state_homes(config) for run in runs.list_runs(home)]
        return telling.tell(found, words)

    return _outcome(errand)


def overview(config: Config) -> tuple[str, list[Button]]:
    found, faults = [], []
    for home in subjects.state_homes(config):
        try:
            found += runs.list_runs(home)
        except (LeopoldError, OSError) as error:
            faults.append(literal(f"The runs in {home} could not be read: {explain(error)}"))
    found.sort(key=lambda run: (run.running is None, -run.changed))
    running = sum(run.running is not None for run in found)
    paragraphs, buttons = [], []
    for number, run in enumerate(found[: running + runs.MOST_ENDED], 1):
        paragraphs.append(f"**{literal(f'{number}. {run.name}')}**: {literal(run.text)}")
        if run.running:
            token = subjects.remember(config, run.running)
            buttons.append(Button(one_line(f"Stop {number}. {run.name}", 60), f"{DRIVE_PREFIX}{token}"))
    return "\n\n".join([*paragraphs, *faults]) or "There are no drives yet.", buttons


def _outcome(errand: Callable[[], str]) -> str:
    try:
        return errand()
    except (LeopoldError, OSError) as error:
        return literal(one_line(explain(error), 600))
