"""A change that waits for the owner's button, and how it is shown to them."""

import difflib
from abc import ABC, abstractmethod

from leopold_driver.errors import UsageError
from leopold_driver.leo.config import Config
from leopold_driver.leo.config.redaction import redact
from leopold_driver.text import fenced, revealed, unseen_in

_LONGEST_QUESTION = 12_000
CHANGED_MEANWHILE = "The file changed while the owner was being asked, so nothing was written. Try again."


class Proposal(ABC):
    @property
    @abstractmethod
    def question(self) -> str:
        """In Markdown, with all that will be written."""

    @abstractmethod
    def apply(self, config: Config) -> str:
        """Write what was shown or, if that no longer holds, nothing. What to tell the agent is returned."""


def check_showable(config: Config, question: str) -> None:
    """Refuse a question that would not read on the owner's screen as it does here."""
    if len(question) > _LONGEST_QUESTION:
        raise UsageError("That is too long to put to the owner on a phone. Make it shorter.")
    if redact(config, question) != question:
        raise UsageError("That holds one of the owner's secrets, which cannot be shown. Leave it out.")
    for character in unseen_in(question):
        raise UsageError(f"The owner could not see U+{ord(character):04X} in that. Leave it out.")


def changed_lines(before: str, after: str) -> tuple[list[str], list[str]]:
    """Those removed, and those added."""
    old, new = before.removesuffix("\n").split("\n"), after.removesuffix("\n").split("\n")
    removed, added = [], []
    matcher = difflib.SequenceMatcher(None, old, new, autojunk=False)
    for kind, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if kind != "equal":
            removed += old[old_start:old_end]
            added += new[new_start:new_end]
    return removed, added


def shown_change(before: str, after: str) -> str:
    """Two blocks, since a diff's signs would be lost among Markdown's own bullets."""
    removed, added = ("\n".join(lines).strip("\n") for lines in changed_lines(before, after))
    # What cannot be seen may not be added, but it may be taken away.
    removed = revealed(removed)
    blocks = {"Removed:": removed, "Added:": added}
    shown = [f"{title}\n\n{fenced(lines)}" for title, lines in blocks.items() if lines.strip()]
    return "\n\n".join(shown) or "Only blank lines change."
