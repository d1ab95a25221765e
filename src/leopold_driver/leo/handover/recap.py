"""The last exchanges and the day's reports, for a conversation that does not have them."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from leopold_driver.leo import archive
from leopold_driver.leo.archive import Said
from leopold_driver.leo.config import Config
from leopold_driver.leo.config.redaction import redact
from leopold_driver.leo.permissions.audience import Audience, is_owner
from leopold_driver.leo.schedule import local_time
from leopold_driver.prompts import render

DAY_SECONDS = 24 * 3600
MOST_MESSAGES = 12
MOST_REPORTS = 10
# With the words around them, these stay under the 10,000 characters that can follow a compaction.
EXCHANGE_CHARACTERS = 6000
REPORT_CHARACTERS = 2800
_HEADING_CHARACTERS = 110
_LONGEST_NAME = 40
_SHORTEST = 200
_GAP = "\n[…]\n"


@dataclass(frozen=True)
class Recap:
    exchanges: Sequence[Said] = ()
    reports: Sequence[Said] = ()

    @classmethod
    def read(cls, config: Config, chat_id: str, thread_id: int, audience: Audience, since: float) -> "Recap":
        """Exchanges before `since` are left out and, where others read, so are reports. It blocks."""
        exchanges = archive.last_exchanges(config, chat_id, thread_id, audience, MOST_MESSAGES)
        start = time.time() - DAY_SECONDS
        if not audience.is_private:
            start = max(start, since)
        hears_all = audience.is_private and (not chat_id or is_owner(config, chat_id))
        reports = archive.reports_since(config, start, None if hears_all else chat_id, audience)
        return cls([said for said in exchanges if said.time >= since], reports)

    def without(self, *, messages: Sequence[str], news: Sequence[str]) -> "Recap":
        """Less what the turn's own prompt has. Its messages are in the archive already."""
        exchanges = list(self.exchanges)
        texts = {text.strip() for text in messages}
        while exchanges and exchanges[-1].speaker != "leo" and exchanges[-1].text in texts:
            exchanges.pop()
        reports = [report for report in self.reports if not any(report.text in text for text in news)]
        return Recap(exchanges, reports)

    def in_words(self, config: Config, *, is_saved: bool, is_compacted: bool = False) -> str:
        """Empty if there is nothing to hand on."""
        if not (self.exchanges or self.reports):
            return ""
        reports = fitted(self.reports[-MOST_REPORTS:], REPORT_CHARACTERS, longest=REPORT_CHARACTERS // 3)
        text = render(
            "leo_handover",
            exchanges=fitted(self.exchanges, EXCHANGE_CHARACTERS, longest=EXCHANGE_CHARACTERS * 2 // 3),
            reports=reports,
            reports_left_out=len(self.reports) - len(reports),
            longest_name=_LONGEST_NAME,
            local=lambda moment: local_time(moment, config.timezone),
            is_saved=is_saved,
            is_compacted=is_compacted,
        )
        return redact(config, text)


def fitted(entries: Sequence[Said], room: int, *, longest: int) -> list[Said]:
    """The latest that fit in so many characters, oldest first."""
    kept: list[Said] = []
    for said in reversed(entries):
        room -= _HEADING_CHARACTERS
        if room < min(len(said.text), _SHORTEST):
            break
        text = _shortened(said.text, min(room, longest))
        kept.insert(0, replace(said, text=text))
        room -= len(text)
    return kept


def _shortened(text: str, limit: int) -> str:
    """The middle goes, since an answer tends to end with its question."""
    if len(text) <= limit:
        return text
    half = (limit - len(_GAP)) // 2
    return f"{text[:half]}{_GAP}{text[-half:]}"
