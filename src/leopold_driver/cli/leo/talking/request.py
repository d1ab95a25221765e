"""What the owner typed, and what they piped in with it, as the assistant's `Request`."""

import secrets
import time
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import replace
from datetime import datetime
from zoneinfo import ZoneInfo

from leopold_driver.leo.archive import Said, reports_since
from leopold_driver.leo.assistant.host import in_thread
from leopold_driver.leo.assistant.news import News
from leopold_driver.leo.assistant.store import Memory
from leopold_driver.leo.config import Config
from leopold_driver.leo.config.redaction import redact
from leopold_driver.leo.permissions.audience import Audience
from leopold_driver.leo.schedule import local_time
from leopold_driver.prompts import render
from leopold_driver.telegram import Address, Queued
from leopold_driver.text import encodable

_MOST_REPORTS = 10


class TerminalRequest:
    is_from_person = True
    was_cut_off = False

    def __init__(self, config: Config, address: Address, words: str, material: str = "") -> None:
        self.key: str | None = secrets.token_hex(8)
        self._config = config
        self._address = address
        self._words = words
        self._material = material
        self._reports: list[Said] = []

    async def read(self, audience: Audience, memory: Memory) -> dict[str, Said]:
        # A new conversation has them in its recap.
        if memory.session_id:
            self._reports = await in_thread(reports_since, self._config, memory.active, "", audience)
        own = Said(time.time(), "", self._address.topic or 0, "owner", "", self._words, is_private=True)
        said = {f"typed:{self.key}": own}
        if self._material:
            said[f"piped:{self.key}"] = replace(own, speaker="other", name="piped input", text=self._material)
        return said

    async def prompt(self, audience: Audience, news: News, *, revised: str, again: bool) -> str:
        config = self._config
        prompt = render(
            "leo_terminal",
            now=datetime.now(ZoneInfo(config.timezone)),
            zone=config.timezone,
            local=lambda moment: local_time(moment, config.timezone),
            audience=audience,
            news=self._with_reports(news),
            revised=revised,
            again=again,
            words=self._words,
            material=self._material,
        )
        return encodable(redact(config, prompt))

    def _with_reports(self, news: News) -> News:
        """Without Telegram, a task's report does not pass through the outbox."""
        latest = self._reports[-_MOST_REPORTS:]
        entries = [Queued(0, self._address, said.name, said.text, said.time, "delivered") for said in latest]
        left_out = news.left_out + len(self._reports) - len(latest)
        return replace(news, latest=[*news.latest, *entries], left_out=left_out)

    def trying(self) -> AbstractAsyncContextManager[None]:
        return nullcontext()

    async def note_pause(self) -> None:
        """A request ends with its command, so there are no tries to count."""
