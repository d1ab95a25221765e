"""How the chat is doing, in words."""

import time
from dataclasses import dataclass
from typing import Self

from leopold_driver.leo.config import Config
from leopold_driver.leo.schedule import local_time
from leopold_driver.leo.service.health import Health, read_health
from leopold_driver.leo.service.instance import Holder, holder
from leopold_driver.text import duration

# Telegram answers a poll within 50 s, even with nothing to say.
_DEAF_SECONDS = 180.0


@dataclass(frozen=True)
class ChatStatus:
    chat: Holder | None
    supervisor: Holder | None
    health: Health
    now: float

    @classmethod
    def read(cls, config: Config) -> Self:
        return cls(holder(config, "chat"), holder(config, "supervisor"), read_health(config), time.time())

    @property
    def running(self) -> bool:
        return bool(self.chat or self.supervisor)

    @property
    def has_polled(self) -> bool:
        return self.chat is not None and (self.health.last_poll or 0) >= self.chat.since

    @property
    def trouble(self) -> str:
        if not self.running:
            return ""
        if self.health.trouble or not self.chat:
            return self.health.trouble
        quiet = self.now - max(self.health.last_poll or 0, self.chat.since)
        return f"No poll has come back for {duration(quiet)}." if quiet > _DEAF_SECONDS else ""

    @property
    def well(self) -> bool:
        return self.chat is not None and not self.trouble

    def describe(self, config: Config) -> list[str]:
        if self.chat:
            where = "in the background" if self.supervisor else "in the foreground"
            where = "as a service" if self.supervisor and self.supervisor.daemon else where
            state = f"is running {where} (process {self.chat.pid}, up {self._since(self.chat.since)})"
        elif self.supervisor:
            state = f"is down, and its supervisor (process {self.supervisor.pid}) will start it again"
        else:
            state = "is not running"
        poll = self.health.last_poll
        when = f"{self._since(poll)} ago ({local_time(poll, config.timezone)})" if poll else "none yet"
        trouble = [f"Trouble: {self.trouble}"] if self.trouble else []
        return [f"{config.name}'s chat {state}.", f"Last good poll: {when}.", *trouble]

    def _since(self, moment: float) -> str:
        return duration(max(0, self.now - moment))
