"""The unseen turn in which the agent saves what matters, and when that is worth paying for."""

from leopold_driver.prompts import render
from leopold_driver.session import Reply, Session

CACHE_SECONDS = 300.0
"""How long the API keeps a prompt, during which reading it again costs a tenth."""

QUIET_SECONDS = CACHE_SECONDS - 60
PATIENCE_SECONDS = 15.0
"""How long a message waits for a save that cannot be made later."""

MOST_REQUESTS = 6
_MOST_SECONDS = 90.0
_TOOLS = ("Read", "Grep", "Glob", "Edit", "Write")


def is_affordable(*, left_usd: float, idle_seconds: float, turn_usd: float, conversation_usd: float) -> bool:
    """Whether the budget would still have room for a turn like the last, so that no message is refused."""
    if idle_seconds < CACHE_SECONDS:
        return left_usd > 2 * turn_usd
    # Reading it all afresh costs no more than it did the first time.
    return left_usd > conversation_usd + turn_usd


async def save(session: Session, *, is_private: bool) -> Reply:
    prompt = render("leo_handover_save", is_private=is_private, most_requests=MOST_REQUESTS)
    return await session.aside(prompt, tools=_TOOLS, most_requests=MOST_REQUESTS, timeout=_MOST_SECONDS)
