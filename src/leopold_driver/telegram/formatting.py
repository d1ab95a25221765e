"""Markdown as Telegram's text and entities. Where a style and the words conflict, the words win."""

import html
import re
import string
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode as Node

from leopold_driver.telegram.splitting import split
from leopold_driver.telegram.values import Chunk, Entity
from leopold_driver.text import printable

_STYLES = {"strong": "bold", "em": "italic", "s": "strikethrough"}
_WEB_LINK = re.compile(r"https?://([\w-]+\.)+[\w-]+(:\d{1,5})?([/?#]\S*)?", re.IGNORECASE)
_MAX_LINK = 2048


class _Parser(MarkdownIt):
    """Leaves every link's target as it was written, since it may have to be shown."""

    def validateLink(self, url: str) -> bool:
        return True

    def normalizeLink(self, url: str) -> str:
        return url

    def normalizeLinkText(self, link: str) -> str:
        return link


# HTML and the definitions of reference links are read as ordinary text, since neither would be shown.
_PARSER = _Parser("commonmark", {"html": False}).enable(["table", "strikethrough"])
_PARSER.disable(["reference", "text_join"])


def chunks(markdown: str) -> list[Chunk]:
    """The messages that carry this Markdown: none if it is blank, and otherwise at least one."""
    return split(render(markdown)) or split(Chunk(printable(markdown)))


def render(markdown: str) -> Chunk:
    source = printable(re.sub("\r\n?", "\n", markdown))
    try:
        blocks = Node(_PARSER.parse(source)).children
        lines = source.split("\n")
        return _join((_whole(block, lines) for block in blocks), "\n\n")
    except RecursionError:
        # Emphasis can nest without limit, as in a long banner of asterisks.
        return Chunk(source)


def _whole(block: Node, lines: list[str]) -> Chunk:
    """The block styled, or as written where Markdown would drop words, as it does a table's extra cells."""
    written = "\n".join(lines[slice(*block.map or (0, 0))])
    styled = _block(block, 0)
    shown = " ".join([styled.text, *(f"{entity.url} {entity.language}" for entity in styled.entities)])
    return Chunk(written) if _letters(written) - _letters(shown) else styled


def _letters(text: str) -> Counter[str]:
    return Counter(filter(str.isalnum, html.unescape(text)))


def _block(node: Node, depth: int) -> Chunk:
    match node.type:
        case "heading":
            return _style(_inlines(node.children[0]), "bold")
        case "paragraph":
            return _inlines(node.children[0])
        case "fence" | "code_block":
            language = node.info.strip() if re.fullmatch(r"[\w+#.-]{1,32}", node.info.strip()) else ""
            code = _style(Chunk(node.content.rstrip("\n")), "pre", language=language)
            return _join([Chunk("" if language else node.info.strip()), code], "\n")
        case "blockquote":
            return _style(_join((_block(child, 0) for child in node.children), "\n\n"), "blockquote")
        case "bullet_list" | "ordered_list":
            return _join((_item(item, depth) for item in node.children), "\n")
        case "table":
            return _table(node)
    return Chunk("———")


def _item(item: Node, depth: int) -> Chunk:
    marker = f"{item.info}{item.markup}" if item.info else {"+": "+"}.get(item.markup, "•")
    body = _join((_block(child, depth + 1) for child in item.children), "\n")
    return _join([Chunk(f"{'    ' * depth}{marker} "), body])


def _table(table: Node) -> Chunk:
    """Aligned in a code block. That can hold no link, so a cell shows its targets."""
    rows = [
        [unstyled(_inlines(cell.children[0])).text for cell in row.children]
        for section in table.children
        for row in section.children
    ]
    widths = [min(40, max(map(_width, column))) for column in zip(*rows, strict=True)]
    lines = [
        " | ".join(cell + " " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True))
        for row in rows
    ]
    lines.insert(1, "-+-".join("-" * width for width in widths))
    return _style(Chunk("\n".join(line.rstrip() for line in lines)), "pre")


def _width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in text)


def _inlines(parent: Node) -> Chunk:
    nodes = parent.children
    texts = ["", *(node.content if node.type == "text" else "" for node in nodes), ""]
    return _join(_inline(node, texts[at][-1:], texts[at + 2][:1]) for at, node in enumerate(nodes))


def _inline(node: Node, before: str, after: str) -> Chunk:
    match node.type:
        case "softbreak" | "hardbreak":
            return Chunk("\n")
        case "text_special" if node.markup == "\\\\" or (node.markup == "\\." and not before.isdigit()):
            # A Windows path or a regular expression, far more often than an escape.
            return Chunk(node.markup)
        case "code_inline":
            return _style(Chunk(node.content), "code")
        case "link" | "image":
            return _link(node)
        case "strong" | "em" | "s":
            inner = _inlines(node)
            if _meant_literally(node.markup, before, inner.text, after):
                return _join([Chunk(node.markup), inner, Chunk(node.markup)])
            return _style(inner, _STYLES[node.type])
    return Chunk(node.content)


def _meant_literally(markup: str, before: str, inner: str, after: str) -> bool:
    """Marks that are code or arithmetic: `__init__`, `2*3*4`, `src/*/*.py`."""
    if markup == "__":
        return inner.isidentifier()
    in_a_word = re.fullmatch("[A-Za-z0-9]{2}", before + after)
    in_a_path = before == "/" and inner.startswith(("/", "."))
    return bool(in_a_word or in_a_path or not inner.strip(string.punctuation))


def _link(node: Node) -> Chunk:
    target = str(node.attrs.get("href") or node.attrs.get("src") or "")
    label = _inlines(node)
    if not label.text.strip() or label.text == target:
        link = Chunk(target)
    elif _WEB_LINK.fullmatch(target) and len(target.encode()) <= _MAX_LINK and not _has_link(label):
        # Telegram lets nothing overlap code, and the link matters more than the typeface.
        words = Chunk(label.text, tuple(entity for entity in label.entities if entity.kind != "code"))
        link = _style(words, "text_link", url=target)
    else:
        link = _join([label, Chunk(f" ({target})" if target else "")])
    title = node.attrs.get("title")
    return _join([link, Chunk(f" ({title})" if title else "")])


def _has_link(chunk: Chunk) -> bool:
    return any(entity.url for entity in chunk.entities)


def unstyled(chunk: Chunk) -> Chunk:
    """The same words with no entities, and each link's target written after it."""
    text = chunk.text
    for entity in sorted(chunk.entities, key=lambda entity: -entity.end):
        if entity.url:
            text = f"{text[: entity.end]} ({entity.url}){text[entity.end :]}"
    return Chunk(text)


def _style(chunk: Chunk, kind: str, *, url: str = "", language: str = "") -> Chunk:
    # A kind inside itself adds nothing, and Telegram refuses a quote inside a quote.
    inner = (entity for entity in chunk.entities if entity.kind != kind)
    return (
        Chunk(chunk.text, (Entity(kind, 0, len(chunk.text), url, language), *inner)) if chunk.text else chunk
    )


def _join(parts: Iterable[Chunk], separator: str = "") -> Chunk:
    texts: list[str] = []
    entities: list[Entity] = []
    at = 0
    for part in parts:
        if part.text:
            texts.append(part.text)
            entities += (replace(each, start=each.start + at, end=each.end + at) for each in part.entities)
            at += len(part.text) + len(separator)
    return Chunk(separator.join(texts), tuple(entities))
