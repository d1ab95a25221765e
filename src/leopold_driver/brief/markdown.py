"""A Markdown file as a flat list of blocks that keep their source text and line numbers."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

from markdown_it import MarkdownIt

from ..errors import BriefError, cause_of
from ..files import encoding_of, replace_file

MAX_BYTES = 1_000_000
MAX_DEPTH = 30

BULLET = r"(?:[-*+]|\d{1,9}[.)])"
INVISIBLE = "\u200b\u200e\u200f\u2060\ufeff"
CODE_SPAN = re.compile(r"(?<!`)(`+)(?!`)(.{1,2000}?)(?<!`)\1(?!`)", re.DOTALL)
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_FRONT_MATTER = re.compile(r"---\n(?:\w[\w-]*:.*\n(?:[ -][^\[\n]*\n)*)+---\n")

Kind = Literal["heading", "paragraph", "html", "fence", "indented"]
_KINDS: dict[str, Kind] = {
    "heading_open": "heading",
    "paragraph_open": "paragraph",
    "html_block": "html",
    "fence": "fence",
    "code_block": "indented",
}


@dataclass(frozen=True)
class Bullet:
    """A list item. `start` and `end` slice the file's lines."""

    start: int
    end: int
    depth: int


@dataclass(frozen=True)
class Block:
    """A run of text with the marks of its lists and quotes taken off, and no inline markup touched."""

    kind: Kind
    text: str
    start: int
    end: int
    bullets: tuple[Bullet, ...]
    opens_bullet: bool
    quoted: bool
    rank: int

    @property
    def line(self) -> int:
        """The line on which `text` begins, counted from 1."""
        return self.start + (2 if self.kind == "fence" else 1)


def read_bytes(path: Path, limit: int = MAX_BYTES) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(limit + 1)
    except OSError as error:
        raise BriefError(f"cannot be read: {error.strerror}", path) from error
    if len(content) > limit:
        raise BriefError(f"is larger than {limit // 1_000_000} MB; split it or shorten it", path)
    return content


def write_bytes(path: Path, content: bytes) -> None:
    try:
        replace_file(path, content)
    except OSError as error:
        raise BriefError(f"cannot be written: {cause_of(error)}", path) from error


def write_text(path: Path, text: str) -> None:
    """Replace the file's text. It keeps its byte order mark."""
    try:
        replace_file(path, text.encode(encoding_of(path)))
    except OSError as error:
        raise BriefError(f"cannot be written: {cause_of(error)}", path) from error


def read_text(path: Path, limit: int = MAX_BYTES) -> str:
    """The file's text, with its line ends, so that `write_text` gives the same bytes back."""
    content = read_bytes(path, limit)
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise BriefError("is not UTF-8 text; save it as UTF-8", path, line) from None
    if "\0" in text:
        raise BriefError("is not UTF-8 text (it holds NUL bytes); save it as UTF-8", path)
    if "\x1b" in text:
        line = text.count("\n", 0, text.index("\x1b")) + 1
        raise BriefError("holds a terminal's colour codes, which can hide a line; remove them", path, line)
    return text


def split_lines(text: str) -> list[str]:
    """Lines with their ends. `str.splitlines` also breaks at characters that Markdown does not."""
    return _LINE.findall(text)


def normalise(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def squeeze(text: str) -> str:
    return " ".join(text.split())


def mask_code(text: str) -> str:
    """The text with each code span filled in, at the same length, so that a search passes over it."""
    return CODE_SPAN.sub(lambda span: "`" * len(span[0]), text)


def strip_comments(text: str) -> str:
    """The text without its HTML comments, on the same lines."""
    masked, kept, position = mask_code(text), [], 0
    while (start := masked.find("<!--", position)) >= 0 and (end := text.find("-->", start + 2)) >= 0:
        kept += [text[position:start], "\n" * text.count("\n", start, end)]
        position = end + len("-->")
    return "".join(kept) + text[position:]


@cache
def _parser() -> MarkdownIt:
    # Inline parsing would turn a command's `*` and `\` into markup, and nothing here needs it.
    parser = MarkdownIt("commonmark", {"maxNesting": 2 * MAX_DEPTH + 4})
    return parser.disable(["inline", "text_join", "reference"])


def parse_blocks(text: str, path: Path | None = None) -> list[Block]:
    text = normalise(text)
    if front := _FRONT_MATTER.match(text):
        # Without its rules, front matter reads as a paragraph rather than as a heading.
        text = f"\n{front[0][4:-4]}\n{text[front.end() :]}"
    tokens = _parser().parse(text)
    blocks: list[Block] = []
    bullets: list[Bullet] = []
    quotes = 0
    for index, token in enumerate(tokens):
        start, end = token.map or (0, 0)
        if token.level > 2 * MAX_DEPTH + 1:
            raise BriefError(f"lists are nested more than {MAX_DEPTH} deep; flatten them", path, start + 1)
        if token.type == "list_item_open":
            bullets.append(Bullet(start, end, len(bullets)))
        elif token.type == "list_item_close":
            bullets.pop()
        elif token.tag == "blockquote":
            quotes += token.nesting
        elif kind := _KINDS.get(token.type):
            content = tokens[index + 1].content if token.nesting else token.content
            opens = index > 0 and tokens[index - 1].type == "list_item_open"
            rank = int(token.tag[1]) if kind == "heading" else 0
            blocks.append(Block(kind, content, start, end, tuple(bullets), opens, quotes > 0, rank))
    return blocks


def is_unclosed(block: Block) -> bool:
    """Whether a comment or a fence was never closed, and so has swallowed what follows it."""
    if block.kind == "fence":
        return block.end - block.start - 1 == len(split_lines(block.text))
    return block.kind == "html" and block.text.lstrip().startswith("<!--") and "-->" not in block.text
