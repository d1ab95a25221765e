"""Who the agent is: its agent file, and where it keeps its memory."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from leopold_driver.errors import UsageError
from leopold_driver.leo.config.values import Config
from leopold_driver.text import one_line

LARGEST_BYTES = 1 << 20
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)


@dataclass(frozen=True)
class Persona:
    prompt: str = ""
    fields: Mapping[str, Any] = field(default_factory=dict)

    def listed(self, key: str) -> list[str]:
        """A field that may be a list, or one string with commas."""
        value = self.fields.get(key) or []
        items = value if isinstance(value, list) else re.findall(r"(?:\([^)]*\)|[^,])+", str(value))
        return [str(item).strip() for item in items]

    @property
    def memory(self) -> str:
        scope = self.fields.get("memory")
        return str(scope) if scope in ("project", "local") else "user"


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > LARGEST_BYTES:
            raise UsageError(f"{path}: it is over {LARGEST_BYTES >> 20} MiB, too long for a prompt.")
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise UsageError(f"{path}: it is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise UsageError(f"{path}: it cannot be read: {error.strerror}.") from None


def load_persona(config: Config) -> Persona:
    if not config.agent_file.exists():
        return Persona()
    return parse_persona(config.agent_file, read_text(config.agent_file))


def parse_persona(path: Path, text: str) -> Persona:
    front = _FRONT_MATTER.match(text)
    if not front:
        return Persona(text.strip())
    first_line = text.count("\n", 0, front.start(1)) + 1
    try:
        fields = _fields_in(front[1])
    except (yaml.YAMLError, ValueError) as error:
        mark = getattr(error, "context_mark", None) or getattr(error, "problem_mark", None)
        line = first_line + (mark.line if mark else 0)
        problem = getattr(error, "problem", None) or one_line(str(error))
        raise UsageError(
            f"{path}:{line}: the front matter is not YAML: {problem}. "
            "Correct the line, or put its value in quotes."
        ) from None
    return Persona(text[front.end() :].strip(), fields if isinstance(fields, dict) else {})


def _fields_in(front: str) -> object:
    try:
        return yaml.safe_load(front)
    except yaml.YAMLError:
        # Claude Code accepts `description: Use when: ...`, and Leo has no use for a description.
        return yaml.safe_load(_without_description(front))


def _without_description(front: str) -> str:
    lines = []
    is_description = False
    for line in front.split("\n"):
        if line[:1].strip():
            is_description = line.startswith("description:")
        lines.append("" if is_description else line)
    return "\n".join(lines)


def memory_folder(name: str, persona: Persona, workspace: Path, claude: Path) -> Path:
    return memory_folders(name, workspace, claude)[persona.memory]


def memory_folders(name: str, workspace: Path, claude: Path) -> dict[str, Path]:
    """By the agent file's `memory`."""
    return {
        "user": claude / "agent-memory" / name,
        "project": workspace / ".claude" / "agent-memory" / name,
        "local": workspace / ".claude" / "agent-memory-local" / name,
    }
