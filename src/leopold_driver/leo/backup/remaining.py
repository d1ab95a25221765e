"""What a restore cannot do for the owner."""

import shlex
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from leopold_driver.errors import UsageError
from leopold_driver.leo.backup import manifest
from leopold_driver.leo.backup.manifest import Manifest
from leopold_driver.leo.backup.moves import Moves
from leopold_driver.leo.backup.places import Places
from leopold_driver.leo.config import Config
from leopold_driver.leo.config.env import read_env
from leopold_driver.leo.config.redaction import REDACTED
from leopold_driver.leo.setup import mcp
from leopold_driver.text import listed


def steps_left(config: Config, record: Manifest, places: Places, moves: Moves) -> list[str]:
    """In the order in which to take them."""
    steps = [
        _stopping(config),
        *_secrets(config, record, places),
        "Log in to Claude Code here (`claude`, then /login), or export your key or token.",
        *_missing(config, record, places),
    ]
    if moves.need_quotes:
        steps.append("A new path has a space or the like. Check its quotes in commands and in scripts/.")
    if config.voice.model or "the voice model" in record.left_out.values():
        steps.append("Fetch the voice model again: `leo setup --voice`.")
    steps.append(f"In {shlex.quote(str(config.path.parent))}, run `leo cron install`.")
    if config.telegram:
        steps.append("Start the chat as a service: `leo chat start --daemon`.")
    return [*steps, "Check it all with `leo doctor`."]


def _stopping(config: Config) -> str:
    if not config.telegram:
        return "Stop the old Leo first, since two would each run every task: there, `leo cron remove`."
    return (
        "Stop the old Leo first, since two would share one bot and each run every task: there, "
        "`leo cron remove` and `leo chat stop` (with --daemon if it is a service)."
    )


def _secrets(config: Config, record: Manifest, places: Places) -> Iterator[str]:
    saved = {}
    with suppress(UsageError):
        saved = read_env(config)
    for name in config.variables:
        if name not in saved:
            what = ", the bot's token," if name in config.token_variables else ""
            yield f"Export {name}{what} for `leo cron install` to save, or add it to {config.env_file}."
    files = [places.of(member) for member in record.redacted if not member.endswith(".log")]
    holding = [str(path) for path in files if path.is_file() and REDACTED.encode() in path.read_bytes()]
    if holding:
        yield f"Put the secrets back where it says {REDACTED}, in: {listed(holding)}."


def _missing(config: Config, record: Manifest, places: Places) -> Iterator[str]:
    wanted = {config.agent_file: "the persona"}
    for task in config.tasks.values():
        wanted[task.workspace] = f"the workspace of task {task.name}"
        if task.prompt_file:
            wanted[task.prompt_file] = f"the prompt of task {task.name}"
        for command in (task.command, task.precheck):
            wanted |= dict.fromkeys(_paths_in(command, task.workspace), f"named by task {task.name}")
    wanted |= dict.fromkeys(_paths_in(config.voice.command, config.workspace), "named by `voice`")
    for path, what in wanted.items():
        if not path.exists():
            yield f"{path} is missing: {what}."
    for member in record.origins:
        if member.startswith(f"{manifest.BROUGHT}/") and places.of(member).is_dir():
            old = record.origins[member][0]
            yield f"{places.of(member)} is the memory that was in {old}. Move it to that task's workspace."
    with suppress(UsageError):
        for name, server in mcp.read_servers(mcp.servers_file(config.workspace)).items():
            program = server.get("command")
            if isinstance(program, str) and not shutil.which(program):
                yield f"{program} is missing: the command of the MCP server {name}."
    for problem in config.broken.values():
        yield f"Mend this task: {problem}"


def _paths_in(command: str | None, folder: Path) -> list[Path]:
    """The words that are plainly paths."""
    try:
        words = shlex.split(command or "")
    except ValueError:
        return []
    paths = [word for word in words if word.startswith(("/", "~/", "./", "scripts/"))]
    return [folder / Path(word).expanduser() for word in paths if not set(word) & set("$*?;|&\n")]
