"""Build tools that have a test command of their own."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .candidate import Candidate, first_file, not_installed, text_of


@dataclass(frozen=True)
class _Tool:
    files: tuple[str, ...]
    program: str
    arguments: str = "test"
    # What the file must say.
    sign: str = ""
    # A script of the project's that fetches the program, and needs only Java.
    wrapper: str | None = None


_GRADLE_FILES = ("build.gradle.kts", "build.gradle", "settings.gradle.kts", "settings.gradle")
_TOOLS = (
    _Tool(("Cargo.toml",), "cargo", "test --workspace", sign=r"^\[workspace\]"),
    _Tool(("Cargo.toml",), "cargo"),
    _Tool(("go.mod",), "go", "test ./..."),
    _Tool(("pom.xml",), "mvn", wrapper="mvnw"),
    _Tool(_GRADLE_FILES, "gradle", wrapper="gradlew"),
    _Tool(("build.sbt",), "sbt"),
    _Tool(("mix.exs",), "mix"),
    _Tool(("Package.swift",), "swift", sign=r"\.testTarget\b"),
    _Tool(("build.zig",), "zig", "build test", sign=r'\.step\(\s*"test"'),
    _Tool(("deno.json", "deno.jsonc"), "deno", "task test", sign=r'"test"\s*:\s*"(?!.*--watch)'),
    _Tool(("composer.json",), "composer", sign=r'"test"\s*:\s*["\[]'),
    _Tool(("Gemfile",), "bundle", "exec rspec", sign=r"""^\s*gem ["']rspec"""),
    _Tool(("Rakefile",), "rake", sign=r"TestTask\.(?:new|create)(?:\(:test\)| do| *$)|^\s*task :?test\b"),
)


def build_tool_commands(root: Path) -> Iterator[Candidate]:
    taken = set()
    for tool in _TOOLS:
        name = first_file(root, *tool.files)
        if name is None or name in taken or not re.search(tool.sign, text_of(root / name), re.MULTILINE):
            continue
        taken.add(name)
        if tool.wrapper and os.access(root / tool.wrapper, os.X_OK):
            yield Candidate(f"./{tool.wrapper} {tool.arguments}", name, _no_java())
        else:
            yield Candidate(f"{tool.program} {tool.arguments}", name, not_installed(tool.program))


def _no_java() -> str | None:
    if os.environ.get("JAVA_HOME"):
        return None
    return not_installed("java")
