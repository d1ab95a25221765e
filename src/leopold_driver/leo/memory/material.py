"""The watched files as a prompt takes them: what an author with fewer rights wrote is fenced off.

The reader is a task or, where that is None, the chat.
"""

from dataclasses import dataclass, replace
from pathlib import Path

from leopold_driver.leo.config.values import Config, Task
from leopold_driver.leo.memory import store
from leopold_driver.leo.memory.authors import marks_after
from leopold_driver.leo.memory.persona import Persona, parse_persona, read_text
from leopold_driver.leo.memory.watched import INDEX, entry_of, notes_root
from leopold_driver.prompts import render

_INDEX_LINES = 200
_INDEX_BYTES = 25_000
_FIELDS_THAT_RUN = ("hooks", "mcpServers")


@dataclass
class _Passage:
    authors: str
    """Empty if it may be taken as instructions."""

    text: str


def text_for(config: Config, reader: Task | None, path: Path) -> str:
    """USER.md or a prompt file. It is the text as it stands if none of it is material."""
    text = read_text(path)
    return _fenced_off(path, text, _lesser_lines(config, reader, path, text))


def persona_for(config: Config, reader: Task | None) -> Persona:
    path = config.agent_file
    if not path.exists():
        return Persona()
    text = read_text(path)
    persona = parse_persona(path, text)
    lesser = _lesser_lines(config, reader, path, text)
    front = text.rstrip().removesuffix(persona.prompt)
    fields = persona.fields
    if any(line.strip() in lesser for line in front.splitlines()):
        fields = {key: value for key, value in fields.items() if key not in _FIELDS_THAT_RUN}
    return replace(persona, prompt=_fenced_off(path, persona.prompt, lesser), fields=fields)


def memory_for(config: Config, reader: Task | None, folder: Path) -> str:
    """The system prompt's section on a folder of memory or notes.

    It takes the place of an agent's `memory` field, with which Claude Code would load every line as it is.
    """
    path = folder / INDEX
    head = b""
    if path.is_file():
        with path.open("rb") as file:
            head = file.read(_INDEX_BYTES + 1)
    lines = head.decode("utf-8-sig", errors="replace").splitlines()
    is_cut = len(head) > _INDEX_BYTES or len(lines) > _INDEX_LINES
    if len(head) > _INDEX_BYTES:
        # Half a line would not be known by its mark.
        lines.pop()
    text = "\n".join(lines[:_INDEX_LINES])
    index = _fenced_off(path, text, _lesser_lines(config, reader, path, text))
    return render("leo_memory", path=path, index=index.strip(), is_cut=is_cut, most=_INDEX_LINES)


def _lesser_lines(config: Config, reader: Task | None, path: Path, text: str) -> dict[str, str]:
    """Those lines, each with its authors in words. What a run that is under way has written counts too."""
    if not config.database.exists():
        return {}
    with store.TABLES.transaction(config.database) as db:
        known = store.version_of(db, entry_of(path))
        writers = list(store.writers(db).values())
    if known is None:
        return {}
    is_own_notes = reader is None and path.is_relative_to(notes_root(config))
    lesser = {}
    for line, marked in marks_after(known.marks, known.content, text.encode(), writers).items():
        authors = [writer.author for writer in marked if writer.is_below(config, reader)]
        names = [str(author) for author in authors if not (is_own_notes and author.kind == "chat")]
        if names:
            lesser[line] = " or ".join(dict.fromkeys(names))
    return lesser


def _fenced_off(path: Path, text: str, lesser: dict[str, str]) -> str:
    passages = [_Passage("", "")]
    for line in text.splitlines(keepends=True):
        authors = lesser.get(line.strip(), "")
        if line.strip() and authors != passages[-1].authors:
            passages.append(_Passage(authors, ""))
        passages[-1].text += line
    if len(passages) == 1:
        return text
    return render("leo_material", path=path, passages=passages)
