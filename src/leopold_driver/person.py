"""How the interview, the rehearsal and Leo's set-up talk to a person. `cli` supplies the terminal."""

from collections.abc import Sequence
from typing import Protocol

from leopold_driver.errors import LeopoldError


class PersonLeft(LeopoldError):
    """The input has ended."""


class Person(Protocol):
    """Each question raises `PersonLeft` at the end of the input. Ctrl-C cancels the task that asked."""

    def tell(self, markdown: str) -> None: ...

    async def ask(self, question: str, *, default: str = "", secret: bool = False) -> str:
        """Free text, of several lines if pasted. An empty reply gives `default`."""

    async def choose(
        self,
        question: str,
        options: Sequence[tuple[str, str]],
        *,
        multiple: bool = False,
        closed: bool = False,
    ) -> str:
        """Options are (label, description). Gives the chosen labels, the person's own words, or nothing.

        With `closed`, words of their own are not invited.
        """

    async def confirm(self, question: str, *, default: bool = False) -> bool: ...
