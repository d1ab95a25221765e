"""A Word file as Markdown. Its XML is walked, as the library's text omits insertions and form fields."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, BinaryIO

from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml import parse_xml
from docx.oxml.ns import qn
from docx.package import Package

from leopold_driver.leo.documents.excerpt import Excerpt, of_text
from leopold_driver.leo.documents.request import Request

_ASIDES = {
    RELATIONSHIP_TYPE.HEADER: "Page header",
    RELATIONSHIP_TYPE.FOOTER: "Page footer",
    RELATIONSHIP_TYPE.FOOTNOTES: "Footnotes",
    RELATIONSHIP_TYPE.ENDNOTES: "Endnotes",
    RELATIONSHIP_TYPE.COMMENTS: "Comments",
}
_PICTURE = "[picture]"
_MARKS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-", "blip": _PICTURE, "imagedata": _PICTURE}
# Settings, text that was taken out, and the second copy of a text box that is kept for old programs.
_UNSEEN = {"pPr", "rPr", "del", "moveFrom", "Fallback"}
_NOTES = {"footnote", "endnote", "comment"}
_HEADING = re.compile(r"heading ([1-9])|title")


def read(file: BinaryIO, request: Request) -> Excerpt:
    main: Any = Package.open(file).main_document_part
    related = [(each.reltype, each.target_part) for each in main.rels.values() if not each.is_external]
    styles = {}
    for kind, part in related:
        if kind == RELATIONSHIP_TYPE.STYLES:
            styles = {style.styleId: style.name_val or "" for style in parse_xml(part.blob).style_lst}
    blocks = list(_blocks(parse_xml(main.blob), styles))
    has_text = any(block.replace(_PICTURE, "").strip() for block in blocks)
    for kind, part in related:
        if kind in _ASIDES:
            aside = "\n".join(_blocks(parse_xml(part.blob), styles))
            if aside:
                blocks.append(f"--- {_ASIDES[kind]} ---\n{aside}")
    excerpt = of_text("\n\n".join(blocks), request.part)
    if not has_text:
        return replace(excerpt, about="It holds no text: it is blank, or its pages are scans or pictures.")
    if request.pages:
        return replace(excerpt, about=f"It has no fixed pages, so `pages` was not used. {excerpt.about}")
    return excerpt


def _name(element: Any) -> str:
    return str(element.tag).rpartition("}")[2]


def _within(parent: Any, *names: str) -> Iterator[Any]:
    """The nearest such elements, through wrappers such as a form field's."""
    for child in parent:
        if _name(child) in names:
            yield child
        elif _name(child) not in _UNSEEN:
            yield from _within(child, *names)


def _blocks(parent: Any, styles: Mapping[str, str]) -> Iterator[str]:
    for element in _within(parent, "p", "tbl", *_NOTES):
        if _name(element) == "p":
            text = _paragraph(element, styles)
        elif _name(element) == "tbl":
            text = _table(element, styles)
        else:
            note = " ".join(_blocks(element, styles))
            text = note and f"[{_name(element)} {element.get(qn('w:id'))}] {note}"
        if text:
            yield text


def _paragraph(paragraph: Any, styles: Mapping[str, str]) -> str:
    text = _text(paragraph).strip()
    if not text:
        return ""
    style = styles.get(paragraph.style, "").lower()
    heading = _HEADING.fullmatch(style)
    if heading:
        return f"{'#' * int(heading[1] or 1)} {text}"
    is_numbered = paragraph.xpath("w:pPr/w:numPr/w:numId[@w:val != '0']")
    if is_numbered or style.startswith(("list bullet", "list number")):
        return f"- {text}"
    return text


def _text(element: Any) -> str:
    name = _name(element)
    if name in _UNSEEN:
        return ""
    if name == "t":
        return element.text or ""
    if name.removesuffix("Reference") in _NOTES:
        return f"[{name.removesuffix('Reference')} {element.get(qn('w:id'))}]"
    text = _MARKS.get(name, "") + "".join(map(_text, element))
    # A text box has paragraphs of its own, inside another.
    return f"\n{text}\n" if name == "p" else text


def _table(table: Any, styles: Mapping[str, str]) -> str:
    lines = []
    for row in _within(table, "tr"):
        if row.xpath("w:trPr/w:del"):
            continue
        cells = [""] * row.grid_before
        for cell in _within(row, "tc"):
            text = " ".join(" ".join(_blocks(cell, styles)).split())
            cells += [text.replace("|", "\\|"), *[""] * (cell.grid_span - 1)]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)
