"""Who may have written something, and whether a reader has more rights than they had."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import msgspec

from leopold_driver.leo.config.values import Config, Settings, Task
from leopold_driver.leo.permissions.places import Reach


@dataclass(frozen=True)
class Author:
    kind: Literal["task", "chat", "owner"]
    name: str = ""
    is_private: bool = True
    """For a chat: whether the owner alone speaks in it."""

    def __str__(self) -> str:
        return "the owner" if self.kind == "owner" else f"{self.kind} {self.name}".strip()


class Writer(msgspec.Struct, frozen=True):
    """An author with the rights that it had then, since a task may be changed or removed later."""

    author: Author
    has_bypass: bool = False
    allowed_tools: tuple[str, ...] = ()
    disallowed_tools: tuple[str, ...] = ()
    workspace: str = ""
    channels: tuple[str, ...] = ()

    @classmethod
    def of(cls, config: Config, author: Author) -> "Writer":
        task = config.tasks.get(author.name)
        if author.kind != "task" or task is None:
            return cls(author)
        return cls(
            author,
            has_bypass=task.settings.permission_mode == "bypassPermissions",
            allowed_tools=Reach.of(config, task).settings.allowed_tools,
            disallowed_tools=task.settings.disallowed_tools,
            workspace=str(task.workspace),
            channels=(*task.channels, *task.dev_channels),
        )

    @property
    def speaks_for_owner(self) -> bool:
        return self.has_bypass or (self.author.kind != "task" and self.author.is_private)

    def is_below(self, config: Config, reader: Task | None) -> bool:
        """With no task the reader is the chat, where the owner's button can allow nearly anything."""
        if self.speaks_for_owner:
            return False
        if reader is None or not self.workspace:
            return True
        settings = Settings(allowed_tools=self.allowed_tools, disallowed_tools=self.disallowed_tools)
        own = Reach(settings, Path(self.workspace), frozenset(self.channels))
        return Reach.of(config, reader).exceeds(own)


Marks = dict[str, list[Writer]]
"""The lines of a file that are not the owner's word, each with all who may have written it."""


def lines_of(content: bytes | None) -> dict[str, None]:
    """The distinct lines, in order."""
    text = (content or b"").decode("utf-8-sig", errors="replace")
    return dict.fromkeys(line.strip() for line in text.splitlines() if line.strip())


def marks_after(marks: Marks, before: bytes | None, after: bytes | None, writers: list[Writer]) -> Marks:
    """A line keeps its mark for as long as it stands, wherever in the file it is moved."""
    lines = lines_of(after)
    kept = {line: marked for line, marked in marks.items() if line in lines}
    lesser = [writer for writer in writers if not writer.speaks_for_owner]
    if not lesser:
        return kept
    old = lines_of(before)
    return kept | {line: lesser for line in lines if line not in old}
