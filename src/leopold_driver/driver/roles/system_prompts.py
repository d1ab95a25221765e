"""What stays the same for a whole drive. It goes first in each request, where the cache can reuse it."""

from functools import cached_property
from pathlib import Path

from leopold_driver.brief import Plan
from leopold_driver.driver.workspace.ledger import Ledger
from leopold_driver.files import replace_file
from leopold_driver.prompts import render

_BACKGROUND_BYTES = 30_000


def background_of(plan: Plan) -> str:
    """What another tool's plan says beside its items, with its spec or design."""
    documents: dict[Path, str | None] = {}
    room = _BACKGROUND_BYTES
    for path in filter(Path.is_file, plan.documents):
        documents[path] = None
        if path.stat().st_size <= room:
            room -= path.stat().st_size
            documents[path] = path.read_text(encoding="utf-8-sig", errors="replace")
    return render("background", plan=plan, documents=documents, longest=_BACKGROUND_BYTES)


class SystemPrompts:
    """Nothing of an item, a job or a copy may enter one: one changed byte misses the cache."""

    def __init__(self, ledger: Ledger) -> None:
        self._brief = ledger.brief
        self._folder = ledger.folder.path / "prompts"

    def file(self, template: str) -> Path:
        """They hold the brief, and any user of the machine can read a command line."""
        content = render(template, brief=self._brief, background=self._background).encode(errors="replace")
        path = self._folder / f"{template}.md"
        # Without the kernel layer, a worker's script could have rewritten its reviewer's.
        if not path.is_file() or path.read_bytes() != content:
            self._folder.mkdir(mode=0o700, exist_ok=True)
            path.unlink(missing_ok=True)
            replace_file(path, content, mode=0o600)
        return path

    @cached_property
    def _background(self) -> str:
        return background_of(self._brief.plan)
