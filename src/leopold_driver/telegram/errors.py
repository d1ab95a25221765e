"""What can go wrong with a call, sorted by what the caller should do next. None holds the token."""

from leopold_driver.errors import LeopoldError


class TelegramError(LeopoldError):
    """A call to the Bot API did not succeed."""


class RetryLater(TelegramError):
    def __init__(self, seconds: float) -> None:
        super().__init__(f"Telegram asks for a pause of {seconds:g} s before the next message")
        self.seconds = seconds


class Unreachable(TelegramError):
    """No usable answer came. The request may still have arrived."""


class Conflict(TelegramError):
    """Another poller or a webhook takes this bot's updates. Sending still works."""


class BadToken(TelegramError):
    """Nothing will work until the owner mends the token."""


class Forbidden(TelegramError):
    """The bot may not write to this chat until the owner lets it."""


class Migrated(TelegramError):
    def __init__(self, chat_id: str) -> None:
        super().__init__(f"the group became a supergroup, and its id is now {chat_id}")
        self.chat_id = chat_id


class Refused(TelegramError):
    """The same request will never succeed."""


class MissingTopic(Refused):
    """The topic was deleted or closed, or never existed."""


class BadFormatting(Refused):
    """The same text may succeed without its entities."""
