"""Making the unpacked files true of their new places, before any is put there."""

import re
import shlex
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from urllib.parse import unquote

from leopold_driver.dotenv import assignments
from leopold_driver.leo.backup import manifest, rewriting
from leopold_driver.leo.backup.contents import prompt_files
from leopold_driver.leo.backup.manifest import BadBackup, Manifest
from leopold_driver.leo.backup.moves import Moves
from leopold_driver.leo.backup.places import Places
from leopold_driver.leo.config import Config, keys, splice
from leopold_driver.leo.config.document import parse, read_source
from leopold_driver.leo.config.load import absolute, interpret

# What Leo acts on. Logs and reports tell of the past, and other files are the owner's data.
_INSTRUCTIONS = re.compile(
    r"persona\.md|(memory|state/notes)/.+|state/migrated\.json"
    r"|workspace/([^/]+\.md|(.+/)?(USER\.md|\.mcp\.json|mcp-servers\.json|\.claude/.+)|(config|scripts|brought)/.+)"
)


def name_in(stage: Path) -> str:
    path = Path(manifest.CONFIG)
    agent = parse(read_source(stage / path), path).get("agent").only(["name"])
    return str(keys.read_section(agent, keys.AGENT, "agent", path).get("name", "leo"))


def mend_config(stage: Path, record: Manifest, places: Places, moves: Moves) -> Config:
    """Gives what the mended leo.yaml says, which is where `places` has everything."""
    path = places.config
    source = rewriting.in_yaml(read_source(stage / manifest.CONFIG), path, moves.mend)

    def put(route: Sequence[str], value: object) -> str:
        return splice.put(source, parse(source, path), route, str(value))

    def config() -> Config:
        return interpret(parse(source, path), path)

    if (config().workspace, config().state) != (places.workspace, places.state):
        source = put(["agent", "workspace"], places.workspace)
    persona = places.of(record.persona)
    if absolute(config().agent_file) != persona:
        source = put(["agent", "agent_file"], persona)
    for place, file in prompt_files(parse(source, path), places.workspace).items():
        if place in record.prompts and file != places.of(record.prompts[place]):
            source = put([*place.split("/", 1), "prompt_file"], places.of(record.prompts[place]))
    # Without it, schedules and reminders would shift to this machine's zone.
    if config().timezone != record.timezone:
        source = put(["defaults", "timezone"], record.timezone)
    mended = config()
    if (mended.name, mended.state, absolute(mended.agent_file)) != (places.name, places.state, persona):
        raise BadBackup("the `agent` section of its leo.yaml cannot be pointed at the new home")
    (stage / manifest.CONFIG).write_bytes(source.encode())
    return mended


def mend_files(stage: Path, record: Manifest, moves: Moves) -> None:
    digests = rewriting.Digests()
    named = {record.persona, *record.prompts.values(), *record.links.values()}
    for path in stage.rglob("*"):
        member = str(path.relative_to(stage))
        is_instruction = member in named or _INSTRUCTIONS.fullmatch(member)
        if is_instruction and member not in (manifest.CONFIG, manifest.DATABASE) and path.is_file():
            change = partial(rewriting.in_json, change=moves.mend) if path.suffix == ".json" else moves.mend
            digests.note(*_rewrite(path, change))
    if (stage / manifest.SKILLS).is_file():
        in_record = partial(_in_skills_record, digests, moves)
        _rewrite(stage / manifest.SKILLS, partial(rewriting.in_json, change=in_record))
    if (stage / manifest.ENVIRONMENT).is_file():
        _rewrite(stage / manifest.ENVIRONMENT, partial(_in_environment, moves))


def mended_content(content: bytes, change: rewriting.Change) -> bytes:
    if b"\0" in content:
        return content
    return rewriting.in_bytes(content, change)


def _rewrite(path: Path, change: rewriting.Change) -> tuple[bytes, bytes]:
    before = path.read_bytes()
    after = mended_content(before, change)
    if after != before:
        path.write_bytes(after)
    return before, after


def _in_skills_record(digests: rewriting.Digests, moves: Moves, text: str) -> str:
    if not text.startswith("file:///"):
        return digests.renewed(text)
    return Path(moves.mend(unquote(text.removeprefix("file://"), errors="surrogateescape"))).as_uri()


def _in_environment(moves: Moves, text: str) -> str:
    lines = []
    for line in text.splitlines(keepends=True):
        for found in assignments(line)[:1]:
            value = found.shell_value() or ""
            if found.name == "CLAUDE_CONFIG_DIR":
                # The memory goes where this machine's Claude Code looks.
                line = ""
            elif moves.mend(value) != value:
                line = f"{found.name}={shlex.quote(moves.mend(value))}\n"
        lines.append(line)
    return "".join(lines)
