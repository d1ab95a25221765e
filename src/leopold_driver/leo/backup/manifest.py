"""A backup's stored format: a gzipped tar of plain files, with a manifest that says where they were.

A member's name says what it is to Leo, never where to write it.
"""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath

import msgspec

from leopold_driver.errors import UsageError

VERSION = 1
MANIFEST = "manifest.json"
CONFIG = "leo.yaml"
PERSONA = "persona.md"
DATABASE = "state/leo.db"
ENVIRONMENT = "state/env"
SKILLS = "state/skills.json"
MIGRATED = "state/migrated.json"
BROUGHT = "workspace/brought"
"""For what lay outside Leo's own places, since a restore writes nowhere else."""

_FORMAT = "leo backup"
_MEMBER = re.compile(
    r"leo\.yaml|persona\.md|memory(/.+)?|workspace(/(?!(?i:state|leo\.yaml)(/|$)).+)?"
    r"|state(/(leo\.db|env|skills\.json|migrated\.json|[^/]+\.log|notes(/.+)?))?",
    re.DOTALL,
)
_DEEPEST = 100


class BadBackup(UsageError):
    """What is wrong with a backup, without the file's name."""


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    format: str = _FORMAT
    version: int = VERSION
    made: float
    timezone: str
    home: list[str]
    """Like each old path here, as it was written and as links led to it."""

    claude: list[str]
    origins: dict[str, list[str]]
    """The old paths of members, and of folders of them."""

    links: dict[str, str]
    """From one member to another."""

    persona: str
    """The agent file's member."""

    prompts: dict[str, str]
    """The member of each prompt file, by its task's place in leo.yaml."""

    redacted: list[str]
    """The members that secrets were taken out of."""

    left_out: dict[str, str]
    """Old paths, each with the reason."""

    def encode(self) -> bytes:
        return json.dumps(msgspec.structs.asdict(self), indent=2).encode()


def decode(content: bytes) -> Manifest:
    try:
        fields = json.loads(content)
    except (ValueError, RecursionError):
        raise BadBackup("its manifest is not JSON") from None
    if not isinstance(fields, dict) or fields.get("format") != _FORMAT:
        raise BadBackup("`leo backup` did not write it")
    if fields.get("version") != VERSION:
        raise BadBackup("it is for a newer Leo; upgrade leopold-driver")
    try:
        manifest = msgspec.convert(fields, Manifest)
    except msgspec.ValidationError as error:
        raise BadBackup(f"its manifest is damaged: {error}") from None
    named = (manifest.persona, *manifest.prompts.values(), *manifest.links, *manifest.links.values())
    for member in (*manifest.origins, *named, *manifest.redacted):
        check_member(member)
    if not all(manifest.origins.get(member) for member in (CONFIG, "workspace")) or not manifest.home:
        raise BadBackup("its manifest does not say where Leo was")
    return manifest


def is_member(name: str) -> bool:
    parts = name.split("/")
    if "\0" in name or len(parts) > _DEEPEST or any(part in ("", ".", "..") for part in parts):
        return False
    return bool(_MEMBER.fullmatch(name))


def check_member(name: str) -> None:
    if not is_member(name):
        raise BadBackup(f"it names {name[:200]!r}, which is none of Leo's places")


def member_at(origins: Mapping[str, Sequence[str]], path: Path) -> str | None:
    """What was at this old path, by the nearest origin at or above it."""
    members = {old: member for member, spellings in origins.items() for old in spellings}
    for above in (path, *path.parents):
        if str(above) in members:
            name = str(PurePosixPath(members[str(above)], path.relative_to(above)))
            return name if is_member(name) else None
    return None
