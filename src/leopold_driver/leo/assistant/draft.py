"""An answer while it is being written."""

import re

from leopold_driver.leo.config import Config
from leopold_driver.leo.config.redaction import redact
from leopold_driver.leo.tasks.answer import answer_in
from leopold_driver.leo.tasks.silence import for_person
from leopold_driver.session import Outcome, Reply
from leopold_driver.text import printable

# It may be the beginning of the word for silence.
_UNFINISHED_WORD = re.compile(r"\b(?:NO|HEARTBEAT)[\\_A-Z]*\Z")


class Draft:
    def __init__(self) -> None:
        self._earlier: tuple[str, ...] = ()
        self._text = ""

    def add(self, piece: str) -> None:
        self._text += piece

    def end_passage(self) -> None:
        self._earlier, self._text = (*self._earlier, self._text), ""

    def readable(self, config: Config) -> str:
        answer = answer_in(Reply(Outcome.ANSWERED, self._text, earlier=self._earlier))
        answer = _UNFINISHED_WORD.sub("", for_person(answer))
        return printable(redact(config, answer)).strip()
