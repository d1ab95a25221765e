"""Which of the things that the model said in a turn is its answer."""

import re

from leopold_driver.leo.tasks.silence import is_silent
from leopold_driver.session import Reply

_NOD = re.compile(r"\W*(?:ok(?:ay)?)?\W*", re.IGNORECASE)
_SIGN_OFF = re.compile(
    r"\b(?:ok(?:ay)?|done|noted|saved|logged|recorded|updated|sent|complete|finished|above|all set)\b",
    re.IGNORECASE,
)
_NARRATION = re.compile(
    r"(?:(?:ok(?:ay)?|sure|now|first|next)\W+)*"
    r"(?:let me|let's|I'll|I will|I need to|checking|looking|waiting)\b"
    r"[^\n]{0,160}",
    re.IGNORECASE,
)
_LONGEST_SIGN_OFF = 120


def answer_in(reply: Reply) -> str:
    """The last thing said, after the answer that it only signs off. A last word for silence stands."""
    last = reply.text.strip()
    passages = [passage.strip() for passage in reply.earlier if not is_silent(passage)]
    answer = max((passage for passage in passages if not _NARRATION.fullmatch(passage)), key=len, default="")
    if last and not answer and _NOD.fullmatch(last):
        # What only sounds like narration says more than a nod does.
        answer = max(passages, key=len, default="")
    if not answer or (last and is_silent(last)):
        return reply.text
    if _NOD.fullmatch(last):
        return answer
    if _signs_off(last, answer):
        # It is kept, since it may say that the last call failed.
        return f"{answer}\n\n{last}"
    return reply.text


def _signs_off(last: str, answer: str) -> bool:
    if len(last) > _LONGEST_SIGN_OFF or answer in last:
        return False
    return bool(_SIGN_OFF.search(last)) or len(answer) > max(3 * len(last), _LONGEST_SIGN_OFF)
