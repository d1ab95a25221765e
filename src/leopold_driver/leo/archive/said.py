"""One message or report, as the archive keeps it."""

from dataclasses import dataclass
from typing import Literal

Speaker = Literal["owner", "other", "leo", "task"]


@dataclass(frozen=True)
class Said:
    time: float
    chat_id: str
    """Empty for a terminal, and for a task with no Telegram."""

    thread_id: int
    """0 outside a topic."""

    speaker: Speaker
    name: str
    """The task's, or the person's. The owner's is not kept."""

    text: str
    is_private: bool
    """Whether only the owner could read where it was said."""
