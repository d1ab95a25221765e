"""How much of a MEMORY.md goes into the prompt, and telling the owner when that is not all of it."""

import logging
from pathlib import Path

from leopold_driver.errors import LeopoldError
from leopold_driver.leo.config.env import claude_of
from leopold_driver.leo.config.values import Config
from leopold_driver.leo.memory.persona import load_persona, memory_folder
from leopold_driver.leo.memory.watched import INDEX, notes_root
from leopold_driver.leo.permissions.places import workspaces_of
from leopold_driver.leo.tasks import alarms

MOST_BYTES = 100_000
REMEDY = "Ask Leo to move the detail into other files of that folder, or shorten it yourself."

_log = logging.getLogger(__name__)


def given_part(content: bytes) -> bytes:
    """Whole lines, since half a line would not be known by its mark."""
    if len(content) <= MOST_BYTES:
        return content
    return content[: content.rfind(b"\n", 0, MOST_BYTES) + 1]


def cut_in_words(content: bytes) -> str:
    """Nothing, if all of it is given."""
    given = given_part(content)
    if given == content:
        return ""
    lines = f"{len(given.splitlines())} of its {len(content.splitlines())} lines"
    return f"it is over {MOST_BYTES // 1000} kB, so the agent starts with only the first {lines}"


def cut_memories(config: Config) -> dict[Path, str]:
    """Each MEMORY.md that is too long, a chat's notes too, with a sentence that says so."""
    persona, claude = load_persona(config), claude_of(config)
    folders = {memory_folder(config.name, persona, workspace, claude) for workspace in workspaces_of(config)}
    paths = [*(folder / INDEX for folder in folders), *notes_root(config).glob(f"*/{INDEX}")]
    long = [path for path in sorted(paths) if path.is_file() and path.stat().st_size > MOST_BYTES]
    return {path: cut_in_words(path.read_bytes()) for path in long}


def tell_of_cuts(config: Config) -> None:
    """Once for as long as the outbox remembers, which is a month. A fault here must not cost the run."""
    try:
        for path, cut in cut_memories(config).items():
            alarms.tell(config, f"`{path}` has grown too long: {cut}. {REMEDY}", key=f"memory-cut:{path}")
    except (LeopoldError, OSError) as error:
        _log.warning("The memory's size could not be checked: %s", error)
