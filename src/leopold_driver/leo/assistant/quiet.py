"""When Leo may leave a message unanswered."""

from leopold_driver.leo.permissions.audience import Audience
from leopold_driver.leo.tasks.silence import is_silent
from leopold_driver.session import Outcome, Reply


def stays_quiet(reply: Reply, audience: Audience) -> bool:
    """Only among other people, and only by the word for silence: a blank reply is not a choice."""
    if audience.is_private or not audience.chat_id.startswith("-"):
        return False
    return reply.outcome is Outcome.ANSWERED and bool(reply.text.strip()) and is_silent(reply.text)
