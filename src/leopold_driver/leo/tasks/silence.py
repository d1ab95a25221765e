"""When there is nothing to ask, and when there is nothing to tell."""

import re

_WORD = re.compile(r"NO\\?_REPLY|HEARTBEAT\\?_OK", re.IGNORECASE)
# With its wrapping, and not as part of a longer name, such as no_reply@example.com.
_STANDING_WORD = re.compile(
    rf"[ \t]*(?:<\w+>|[*`\"'\[(]){{0,4}}(?<![A-Za-z0-9_/])_{{0,2}}(?:{_WORD.pattern})_{{0,2}}"
    r"(?![A-Za-z0-9_@])(?:</\w+>|[*`\"'\])]){0,4}",
    re.IGNORECASE,
)
_EMPTY_FENCE = re.compile(r"\A\s*```\w*\s*```|```\w*\s*```\s*\Z")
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


def for_person(text: str) -> str:
    """The text without the word for silence, wherever it stands. Empty if that is all it held."""
    if not _STANDING_WORD.search(text):
        return text
    lines = map(_line_for_person, text.splitlines(keepends=True))
    rest = _EMPTY_FENCE.sub("", "".join(lines))
    return rest.strip()


def _line_for_person(line: str) -> str:
    rest, found = _STANDING_WORD.subn("", line)
    if found and not re.search(r"[^\W_]", rest):
        return ""
    return rest


def is_empty_checklist(prompt: str) -> bool:
    """Whether it holds only headings, comments, rules and bullets with no text."""
    return all(_BARE_LINE.fullmatch(line.strip()) for line in _COMMENT.sub("", prompt).splitlines())
