"""state/chat.log, as the end of Python's logging."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from leopold_driver.leo.config import Config
from leopold_driver.leo.config.redaction import redact
from leopold_driver.leo.tasks.logs import Log
from leopold_driver.text import printable

logger = logging.getLogger("leopold_driver.leo")


class ChatLog(logging.Handler):
    def __init__(self, config: Config, *, echo: bool) -> None:
        super().__init__()
        self._config = config
        self._echo = echo
        self._by_token = {"": config}

    def learn(self, config: Config) -> None:
        """An edit to leo.yaml may bring a new token, and the old one stays a secret too."""
        if config.telegram:
            self._by_token = self._by_token | {config.telegram.bot_token: config}

    def emit(self, record: logging.LogRecord) -> None:
        text = self.format(record)
        for config in self._by_token.values():
            text = redact(config, text)
        with suppress(OSError):
            Log(self._config, "chat").write(text)
        if self._echo:
            with suppress(OSError):
                print(printable(text), file=sys.stderr)


@contextmanager
def logging_to_file(config: Config, *, echo: bool) -> Iterator[ChatLog]:
    """Leo's own news, and the warnings of every library."""
    handler = ChatLog(config, echo=echo)
    logger.setLevel(logging.INFO)
    logging.getLogger().addHandler(handler)
    try:
        yield handler
    finally:
        logging.getLogger().removeHandler(handler)
