"""The text of a PDF's pages."""

from collections.abc import Iterator
from dataclasses import replace
from typing import BinaryIO

from pypdf import PageObject, PdfReader

from leopold_driver.errors import UsageError
from leopold_driver.leo.documents.excerpt import Excerpt, of_numbered
from leopold_driver.leo.documents.kinds import LOCKED
from leopold_driver.leo.documents.request import Request, Span
from leopold_driver.text import counted

_NO_TEXT = "[No text: this page is blank, or a scan or a picture.]"
_SCANNED = (
    "These pages hold no text, so they are probably scanned. Read can show a short PDF's pages as pictures; "
    "otherwise ask for photos of the pages that matter."
)


def read(file: BinaryIO, request: Request) -> Excerpt:
    span, reader = Span.parse(request.pages), PdfReader(file)
    # One that only forbids printing or copying opens with no password.
    if reader.is_encrypted and not reader.decrypt(""):
        raise UsageError(LOCKED)
    count = len(reader.pages)
    size = f"It has {counted(count, 'page')}."
    if span.first > count:
        raise UsageError(f"There is no page {span.first}. {size}")
    texts = []

    def pages() -> Iterator[tuple[int, str]]:
        for number in range(span.first, min(span.last or count, count) + 1):
            texts.append(_text_of(reader.pages[number - 1]))
            yield number, f"--- Page {number} ---\n{texts[-1] or _NO_TEXT}\n"

    excerpt = of_numbered(pages(), "pages", span, request.part)
    return replace(excerpt, about=f"{size} {excerpt.about if any(texts) else _SCANNED}")


def _text_of(page: PageObject) -> str:
    try:
        return page.extract_text().strip()
    except MemoryError:
        raise
    except Exception as error:
        return f"[This page could not be read: {type(error).__name__}.]"
