"""What to do about a turn that was not answered, and what to tell the owner."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from leopold_driver.leo.schedule import local_time
from leopold_driver.leo.tasks.answer import answer_in
from leopold_driver.leo.tasks.silence import for_person, is_silent
from leopold_driver.session import Outcome, Reply, error_for
from leopold_driver.text import fenced

PAUSES = {Outcome.CRASHED: (0.0, 2.0), Outcome.OVERLOADED: (2.0, 10.0, 30.0, 60.0, 300.0, 900.0, 1800.0)}
# A limit that is said to have reset already must not be tried in a tight loop: a try may be paid overage.
SHORTEST_LIMIT = 30.0
_MOST_DOUBLINGS = 7

GO_ON = "Go on"
GO_ON_WORDS = "Go on from where you stopped. Look at what is done already before you repeat anything."
_CAPS = {Outcome.OUT_OF_TURNS: "max_turns", Outcome.OUT_OF_BUDGET: "budget_usd", Outcome.TIMED_OUT: "timeout"}

STALE = "_It has been a while, so this is a new conversation. I still have our last messages._"
LOST = "_I could not take up our last conversation, so this is a new one, with our last messages._"
NOT_PRIVATE = "_Others may be able to read this chat, so this is a new conversation, without private notes._"
PRIVATE_AGAIN = "_This chat is private again, so I am back in our earlier conversation._"
DIVERTED = "_I could not be sure that your group is still private, so here is my answer to you there._"
SENT_IN_PRIVATE = "_Others may be able to read this chat now, so I have sent the owner my answer in private._"
_OVERAGE = "Going on would be paid overage, which `overage: allow` in leo.yaml permits."
USED_UP = "The budget for tasks and chat is used up, and the owner can raise it."
_FULL = "_Our conversation had grown too long, so this is a new one, with our last messages._"
_BUSY = "Claude is busy or out of reach. I have your message, and will keep trying; /stop gives it up."
_RESEND = "Once that is mended, send your message again: I will not come back to it by myself."
_OWNERS_TO_MEND = (Outcome.NO_LOGIN, Outcome.NO_CREDIT)


@dataclass(frozen=True)
class Retry:
    seconds: float = 0.0
    notice: str = ""


def retry_for(
    reply: Reply, earlier: Sequence[Outcome], *, fresh: bool, now: float, zone: str
) -> Retry | None:
    """None if the turn is to be left as it ended. `earlier` is how its other tries did."""
    repeats = earlier.count(reply.outcome)
    if reply.outcome is Outcome.CONTEXT_FULL and not (fresh or repeats):
        return Retry(notice=_FULL)
    if reply.outcome is Outcome.LIMITED:
        until = f" until {local_time(reply.resets_at, zone)}" if reply.resets_at else ""
        notice = f"The usage limit is reached{until}. I have your message, and will answer once it resets."
        if "overage" in reply.detail:
            notice += f" {_OVERAGE}"
        shortest = SHORTEST_LIMIT * 2 ** min(repeats, _MOST_DOUBLINGS)
        return Retry(max((reply.resets_at or now) - now, shortest), "" if repeats else notice)
    pauses = PAUSES.get(reply.outcome, ())
    if repeats < len(pauses):
        return Retry(pauses[repeats], _BUSY if (reply.outcome, repeats) == (Outcome.OVERLOADED, 1) else "")
    return None


def may_go_on(reply: Reply, *, has_room: bool) -> bool:
    """Whether all that stopped it is a cap on one turn."""
    return reply.outcome in _CAPS and has_room


def in_words(reply: Reply, *, asked: bool = True, has_room: bool = True) -> str:
    """`asked` is whether the turn answers a message. `has_room` is about the budget for tasks and chat."""
    # The persona may have the word for silence from its tasks.
    said = answer_in(replace(reply, text="") if is_silent(reply.text) else reply)
    said = "" if is_silent(said) else for_person(said)
    if reply.outcome is Outcome.ANSWERED:
        return said or ("I have finished, and have nothing to add." if asked else "")
    if reply.outcome is Outcome.CONTEXT_FULL:
        return "That does not fit in one conversation. Send less at once; I will start a new one."
    if may_go_on(reply, has_room=has_room):
        remedy = f"That is `{_CAPS[reply.outcome]}`, a cap on one turn. “{GO_ON}” allows as much again."
        return f"{said}\n\n**I could not finish.** {error_for(replace(reply, remedy=remedy))}"
    if reply.outcome in _CAPS:
        return f"{said}\n\n**I could not finish.** {USED_UP}"
    text = f"{said}\n\n**I could not finish.** {error_for(reply)}"
    return f"{text}\n\n{_RESEND}" if asked and reply.outcome in _OWNERS_TO_MEND else text


def no_budget(refusal: str, *, is_private: bool, asked: bool) -> str:
    """The amounts in `refusal` are for the owner alone."""
    why = refusal if is_private else USED_UP
    if not asked:
        return f"The work in the background has ended, but I cannot look at it. {why}"
    return f"{why}\n\nOnce there is room, send your message again."


def fault(why: str) -> str:
    return f"I could not deal with that.\n\n{fenced(why)}"
