"""The messages that one entry of the outbox becomes, and the stored form of those still to send."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

from leopold_driver.telegram.formatting import chunks, unstyled
from leopold_driver.telegram.splitting import split
from leopold_driver.telegram.values import MAX_CAPTION, Chunk, Entity, units


@dataclass(frozen=True)
class Part:
    chunk: Chunk
    with_file: bool = False


def plan(markdown: str, *, with_file: bool) -> list[Part]:
    return _parts(chunks(markdown), with_file)


def plain(part: Part) -> list[Part]:
    """The part without formatting. Its links are spelled out, so it may no longer fit in one message."""
    return _parts(split(unstyled(part.chunk)), part.with_file)


def noted(note: str, part: Part) -> list[Part]:
    """The part with a line above it."""
    shift = len(note) + 2
    entities = tuple(
        replace(each, start=each.start + shift, end=each.end + shift) for each in part.chunk.entities
    )
    return _parts(split(Chunk(f"{note}\n\n{part.chunk.text}", entities)), part.with_file)


def _parts(texts: list[Chunk], with_file: bool) -> list[Part]:
    if with_file and len(texts) == 1 and units(texts[0].text) <= MAX_CAPTION:
        return [Part(texts[0], with_file=True)]
    file = [Part(Chunk(""), with_file=True)] if with_file else []
    return [*file, *map(Part, texts)]


def dump(parts: Sequence[Part]) -> str:
    return json.dumps([{**asdict(part.chunk), "with_file": part.with_file} for part in parts])


def load(stored: str) -> list[Part]:
    return [
        Part(Chunk(part["text"], tuple(Entity(**each) for each in part["entities"])), part["with_file"])
        for part in json.loads(stored)
    ]
