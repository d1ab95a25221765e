"""The commands in a plan's section on verification, which mixes them with paths, prose and manual steps."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ..commands import join_lines, runs_on
from ..markdown import CODE_SPAN, Block, mask_code, squeeze, strip_comments
from .protocol import Reading
from .sections import Document, Section

_PROGRAM = re.compile(
    r"\(?(?:\w+=(?:\"[^\"]*\"|\S*)\s+)*(?:"
    r"(?:make|pytest|tox|nox|mypy|pyright|tsc|jest|vitest|rspec|rubocop|phpunit|ctest|flake8|rake)(?:\s|$)"
    r"|(?:npm|npx|pnpm|yarn|bunx?|deno|node|tsx|turbo|nx|eslint|prettier|biome|playwright|python[\d.]*|uvx?"
    r"|poetry|pdm|hatch|pipenv|ruff|black|pylint|pre-commit|go|gofmt|golangci-lint|staticcheck|cargo|mvn"
    r"|gradle|sbt|dotnet|swift|xcodebuild|flutter|dart|mix|bundle|ruby|rails|php|composer|cmake|bazel|zig"
    r"|just|task|mise|nix|bash|sh|shellcheck|bats|docker|docker-compose|terraform|helm|git|grep|rg|diff"
    r"|test|curl|cd|uvicorn|flask|vite|next|hugo|mkdocs|cabal|stack|lein|Rscript|timeout)\s+[^\s=:({]"
    r"|\./[\w./-]+(?:\s+\S|(?<=\.sh)$)|\./[\w/-]+$|[\w./]*\b(?:bin|scripts)/[\w./-]+(?:\s+\S|(?<=\.sh)$))"
)
_MANUAL = re.compile(
    r"\bmanual|by hand|by eye|visually|in (?:the|a) browser|手動|手动|вручную", re.IGNORECASE
)
_NOT_A_PASS = re.compile(
    r"(?:should|must|will|to|expect(?:ed)?:?) (?:now |still )?(?:fail|error)|(?<!no )\bfails\b|non-?zero"
    r"|exits? (?:with )?(?:code |status )?[1-9]|\b(?:do not|don't|never) (?:run|use)",
    re.IGNORECASE,
)
_FINDS_NOTHING = re.compile(r"\b(?:no|nothing|zero|0|empty|none)\b", re.IGNORECASE)
_SEARCH = re.compile(r"(?:git )?(?:grep|rg)\s")
_PLACEHOLDER = re.compile(r"<[a-zA-Z][\w -]*>|(?<![./])\.\.\.|…")
_SETS_UP = re.compile(r"(?:cd|export|source|set|\.)\s[^&;]*|\w+=(?:\"[^\"]*\"|\$\(.*\)|\S*)")
_SCRIPT = re.compile(r"^\s*(?:for|while|if|case)\s|<<|[{(]\s*$", re.MULTILINE)
_SHELLS = ("", "sh", "bash", "zsh", "shell", "console", "text", "shell-session", "terminal")


def with_checks(
    reading: Reading, document: Document, sections: Sequence[Section], path: Path, *, only_commands: bool
) -> Reading:
    """`only_commands` says that the sections list nothing else, so a program need not be a known one."""
    checks, notices = [], []
    blocks = {block.start: block for section in sections for block in document.blocks_in(section)}
    label = ""
    for block in blocks.values():
        if block.kind == "heading" or (block.kind == "paragraph" and not block.bullets):
            label = block.text
        above = [section.title for section in document.sections_over(block.start) if section.rank > 1]
        leads = [document.lines[bullet.start] for bullet in block.bullets]
        is_manual = _MANUAL.search(mask_code("\n".join([label, *above, *leads]))) is not None
        for command, remark in _commands(document, block, only_commands):
            cause = _why_left_out(command, remark, is_manual=is_manual)
            if cause:
                notices.append(f"{path}:{block.line}: `{squeeze(command)}` is not taken as a check: {cause}")
            else:
                checks.append(command)
    return replace(reading, checks=tuple(dict.fromkeys(checks)), notices=(*reading.notices, *notices))


def _why_left_out(command: str, remark: str, *, is_manual: bool) -> str | None:
    if is_manual:
        return "it is part of a manual step"
    if _NOT_A_PASS.search(remark) or (_SEARCH.match(command) and _FINDS_NOTHING.search(remark)):
        return "the plan does not expect it to succeed"
    if _PLACEHOLDER.search(command):
        return "it has a blank to fill in"
    if _SETS_UP.fullmatch(command):
        return "it only prepares a shell"
    return None


def _commands(document: Document, block: Block, only_commands: bool) -> Iterator[tuple[str, str]]:
    """Each command, with what is said beside it."""
    if block.kind in ("fence", "indented"):
        language = re.sub(r".*[`~]{3}", "", document.lines[block.start]).strip().lower()
        if block.kind == "indented" or language in _SHELLS:
            yield from _fenced(block.text, only_commands or language in ("sh", "bash", "zsh", "shell"))
        return
    if block.kind != "paragraph":
        return
    text = re.sub(r"^\[[ xX]\]\s*", "", strip_comments(block.text))
    spans = list(CODE_SPAN.finditer(text))
    if not spans and only_commands and block.opens_bullet and _PROGRAM.match(text):
        yield re.split(r"\s[-–—]\s|\s\(|\n", text)[0], text
    folder = ""
    for span in spans:
        command = span[2].replace("\n", " ").strip().removeprefix("$ ")
        opens = block.opens_bullet and re.fullmatch(r"(?:[^`]*:)?[*\s]*", text[: span.start()])
        if _SETS_UP.fullmatch(command) and command.startswith("cd ") and span is not spans[-1]:
            folder += f"{command} && "
        elif _PROGRAM.match(command) or (only_commands and opens):
            yield folder + command, mask_code(text)


def _fenced(text: str, is_shell: bool) -> Iterator[tuple[str, str]]:
    if is_shell and _SCRIPT.search(text):
        yield f"set -e\n{text.strip()}", ""
        return
    lines: list[str] = []
    has_prompts = re.search(r"^\$ ", text, re.MULTILINE) is not None
    for line in filter(None, map(str.strip, text.split("\n"))):
        if lines and not lines[-1].startswith("#") and runs_on(lines[-1], line):
            lines[-1] = join_lines(lines[-1], line)
        elif line.startswith("$ ") or not has_prompts:
            lines.append(line.removeprefix("$ "))
    # Each check gets a shell of its own, so it must repeat what the lines above it have set up.
    set_up: list[str] = []
    comment = ""
    for line in lines:
        if line.startswith("#"):
            comment = line
            continue
        command, *remarks = re.split(r"\s+#\s(?=[^\"']*$)", line, maxsplit=1)
        if _SETS_UP.fullmatch(command):
            set_up.append(command)
        elif is_shell or has_prompts or _PROGRAM.match(command):
            yield " && ".join([*set_up, command]), " ".join([comment, *remarks])
        comment = ""
