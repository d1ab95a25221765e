"""What the assistant needs from the place where the person is, and from what they said there."""

from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from typing import Protocol

from leopold_driver.leo.archive import Said
from leopold_driver.leo.assistant.draft import Draft
from leopold_driver.leo.assistant.news import News
from leopold_driver.leo.assistant.store import Memory
from leopold_driver.leo.permissions.audience import Audience
from leopold_driver.leo.permissions.sendable import Sendable
from leopold_driver.leo.reminders import AskOwner
from leopold_driver.session import OwnTool, Question
from leopold_driver.telegram import Address

PATIENCE = 600.0
"""How long a question stays open."""


class Place(Protocol):
    """All text is Markdown."""

    address: Address
    """What its conversation is stored under. A terminal's has no chat id."""

    longest_pause: float
    """A turn that would have to wait longer for its next try is given up."""

    async def audience(self) -> Audience:
        """Who can read here now."""

    def guide(self, audience: Audience) -> str:
        """The part of the system prompt that is about this place."""

    async def say(self, notice: str) -> None: ...

    async def say_in_private(self, text: str) -> None:
        """To the owner, when others may have come to read here."""

    async def choose(self, text: str, labels: Sequence[str]) -> str | None:
        """The label that the owner chose. None if they gave no answer."""

    async def ask(self, question: Question) -> str | None:
        """One of the agent's own questions, which may also be answered in words."""

    def showing(self, draft: Draft) -> AbstractAsyncContextManager[None]:
        """Show that work is under way, and the draft as it grows."""

    async def give_file(self, file: Sendable, written_for: Audience) -> str:
        """What to tell the agent is returned."""

    def reminder_tools(self, audience: Audience, ask_owner: AskOwner) -> list[OwnTool]:
        """Each place knows where a reminder that is set there can arrive."""


class Request(Protocol):
    """What one turn is to answer."""

    is_from_person: bool
    """If not, the turn is about background work that has ended."""

    was_cut_off: bool
    """Whether an earlier process may have done part of it."""

    key: str | None
    """What its answer is archived under, if it may be answered again after a restart."""

    async def read(self, audience: Audience, memory: Memory) -> dict[str, Said]:
        """What was said, by its key in the archive. Empty if nothing in it can be read."""

    async def prompt(self, audience: Audience, news: News, *, revised: str, again: bool) -> str:
        """Once it has been read. `revised` is a newer system prompt, and `again` marks a second try."""

    def trying(self) -> AbstractAsyncContextManager[None]:
        """Around each try, for a place that takes a request up again if Leo dies meanwhile."""

    async def note_pause(self) -> None:
        """No try is under way until the next begins."""


def question_in_words(question: Question) -> str:
    options = (f"- **{each.label}**: {each.description}" for each in question.options if each.description)
    return "\n\n".join([question.text, "\n".join(options)])
