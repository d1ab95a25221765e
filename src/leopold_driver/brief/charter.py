"""Whether a clause that the judge quotes is really in the charter."""

import re
import unicodedata

from .markdown import BULLET, Block, is_unclosed, parse_blocks, squeeze, strip_comments

_FRAGMENT_WORDS = 3
_FRAGMENT_IDEOGRAPHS = 6
_MARKS = str.maketrans("‐‑‒–—―−", "-------", "*_`\\\"'‘’“”„«»")
_LINE_MARKS = re.compile(rf"^(?:[ \t]*(?:>|#+\s|{BULLET}\s|•|\[[ xX]\]))+", re.MULTILINE)
_LINK = re.compile(r"\[([^\[\]]+)\]\([^()\s]*\)")
_LABEL = re.compile(r"[*_]*\w+(?: \w+)?[*_]*:[*_]*|\*\*\w+\*\*")
_SENTENCE_END = re.compile(r"[.!?;]\s|。")
_ENDS = " .,;:!?-。"
_IDEOGRAPH = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_LETTER = rf"[^\W{_IDEOGRAPH}]"


def has_clause(charter: str, clause: str) -> bool:
    """Whether the charter says this, case, white space and markup aside, and it is more than a scrap."""
    quote = _plain(clause).strip(_ENDS)
    if not re.search(r"[^\W\d]", quote):
        return False
    passages = [(_is_title(block), text) for block in parse_blocks(charter) if (text := _wording(block))]
    clauses = [text for is_title, text in passages if not is_title]
    if any(quote == part.strip(_ENDS) for text in clauses for part in (text, *_SENTENCE_END.split(text))):
        return True
    if not _is_substantial(quote):
        return False
    # A quote may run on from a heading, as "Never" does into "add a dependency", but not be part of one.
    if any(quote in text for is_title, text in passages if is_title):
        return any(_holds(text, quote) for text in clauses)
    return _holds(" ".join(text for _, text in passages), quote)


def _is_title(block: Block) -> bool:
    return block.kind == "heading" or bool(_LABEL.fullmatch(block.text))


def _wording(block: Block) -> str:
    return "" if block.kind == "html" and is_unclosed(block) else _plain(strip_comments(block.text))


def _plain(text: str) -> str:
    text = _LINK.sub(r"\1", text)
    text = _LINE_MARKS.sub("", unicodedata.normalize("NFKC", text)).casefold().translate(_MARKS)
    return squeeze(re.sub(r"-+", "-", text))


def _is_substantial(quote: str) -> bool:
    words = sum(any(character.isalnum() for character in word) for word in quote.split())
    return words >= _FRAGMENT_WORDS or len(re.findall(f"[{_IDEOGRAPH}]", quote)) >= _FRAGMENT_IDEOGRAPHS


def _holds(text: str, quote: str) -> bool:
    text, quote = (squeeze(re.sub(r"[-:]", " ", side)) for side in (text, quote))
    return re.search(rf"(?<!{_LETTER}){re.escape(quote)}(?!{_LETTER})", text) is not None
