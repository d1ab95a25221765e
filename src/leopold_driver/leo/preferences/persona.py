"""An edit to the persona's prose, which goes into memory's history as the owner's word."""

from dataclasses import dataclass
from pathlib import Path

from leopold_driver.errors import UsageError
from leopold_driver.files import encoding_of, replace_file
from leopold_driver.leo.config import Config
from leopold_driver.leo.memory import store
from leopold_driver.leo.memory.authors import marks_after
from leopold_driver.leo.memory.history import catch_up
from leopold_driver.leo.memory.persona import parse_persona, read_text
from leopold_driver.leo.memory.watched import content_of, entry_of
from leopold_driver.leo.preferences.proposal import CHANGED_MEANWHILE, Proposal, changed_lines, shown_change

_AUTHOR = "the owner, by a button"


@dataclass(frozen=True)
class PersonaEdit(Proposal):
    path: Path
    content: bytes | None
    """The file as it was when the owner was asked."""

    before: str
    after: str

    @property
    def question(self) -> str:
        return (
            f"**May I change my persona?**\n\n{shown_change(self.before, self.after)}\n\n"
            "It holds in every chat and task, groups too. `leo memory undo` takes it back."
        )

    def apply(self, config: Config) -> str:
        path, content = entry_of(self.path), self._encoded()
        with store.TABLES.transaction(config.database) as db:
            # What came before must not be put down to the owner.
            catch_up(config, db)
            known = store.version_of(db, path)
            if config.agent_file != self.path or known is None or known.content != self.content:
                raise UsageError(CHANGED_MEANWHILE)
            approved = {line.strip() for line in changed_lines(self.before, self.after)[1]}
            kept = marks_after(known.marks, known.content, content, [])
            marks = {line: writers for line, writers in kept.items() if line not in approved}
            store.save_version(db, path, store.Version(content, known.target, marks))
            store.add_change(db, _AUTHOR, [store.Edit(path, known, content)])
            known.target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            replace_file(path, content, mode=0o600)
        return "The persona is changed. You are given the new one from your next turn."

    def _encoded(self) -> bytes:
        text = self.after
        if b"\r\n" in (self.content or b""):
            text = text.replace("\n", "\r\n")
        return text.encode(encoding_of(self.path))


def propose_persona(config: Config, old: str, new: str) -> PersonaEdit:
    path = config.agent_file
    content = content_of(path)
    before = "" if content is None else read_text(path)
    front = _front_of(path, before)
    after = front + _edited(before.removeprefix(front), old, new)
    if after == before:
        raise UsageError("The persona says that already.")
    if _front_of(path, after).strip() != front.strip():
        raise UsageError("That would change the agent file's front matter, which is edited only by hand.")
    return PersonaEdit(path, content, before, after)


def _front_of(path: Path, text: str) -> str:
    """All that comes before the prose."""
    return text.rstrip().removesuffix(parse_persona(path, text).prompt)


def _edited(prose: str, old: str, new: str) -> str:
    if not old:
        return _appended(prose, new.strip())
    count = prose.count(old)
    if count == 0:
        raise UsageError("`old` is not in the persona's prose. Copy it exactly, with its line breaks.")
    if count > 1:
        raise UsageError(f"`old` is in the persona {count} times. Give more of the text around it.")
    return prose.replace(old, new)


def _appended(prose: str, paragraph: str) -> str:
    # A turn that a crash cut short is taken again.
    if not paragraph or f"\n{prose.rstrip()}".endswith(f"\n{paragraph}"):
        return prose
    if not prose.strip():
        return f"\n{paragraph}\n"
    return f"{prose.rstrip(chr(10))}\n\n{paragraph}\n"
