"""The agent's tools for looking up what was said."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from functools import partial

from anyio.to_thread import run_sync
from pydantic import Field

from leopold_driver.errors import UsageError
from leopold_driver.leo.archive.recall import around
from leopold_driver.leo.archive.searching import search
from leopold_driver.leo.archive.wording import heading
from leopold_driver.leo.config import Config
from leopold_driver.leo.config.redaction import redact
from leopold_driver.leo.permissions.audience import Audience
from leopold_driver.prompts import render
from leopold_driver.session.options import OwnTool
from leopold_driver.session.tool_input import ToolInput

_MOST_HITS = 20
_NEIGHBOURS = 3
_SEARCH = (
    "Search earlier conversations and task reports, however old. Use it when someone refers to a thing that"
    " you cannot see, before you say that you do not know. It matches words, not meanings: a hit holds every"
    " word that you give, so give one to three telling ones, in the language that was used, and try others if"
    " nothing turns up. Case and accents do not matter, and a word's beginning is enough."
)
_READ = "Read a hit of search_history whole, with the messages before and after it."


class Query(ToolInput):
    words: str
    since: date | None = Field(None, description="The first day to search, as 2030-01-31.")
    until: date | None = Field(None, description="The last day to search.")


class HitNumber(ToolInput):
    number: int = Field(ge=1, lt=2**63, description="As search_history gives it.")


def search_tools(load: Callable[[], Config], audience: Audience) -> list[OwnTool]:
    tools = _Tools(load, audience)
    return [
        OwnTool("search_history", _SEARCH, Query, lambda query: run_sync(tools.find, query)),
        OwnTool("read_history", _READ, HitNumber, lambda hit: run_sync(tools.read, hit)),
    ]


@dataclass(frozen=True)
class _Tools:
    load: Callable[[], Config]
    audience: Audience

    def find(self, query: Query) -> str:
        config = self.load()
        hits = search(
            config, query.words, self.audience, since=query.since, until=query.until, most=_MOST_HITS
        )
        text = render(
            "leo_search_hits",
            hits=hits,
            is_full=len(hits) == _MOST_HITS,
            is_private=self.audience.is_private,
            zone=config.timezone,
            heading=partial(heading, config),
        )
        return redact(config, text)

    def read(self, hit: HitNumber) -> str:
        config = self.load()
        messages = around(config, hit.number, self.audience, _NEIGHBOURS)
        if not messages:
            raise UsageError("There is no message of that number. search_history gives the numbers.")
        text = render(
            "leo_search_read",
            messages=messages,
            wanted=hit.number,
            zone=config.timezone,
            heading=partial(heading, config),
        )
        return redact(config, text)
