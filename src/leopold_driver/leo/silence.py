"""When there is nothing to ask, and when there is nothing to tell."""

import re

_WORD = re.compile(r"NO\\?_REPLY|HEARTBEAT\\?_OK", re.IGNORECASE)
_FENCE = re.compile(r"^[ \t]*(?:```|~~~)\w*[ \t]*\r?$|</?\w+>", re.MULTILINE)
# Only words that could never be news: a short report beside the word is still a report.
_PLEASANTRY = re.compile(r"(?:all (?:clear|good|quiet)|nothing (?:new )?to report| )*")
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_BARE_LINE = re.compile(r"#+(?:\s.*)?|(?:[-*+]|\d+[.)])\s*(?:\[[ xX]?\])?|[-*_=\s]*|(?:```|~~~)\w*")


def is_silent(reply: str) -> bool:
    """Whether the reply is blank, or the word for silence with nothing but decoration around it."""
    rest, found = _WORD.subn(" ", _FENCE.sub(" ", reply))
    if not found:
        return not reply.strip()
    return bool(_PLEASANTRY.fullmatch(" ".join(re.findall(r"[^\W_]+", rest.lower()))))


def is_empty_checklist(prompt: str) -> bool:
    """Whether it holds only headings, comments, rules and bullets with no text."""
    return all(_BARE_LINE.fullmatch(line.strip()) for line in _COMMENT.sub("", prompt).splitlines())
