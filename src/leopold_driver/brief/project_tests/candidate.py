"""A command that might run a project's tests, and what every kind of project needs to judge one."""

import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from ... import files

WATCHES = "it watches for changes, and would never end"
_MOST_BYTES = 2_000_000
_WATCHER = re.compile(
    r"--watch(?:All|-all)?(?![\w-]|[= ]false)|--looponfail|--continuous\b"
    r"|(?<![\w./-])(?:nodemon|watchexec|entr|ptw|pytest-watch(?:er)?"
    r"|(?:cargo|dotnet|vitest)[ -]watch)(?![\w./-])"
)
_ONLY_TALKS = re.compile(r"[\s@-]*(?:(?:echo|printf)\b.*|exit(?: \d+)?|#.*|true|false|:)?\s*")


@dataclass(frozen=True)
class Candidate:
    command: str
    # The file that names it, from the workspace.
    source: str
    # Why it cannot be used, if so.
    obstacle: str | None = None


def text_of(path: Path) -> str:
    """Empty if it cannot be read: an odd file in the project must not keep the brief from loading."""
    return files.text_of(path, _MOST_BYTES)


def first_file(root: Path, *names: str) -> str | None:
    """The first of these that is there, in exactly this spelling, also on a disk that ignores case."""
    try:
        present = os.listdir(root)
    except OSError:
        return None
    return next((name for name in names if name in present and os.path.isfile(root / name)), None)


def up_to_repository(root: Path) -> list[Path]:
    """The folder and those above it in its repository, where a monorepo keeps lock files and dependencies."""
    folders = [root, *root.parents]
    for index, folder in enumerate(folders):
        if os.path.exists(folder / ".git"):
            return folders[: index + 1]
    return [root]


def not_installed(program: str) -> str | None:
    if shutil.which(program):
        return None
    return f"{program} is not installed"


def watches(script: str) -> bool:
    return _WATCHER.search(script) is not None


def is_placeholder(script: str) -> bool:
    """Whether it runs nothing, as with `echo "no tests yet" && exit 1`."""
    unquoted = re.sub(r"\"[^\"\n]*\"|'[^'\n]*'", "x", script)
    return all(_ONLY_TALKS.fullmatch(part) for part in re.split(r"&&|\|\||[;|\n]", unquoted))
