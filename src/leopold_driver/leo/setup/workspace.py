"""An agent's files. Nothing here asks a question, and nothing that was there is lost."""

import itertools
import os
import secrets
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from leopold_driver.files import replace_file
from leopold_driver.leo.config import Config
from leopold_driver.leo.config.env import claude_of
from leopold_driver.leo.memory.persona import load_persona, memory_folder
from leopold_driver.leo.memory.watched import INDEX
from leopold_driver.leo.setup import mcp
from leopold_driver.text import one_line

PERSONALITIES = {
    "chief-of-staff": "Tracks your commitments, prepares decisions, and interrupts only when it matters.",
    "dev-assistant": "Watches your projects, and comes with the cause instead of an alert.",
    "skeleton": "No set role: it keeps logs and memory, and you shape the rest.",
}


def make_workspace(config: Config, personality: str = "skeleton") -> None:
    """Add whatever is missing, so put any file of your own in place first."""
    make_folders(config)
    add_file(config.workspace / "USER.md", profile())
    add_file(config.workspace / "HEARTBEAT.md", checklist())
    add_file(config.agent_file, persona(config, personality))
    link_memory(config)


def make_folders(config: Config) -> None:
    for folder in ("daily", "reports", "config", "scripts"):
        (config.workspace / folder).mkdir(parents=True, exist_ok=True)
    config.state.mkdir(mode=0o700, parents=True, exist_ok=True)
    add_file(mcp.servers_file(config.workspace), mcp.EMPTY, mode=0o600)


def persona(config: Config, personality: str) -> str:
    return template(personality, name=config.name)


def profile(*, user_name: str = "", about: str = "") -> str:
    return template("USER", user_name=user_name, about=about)


def checklist(checks: Sequence[str] = ()) -> str:
    return template("HEARTBEAT", checks=checks)


def add_check(path: Path, check: str) -> None:
    """The first check takes the place of the hint in an empty checklist."""
    if path.read_bytes() == checklist().encode():
        replace_file(path, checklist([check]).encode())
    else:
        add_lines(path, [f"- {one_line(check)}"])


def add_file(path: Path, text: str, *, mode: int | None = None) -> None:
    if not os.path.lexists(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        replace_file(path, text.encode(), mode=mode)


def add_lines(path: Path, lines: Sequence[str]) -> None:
    """Append those that the file does not hold yet."""
    old = path.read_bytes()
    if new := [line.encode() for line in lines if not _holds(old, line.encode())]:
        replace_file(path, b"\n".join([old.removesuffix(b"\n"), *new, b""]))


def supersede(path: Path, text: str) -> Path | None:
    """Write the file, and give the place where its old content was put if that differed."""
    if not path.exists() or (old := path.read_bytes()) == text.encode():
        add_file(path, text)
        return None
    # Not *.md, which Claude Code would load as a second agent of the same name.
    names = (path.with_name(f"{path.name}.{number}.bak") for number in itertools.count(1))
    copy = next(name for name in names if not os.path.lexists(name))
    replace_file(copy, old, mode=0o600)
    replace_file(path, text.encode())
    return copy


def memory_file(config: Config) -> Path:
    return memory_folder(config.name, load_persona(config), config.workspace, claude_of(config)) / INDEX


def link_memory(config: Config) -> None:
    """What the workspace's MEMORY.md held joins the agent's memory before the link takes its place."""
    link, memory = config.workspace / "MEMORY.md", memory_file(config)
    add_file(memory, "")
    if os.path.realpath(link) == os.path.realpath(memory):
        return
    if link.exists():
        replace_file(memory, joined(memory.read_bytes(), link.read_bytes()))
    draft = link.with_name(f".MEMORY.md.{secrets.token_hex(4)}")
    draft.symlink_to(memory)
    draft.replace(link)


def joined(first: bytes, second: bytes) -> bytes:
    """Both texts, without repeating one whose lines the other holds as they stand."""
    for whole, part in ((first, second), (second, first)):
        if not part.strip() or _holds(whole, part):
            return whole
    return first.rstrip(b"\n") + b"\n\n" + second


def _holds(whole: bytes, lines: bytes) -> bool:
    whole, lines = (b"\n%b\n" % b"\n".join(text.splitlines()).strip(b"\n") for text in (whole, lines))
    return lines in whole


def template(template_name: str, /, **variables: object) -> str:
    return _templates().get_template(f"{template_name}.md.j2").render(variables).strip() + "\n"


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__), undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(one_line=one_line)
    return environment
