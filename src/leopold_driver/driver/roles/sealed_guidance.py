"""How the owner's guidance gets into a conversation, in a form that nothing else can take.

It comes in a message of ours, never a tool's result, under a seal that only that conversation was given.
"""

import re
import secrets

from leopold_driver.brief import Decision
from leopold_driver.driver.endings import Setback
from leopold_driver.driver.journal.guidance import guidance_for
from leopold_driver.driver.journal.history import History
from leopold_driver.driver.journal.values import Claim
from leopold_driver.prompts import render

_SEAL = re.compile(r"leopold-seal-[0-9a-f]{16}")
TOLD_LATE = "you gave guidance after its worker had reported"


def without_seals(text: str) -> str:
    """For all else that a model reads, since a script could find the seal in Claude Code's transcript."""
    return _SEAL.sub("[not the owner's seal]", text)


def overtaken(history: History, key: str, claim: Claim | None) -> Setback | None:
    """Work may not land if the owner has spoken since its worker last listened."""
    if claim and guidance_for(history, key, after=claim.heard):
        return Setback(TOLD_LATE, render("told_late"), blameless=True)
    return None


class SealedGuidance:
    """One conversation's seal, and how much of the guidance it has been given."""

    def __init__(self, history: History, key: str) -> None:
        self._history = history
        self._key = key
        self._seal = f"leopold-seal-{secrets.token_hex(8)}"
        self._is_first = True
        # The number of the last decision that it was given.
        self.heard = 0

    def unheard(self) -> list[Decision]:
        return guidance_for(self._history, self._key, after=self.heard)

    def added_to(self, text: str, guidance: list[Decision]) -> str:
        text = without_seals(text)
        return render("told", text=text, seal=self._seal, is_first=self._is_first, guidance=guidance)

    def note_sent(self, guidance: list[Decision]) -> None:
        self._is_first = False
        if guidance:
            self.heard = guidance[-1].number
