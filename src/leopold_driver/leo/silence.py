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


def without_stray_word(report: str) -> str:
    """The report, less a first or last line that is only the word for silence."""
    lines = report.strip().splitlines(keepends=True)
    kept = [line for index, line in enumerate(lines) if 0 < index < len(lines) - 1 or not _is_word(line)]
    return report if kept == lines else "".join(kept).strip()


def _is_word(line: str) -> bool:
    rest, found = _WORD.subn("", line)
    # A bullet is an item of the report, whatever it says.
    return bool(found) and not re.search(r"[^\W_]|^\s*[-*+]\s", rest)


def is_empty_checklist(prompt: str) -> bool:
    """Whether it holds only headings, comments, rules and bullets with no text."""
    return all(_BARE_LINE.fullmatch(line.strip()) for line in _COMMENT.sub("", prompt).splitlines())
