"""The Leo that is imported into: what it has already, and taking a plan's steps there."""

import json
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from leopold_driver.errors import UsageError
from leopold_driver.files import replace_file
from leopold_driver.leo.config import Config, load_config
from leopold_driver.leo.config.document import Node, parse, read_source
from leopold_driver.leo.config.edit import add_task, set_values
from leopold_driver.leo.config.load import FILE_NAME, absolute, interpret
from leopold_driver.leo.config.times import host_zone
from leopold_driver.leo.migrate.loose import at, words
from leopold_driver.leo.migrate.source import Source
from leopold_driver.leo.migrate.steps import Step
from leopold_driver.leo.setup import mcp, workspace
from leopold_driver.leo.setup.answers import parse_name, parse_workspace
from leopold_driver.leo.setup.wording import shown

LEDGER_VERSION = 1


@dataclass(frozen=True)
class Target:
    # For a new Leo, what a leo.yaml with only its name and workspace would give.
    config: Config
    is_new: bool
    # Whether cron or a chat may start a task as soon as leo.yaml has it.
    may_be_running: bool
    host_zone: str
    memory: Path
    telegram: Mapping[str, str] = field(repr=False)
    servers: frozenset[str]
    # The marks of earlier runs, so that what the owner has since edited or removed stays so.
    done: frozenset[str]
    # A file's content, or None if its place is free.
    content: Callable[[Path], bytes | None]


def read_target(
    source: Source, *, config: Path | None, folder: Path | None, name: str | None, usual_name: str
) -> Target:
    home = absolute(config or folder or f"~/{parse_name(name) if name else usual_name}")
    path = home if config and not home.is_dir() else home / FILE_NAME
    if is_new := not path.exists():
        root, place = Node(), parse_workspace(str(folder or path.parent))
        agent = {"name": parse_name(name or usual_name), "workspace": str(place)}
        found = interpret(parse(json.dumps({"agent": agent}, ensure_ascii=False), path), path)
    else:
        root, found = parse(read_source(path), path), load_config(path, folder if config else None)
        if name and name != found.name:
            raise UsageError(f'{path} belongs to "{found.name}". Use that name, or another folder with -w.')
    memory = workspace.memory_file(found)
    _check_apart(source, found, memory)
    return Target(
        config=found,
        is_new=is_new,
        may_be_running=found.database.exists() or found.env_file.exists(),
        host_zone=host_zone() or "UTC",
        memory=memory,
        telegram={key.text or "": value.text or "" for key, value in root.get("telegram").entries()},
        servers=frozenset(mcp.read_servers(mcp.servers_file(found.workspace))),
        done=frozenset() if is_new else _read_ledger(found),
        content=_content,
    )


def apply(steps: Iterable[Step], target: Target) -> None:
    """Each step is recorded as it ends, so a run that was cut short can be run again."""
    config, done = target.config, set(target.done)
    changes = [step for step in steps if step.outcome != "skipped"]
    if target.is_new:
        first = {key: value for step in changes for key, value in step.settings.items()}
        set_values(
            config.path, {"agent.name": config.name, "agent.workspace": shown(config.workspace)} | first
        )
    workspace.make_folders(config)
    for step in changes:
        for path, content in step.files.items():
            if not _content(path):
                path.parent.mkdir(parents=True, exist_ok=True)
                # Any note or prompt may hold a key.
                replace_file(path, content, mode=0o600)
        if step.settings and not target.is_new:
            set_values(config.path, step.settings)
        if step.servers:
            mcp.add_servers(mcp.servers_file(config.workspace), step.servers)
        if step.task:
            add_task(config.path, step.task.name, step.task.fields)
        done.update(step.marks)
        ledger = json.dumps({"version": LEDGER_VERSION, "imported": sorted(done)}, indent=1)
        replace_file(_ledger(config), f"{ledger}\n".encode(), mode=0o600)
    # Completing the workspace would put the link in place of a MEMORY.md that is there.
    if not os.path.lexists(config.workspace / "MEMORY.md"):
        workspace.make_workspace(config)


def _content(path: Path) -> bytes | None:
    if path.is_file():
        return path.read_bytes()
    return b"not a file" if os.path.lexists(path) else None


def _check_apart(source: Source, config: Config, memory: Path) -> None:
    # Any of these may be a link into the source.
    own = [config.workspace / name for name in ("", "daily", "memory", "tasks", "config")]
    for theirs in (source.state.resolve(), source.workspace.resolve()):
        for ours in (*own, config.path, config.state, config.agent_file, memory):
            if ours.resolve().is_relative_to(theirs) or theirs.is_relative_to(ours.resolve()):
                raise UsageError(
                    f"{ours} overlaps OpenClaw's {theirs}, which is never changed. "
                    "Give Leo a folder of its own with -w, such as `-w ~/leo`."
                )


def _ledger(config: Config) -> Path:
    return config.state / "migrated.json"


def _read_ledger(config: Config) -> frozenset[str]:
    if not (path := _ledger(config)).exists():
        return frozenset()
    try:
        ledger = json.loads(path.read_bytes())
    except ValueError:
        ledger = None
    if at(ledger, "version") != LEDGER_VERSION:
        raise UsageError(f"{path} is damaged or from a newer Leo. Remove it, or upgrade leopold-driver.")
    return frozenset(words(ledger, "imported"))
