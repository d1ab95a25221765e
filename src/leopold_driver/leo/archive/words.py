"""Text as the index sees it. SQLite's own tokenizers cannot find a short Chinese word, so this splits it.

What is stored went through `indexed`, so a change to that needs a step that indexes everything again.
"""

import re
import unicodedata
from bisect import bisect_right
from functools import cache

from leopold_driver.text import one_line

# Accents, the optional vowels of Hebrew and Arabic, and what has no width. Other scripts' marks are letters.
_IGNORED = re.compile(
    "[\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u0640\u064b-\u065f\u0670"
    "\u00ad\u200c-\u200f\u2060\ufe00-\ufe0f\ufeff]"
)
_PLAIN = {"ø": "o", "ł": "l", "đ": "d", "ħ": "h", "\u0131": "i", "æ": "ae", "œ": "oe"}
_NOT_PLAIN = re.compile(f"[{''.join(_PLAIN)}]")
# Thai, Lao, Burmese, Khmer, Japanese, Chinese and Korean, where a space does not end each word.
_UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u9fff\uac00-\ud7a3\uf900-\ufaff\U00020000-\U0003ffff]"
)
_BETWEEN_TERMS = re.compile(r"[\s,;、。]+")
_LONGEST_QUERY = 300
_SNIPPET = 200
_LEAD_IN = 60


def folded(text: str) -> str:
    """With no case, accents or runs of white space."""
    bare = _IGNORED.sub("", unicodedata.normalize("NFKD", text).casefold())
    bare = _NOT_PLAIN.sub(lambda letter: _PLAIN[letter[0]], bare)
    return " ".join(unicodedata.normalize("NFC", bare).split())


def indexed(text: str) -> str:
    """Its tokens, with a space between them and nothing that FTS5 takes for syntax."""
    return " ".join("".join(map(_in_index, folded(text))).split())


def terms_of(query: str) -> list[str]:
    """Each is a token or a run of them, such as `10 30` for "10:30", and a hit holds them all."""
    pieces = _BETWEEN_TERMS.split(folded(query)[:_LONGEST_QUERY])
    return list(dict.fromkeys(filter(None, map(indexed, pieces))))


def as_whole_words(terms: list[str]) -> str:
    return " ".join(f'"{term}"' for term in terms)


def as_beginnings(terms: list[str]) -> str:
    """A single character begins too much to mean anything, so it has to stand alone."""
    phrases = []
    for term in terms:
        if len(term.split()[-1]) > 1:
            phrases.append(f'"{term}"*')
        else:
            phrases.append(f'"{term}"')
    return " ".join(phrases)


def snippet(text: str, terms: list[str]) -> str:
    """One line of the text, from a little before the longest term."""
    line = one_line(text)
    term = max(terms, key=len)
    pattern = r"[\W_]*".join(map(re.escape, term.split()))
    if not _UNSPACED.match(term):
        pattern = f"(?<![a-z0-9]){pattern}"
    found = re.search(pattern, folded(line))
    if found is None or len(line) <= _SNIPPET:
        return one_line(line, _SNIPPET)
    # Folding changes lengths, so the place in the folded line is not the place in the line.
    place = bisect_right(range(len(line)), found.start(), key=lambda end: len(folded(line[:end])))
    if place <= _LEAD_IN:
        return one_line(line, _SNIPPET)
    return one_line(f"…{line[place - _LEAD_IN :]}", _SNIPPET)


@cache
def _in_index(character: str) -> str:
    category = unicodedata.category(character)
    is_letter = category[0] in "LMN"
    if category == "So" or (is_letter and _UNSPACED.match(character)):
        return f" {character} "
    if is_letter:
        return character
    return " "
