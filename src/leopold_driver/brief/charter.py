"""Whether a clause that the judge quotes is really in the charter."""

import re
import unicodedata

from .markdown import BULLET, parse_blocks, strip_comments

_FRAGMENT_WORDS = 3
_FRAGMENT_IDEOGRAPHS = 6
_MARKS = str.maketrans("‐‑‒–—―−", "-------", "*_`\\\"'‘’“”„«»")
_LINE_MARKS = re.compile(rf"^(?:[ \t]*(?:>|#+\s|{BULLET}\s|•|\[[ xX]\]))+", re.MULTILINE)
_ENDS = " .,;:!?-。"
_IDEOGRAPH = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_LETTER = rf"[^\W{_IDEOGRAPH}]"


def has_clause(charter: str, clause: str) -> bool:
    """Whether the charter says this, case, white space and markup aside, and it is more than a scrap."""
    quote = _plain(clause).strip(_ENDS)
    if not re.search(r"[^\W\d]", quote):
        return False
    blocks = [
        (block.kind, _plain(strip_comments(block.text)))
        for block in parse_blocks(charter)
        if not (block.kind == "html" and "<!--" in strip_comments(block.text))
    ]
    clauses = [text for kind, text in blocks if kind != "heading" and text]
    if any(
        quote == part.strip(_ENDS) for text in clauses for part in (text, *re.split(r"[.!?;]\s|。", text))
    ):
        return True
    if not _is_substantial(quote):
        return False
    # A quote may run on from a heading, as "Never" does into "add a dependency", but not be part of one.
    if any(quote in text for kind, text in blocks if kind == "heading"):
        return any(_holds(text, quote) for text in clauses)
    return _holds(" ".join(text for _, text in blocks if text), quote)


def _plain(text: str) -> str:
    text = _LINE_MARKS.sub("", unicodedata.normalize("NFKC", text)).casefold().translate(_MARKS)
    return " ".join(re.sub(r"-+", "-", text).split())


def _is_substantial(quote: str) -> bool:
    words = sum(any(character.isalnum() for character in word) for word in quote.split())
    return words >= _FRAGMENT_WORDS or len(re.findall(f"[{_IDEOGRAPH}]", quote)) >= _FRAGMENT_IDEOGRAPHS


def _holds(text: str, quote: str) -> bool:
    text, quote = (re.sub(r" ?- ?", "-", side) for side in (text, quote))
    return re.search(rf"(?<!{_LETTER}){re.escape(quote)}(?!{_LETTER})", text) is not None
