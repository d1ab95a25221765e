"""Putting our skills among the owner's, and taking out only what we put there."""

import hashlib
import json
import os
import shlex
from contextlib import suppress
from enum import Enum, auto
from pathlib import Path

from leopold_driver.claude_home import claude_folder
from leopold_driver.files import replace_file
from leopold_driver.prompts import render

NAMES = ("leopold-brief", "leopold-run")

# It vouches for the text above it, so a file shows by itself whether anyone has edited it.
_SEAL = b"<!-- `leopold skills` updates or removes this file only while it is unedited: "


class Found(Enum):
    NOTHING = auto()
    OURS = auto()
    EDITED = auto()
    FOREIGN = auto()


def file_of(name: str) -> Path:
    return claude_folder() / "skills" / name / "SKILL.md"


def install(name: str, program: Path) -> Found:
    """Write the skill, unless the owner's own is in its place. Says what was there."""
    file = file_of(name)
    found = _look_at(file)
    if found in (Found.NOTHING, Found.OURS):
        file.parent.mkdir(parents=True, exist_ok=True)
        replace_file(file, _sealed(_text(name, program)))
    return found


def remove(name: str) -> Found:
    """Delete the skill if it is as we wrote it. Says what was there."""
    file = file_of(name)
    found = _look_at(file)
    if found is Found.OURS:
        file.unlink()
        # It stays if the owner has put anything in it.
        with suppress(OSError):
            file.parent.rmdir()
    return found


def _text(name: str, program: Path) -> bytes:
    def rule(words: str) -> str:
        return json.dumps(f"Bash({leopold} {words}:*)", ensure_ascii=False)

    leopold = shlex.quote(str(program))
    text = render(f"skill_{name.removeprefix('leopold-')}", leopold=leopold, rule=rule)
    return os.fsencode(f"{text}\n\n")


def _sealed(text: bytes) -> bytes:
    return text + _SEAL + hashlib.sha256(text).hexdigest()[:16].encode() + b" -->\n"


def _look_at(file: Path) -> Found:
    # We make no links, so one leads to something that the owner keeps elsewhere.
    if file.is_symlink() or file.parent.is_symlink() or file.parent.is_file() or file.is_dir():
        return Found.FOREIGN
    if not file.exists():
        return Found.NOTHING
    content = file.read_bytes()
    text, seal, _ = content.rpartition(_SEAL)
    if not seal:
        return Found.FOREIGN
    if content != _sealed(text):
        return Found.EDITED
    return Found.OURS
