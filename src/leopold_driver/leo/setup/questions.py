"""A question that a flag may have answered already, and that there may be nobody to ask."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TypeVar

from leopold_driver.errors import UsageError
from leopold_driver.person import Person

T = TypeVar("T")


@dataclass(frozen=True)
class Questions:
    person: Person
    # When not, each question takes its flag or its default.
    asking: bool

    def tell(self, markdown: str) -> None:
        self.person.tell(markdown)

    def explain(self, markdown: str) -> None:
        """Background for the questions that follow."""
        if self.asking:
            self.person.tell(markdown)

    async def text(
        self,
        question: str,
        given: str | None,
        default: str,
        parse: Callable[[str], T],
        *,
        secret: bool = False,
    ) -> T:
        """A reply that `parse` refuses is asked for again. A flag that it refuses is an error."""
        if given is not None or not self.asking:
            return parse(default if given is None else given)
        while True:
            try:
                return parse(await self.person.ask(question, default=default, secret=secret))
            except UsageError as error:
                self.tell(str(error))

    async def several(self, question: str, take: Callable[[str], None]) -> None:
        """One at a time, until an empty reply."""
        while self.asking and (reply := await self.person.ask(question)):
            try:
                take(reply)
            except UsageError as error:
                self.tell(str(error))

    async def one_of(self, question: str, given: str | None, default: str, options: Mapping[str, str]) -> str:
        if given is not None or not self.asking:
            return given or default
        posed = f"{question} [{default}]"
        while (
            choice := await self.person.choose(posed, list(options.items()), closed=True) or default
        ) not in options:
            self.tell(f"Choose one of {', '.join(options)}.")
        return choice

    async def some_of(self, question: str, default: list[str], options: Mapping[str, str]) -> list[str]:
        if not self.asking:
            return default
        posed, listed = f"{question} [{', '.join(default) or 'none'}]", [*options.items(), ("none", "")]
        while reply := await self.person.choose(posed, listed, multiple=True, closed=True):
            if (chosen := set(reply.casefold().replace(",", " ").split()) - {"none"}) <= options.keys():
                return [option for option in options if option in chosen]
            self.tell(f"Choose from {', '.join(options)}, or none.")
        return default

    async def confirm(self, question: str, given: bool | None, *, default: bool) -> bool:
        if given is not None:
            return given
        return await self.person.confirm(question, default=default) if self.asking else default
