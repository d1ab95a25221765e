"""The workspace: persona, profile, memory and notes."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from pathlib import Path

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from leopold_driver.leo.memory.persona import LARGEST_BYTES
from leopold_driver.leo.memory.size import REMEDY, cut_in_words
from leopold_driver.leo.migrate.loose import word
from leopold_driver.leo.migrate.source import Source
from leopold_driver.leo.migrate.steps import IMPORTED_BEFORE, Step, imported, skipped
from leopold_driver.leo.migrate.target import Target
from leopold_driver.leo.setup.wording import shown
from leopold_driver.text import counted, one_line

# Where a text goes when its own place is taken.
ASIDE = "from-openclaw"
_PERSONA = ("IDENTITY.md", "SOUL.md", "AGENTS.md", "TOOLS.md")
_LEFT = {
    "boot.md": "Leo runs nothing at start-up",
    "bootstrap.md": "it is for OpenClaw's first run only",
    "claude.md": "Claude Code would obey it; copy it yourself if you want that",
    "claude.local.md": "Claude Code would obey it; copy it yourself if you want that",
}
_FIELD = re.compile(
    r"^[ \t]*[-*+]?[ \t]*\**(Name|Creature|Vibe|Emoji|Avatar|Theme)\**:\**[ \t]*(.*(?:\n[ \t]+[^-*+\s].*)?)",
    re.IGNORECASE | re.MULTILINE,
)
_DATED = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}[^/]*\.md", re.IGNORECASE)


def page(source: Source, name: str) -> str:
    """In any letter case, and in each of them if there are several."""
    texts = (text for found, text in source.pages.items() if found.lower() == name.lower() and text.strip())
    return "\n".join(dict.fromkeys(texts))


def identity(source: Source) -> dict[str, str]:
    """An unfilled field is empty, or holds a hint in brackets."""
    filled = {key.title(): one_line(value) for key, value in _FIELD.findall(page(source, "IDENTITY.md"))}
    configured = {key.title(): word(source.entry, "identity", key) for key in ("name", "theme", "emoji")}
    pairs = (*filled.items(), *configured.items())
    return {key: one_line(value) for key, value in pairs if value and not re.match(r"[_*]*\(", value)}


def usual_name(source: Source) -> str:
    for name in (identity(source).get("Name", ""), word(source.entry, "name"), source.agent):
        plain = (
            unicodedata.normalize("NFKD", re.split(" [-–—(]|,", name)[0]).encode("ascii", "ignore").decode()
        )
        if (slug := "-".join(re.findall("[a-z0-9]+", plain.lower()))[:40]) not in ("", "main"):
            return slug
    return "leo"


def page_steps(source: Source, target: Target) -> Iterator[Step]:
    home = target.config.workspace
    texts = {name: text.strip() for name in _PERSONA if (text := page(source, name))}
    if texts or identity(source):
        subject = f"persona ({', '.join(texts) or 'identity'})"
        # A bare name must not stand in for a workspace that turns up later.
        mark = "persona" if texts else "identity"
        yield _placed(subject, mark, _persona(source, target, texts), target.config.agent_file, target)
    if text := page(source, "USER.md"):
        yield _placed("profile (USER.md)", "profile", text, home / "USER.md", target)
    if text := page(source, "MEMORY.md"):
        yield _placed("memory (MEMORY.md)", "memory", text, target.memory, target)
    dated = {name: text for name, text in source.notes.items() if _DATED.fullmatch(name)}
    yield from _copied("daily note", dated, "daily/", target)
    yield from _copied(
        "other note", {n: t for n, t in source.notes.items() if n not in dated}, "memory/", target
    )
    known = {name.lower() for name in (*_PERSONA, "USER.md", "MEMORY.md", "HEARTBEAT.md", *_LEFT)}
    others = {name: text.encode() for name, text in source.pages.items() if name.lower() not in known}
    yield from _copied("other page", others, "", target)
    for name in source.pages:
        if name.lower() in _LEFT:
            yield skipped(name, _LEFT[name.lower()])
    if "skills/" in source.rest:
        yield skipped(
            "skills/", "they were written for OpenClaw's tools; any that suit go in .claude/skills/"
        )
    if rest := [name for name in source.rest if name != "skills/"]:
        why = f"not copied: {one_line(', '.join(rest), 300)}; copy what a task needs"
        yield skipped("the rest of the workspace", why)


def _persona(source: Source, target: Target, texts: Mapping[str, str]) -> str:
    loaders = [PackageLoader(f"leopold_driver.leo.{package}") for package in ("migrate", "setup")]
    environment = Environment(
        loader=ChoiceLoader(loaders), undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    fields = identity(source)
    # An IDENTITY.md that was never filled in would send the agent off to choose a name.
    is_blank = _FIELD.search(texts.get("IDENTITY.md", "")) and not any(
        value in texts["IDENTITY.md"] for value in fields.values()
    )
    kept = [text for name, text in texts.items() if not (name == "IDENTITY.md" and is_blank)]
    return (
        environment.get_template("persona.md.j2").render(
            name=target.config.name,
            identity={
                key: value for key, value in fields.items() if value not in texts.get("IDENTITY.md", "")
            },
            called=fields.get("Name", target.config.name),
            texts=[re.sub(r"\A---\n(?:\w[\w-]*:.*\n|[ \t].*\n)+---\n", "", text).strip() for text in kept],
        )
        + "\n"
    )


def _placed(subject: str, mark: str, text: str, path: Path, target: Target) -> Step:
    content, there = text.encode(errors="replace"), target.content(path)
    if mark in target.done or there == content:
        return skipped(subject, IMPORTED_BEFORE if mark in target.done else f"{shown(path)} has it already")
    # Set-up leaves an empty file for the memory.
    is_free = there is None or (not there and path == target.memory)
    if is_free and len(content) <= LARGEST_BYTES:
        notes = []
        if path == target.memory and (cut := cut_in_words(content)):
            notes.append(f"{cut}. {REMEDY}")
        return imported(subject, f"in {shown(path)}", notes, marks=(mark,), files={path: content})
    why = "it is too long for a prompt" if is_free else f"{shown(path)} is there already"
    aside = (
        target.config.workspace / ASIDE / (f"{mark}.md" if path == target.config.agent_file else path.name)
    )
    if target.content(aside) is not None:
        return skipped(subject, f"{why}, and {shown(aside)} is taken")
    note = f"{why}, so it is not in use until you merge it in"
    return imported(subject, f"in {shown(aside)}", [note], marks=(mark,), files={aside: content})


def _copied(kind: str, files: Mapping[str, bytes], folder: str, target: Target) -> Iterator[Step]:
    new, before = {}, 0
    for name, content in files.items():
        place = folder + name
        there = target.content(target.config.workspace / place)
        if f"file:{place}" in target.done or there == content:
            before += 1
        elif there is None:
            new[place] = content
        else:
            yield skipped(f"{kind} {name}", f"{place} is there already, with another text")
    if new:
        yield imported(
            counted(len(new), kind),
            f"in {folder}" if folder else one_line(", ".join(new), 300),
            marks=tuple(f"file:{place}" for place in new),
            files={target.config.workspace / place: content for place, content in new.items()},
        )
    if before:
        yield skipped(counted(before, kind), "imported before")
