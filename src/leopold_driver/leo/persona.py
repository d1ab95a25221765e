"""Who the agent is: its agent file, and where it keeps its memory."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from leopold_driver.errors import UsageError
from leopold_driver.leo.config.values import Config

LARGEST_BYTES = 1 << 20
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)
_FIELD = re.compile(r"^(\w+):[ \t]*(\S.*)$", re.MULTILINE)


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
    text = read_text(config.agent_file) if config.agent_file.exists() else ""
    front = _FRONT_MATTER.match(text)
    if not front:
        return Persona(text.strip())
    try:
        fields = yaml.safe_load(front[1])
    except yaml.YAMLError:
        # Claude Code accepts `description: Use when: ...`, so many agent files have such a line.
        fields = dict(_FIELD.findall(front[1]))
    return Persona(text[front.end() :].strip(), fields if isinstance(fields, dict) else {})


def claude_folder(environment: Mapping[str, str]) -> Path:
    given = environment.get("CLAUDE_CONFIG_DIR") or os.environ.get("CLAUDE_CONFIG_DIR")
    return Path(given or "~/.claude").expanduser()


def memory_folder(name: str, persona: Persona, workspace: Path, claude: Path) -> Path:
    return {
        "user": claude / "agent-memory",
        "project": workspace / ".claude" / "agent-memory",
        "local": workspace / ".claude" / "agent-memory-local",
    }[persona.memory] / name
