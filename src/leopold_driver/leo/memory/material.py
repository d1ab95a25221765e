"""The watched files as a prompt takes them: what an author with fewer rights wrote is fenced off.

The reader is a task or, where that is None, the chat.
"""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from leopold_driver.leo.config.values import Config, Task
from leopold_driver.leo.memory import store
from leopold_driver.leo.memory.authors import marks_after
from leopold_driver.leo.memory.persona import Persona, parse_persona, read_text
from leopold_driver.leo.memory.size import MOST_BYTES, given_part
from leopold_driver.leo.memory.watched import INDEX, entry_of, notes_root
from leopold_driver.prompts import render

# Set-up once wrote this into each agent file. It is a second rule for memory, with a path that may be stale.
_OLD_RULE = re.compile(
    r"Your persistent memory is `[^`]+`\. "
    + re.escape(
        "Write to it by that path: the workspace's `MEMORY.md` is a link for\n"
        "your owner, and cannot be written through. It is for what will still be true next month, "
        "and is loaded into every\nconversation, so keep it short: date each entry, "
        "correct it in place when it turns out wrong, and leave events to the log."
    )
    + r"\s*"
)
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
    prompt = _OLD_RULE.sub("", persona.prompt)
    return replace(persona, prompt=_fenced_off(path, prompt, lesser), fields=fields)


def memory_for(config: Config, reader: Task | None, folder: Path) -> str:
    """The system prompt's section on a folder of memory or notes.

    It takes the place of an agent's `memory` field, with which Claude Code would load every line as it is.
    """
    path = folder / INDEX
    head = b""
    if path.is_file():
        with path.open("rb") as file:
            head = file.read(MOST_BYTES + 1)
    text = "\n".join(given_part(head).decode("utf-8-sig", errors="replace").splitlines())
    index = _fenced_off(path, text, _lesser_lines(config, reader, path, text))
    return render(
        "leo_memory",
        path=path,
        index=index.strip(),
        is_private=not folder.is_relative_to(notes_root(config)),
        is_cut=len(head) > MOST_BYTES,
        most_kb=MOST_BYTES // 1000,
    )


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
