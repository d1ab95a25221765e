"""Which of the owner's variables and files are credentials, and which of those a run keeps from commands."""

import glob
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import Self

from leopold_driver.files import text_of
from leopold_driver.gate.claude_setup import ClaudeSetup
from leopold_driver.gate.credential_kinds import KINDS, Kind
from leopold_driver.known_secrets import KnownSecrets
from leopold_driver.text import listed

_XDG = {".config": "XDG_CONFIG_HOME", ".local/share": "XDG_DATA_HOME", ".cache": "XDG_CACHE_HOME"}
_CLAUDES_OWN = ("ANTHROPIC_", "CLAUDE_", "OTEL_", "MCP_")
# Without these nothing installs, or git does not start, so they stay even with a password in them.
_NEEDED = re.compile(r"(?i)PROXY$|(INDEX|REGISTRY|MIRROR)(_URL)?$|^UV_INDEX_|^GIT_CONFIG_")
_LOCAL_SERVICE = re.compile(r"@(localhost|127\.0\.0\.1|\[::1\])([:/]|$)")
# With an emulator's made-up key gone, its client would look for a real one.
_MADE_UP = ("", "test", "testing", "dummy", "fake", "minioadmin")
_LOGIN_LINE = re.compile(r'(?im)^(?!\s*[#;]).*(token|password|_auth|"auth"|apikey)"?\s*[=:> ]\s*(?!"?\$)\S')
_MIRROR_LINE = re.compile(
    r"(?im)^(?!\s*[#;]).*(registry(server)?\s*[=:](?!.*registry\.npmjs\.)|proxy\s*[=:>]|_mirror\b"
    r"|<mirror>|<repository>|<localRepository>|<add [^>]*value=\"http(?!s://api\.nuget\.))"
)
_LACK = re.compile(
    r"(?i)KeyError|\b(not|no|missing|unset|set|unbound|undefined|required?|needs?|must|empty|denied|failed)\b"
)


@dataclass(frozen=True)
class Credentials:
    """What is hidden on this machine. The `login_` ones are those that Claude Code itself must still have."""

    variables: tuple[str, ...] = ()
    files: tuple[Path, ...] = ()
    login_variables: tuple[str, ...] = ()
    login_files: tuple[Path, ...] = ()
    # The kind of each variable and file. A variable that is known by its shape alone has none.
    kinds: Mapping[str | Path, str] = field(default_factory=dict, repr=False, compare=False)

    @classmethod
    def find(
        cls,
        setting: Sequence[str],
        environment: Mapping[str, str] = os.environ,
        workspace: Path | None = None,
    ) -> Self:
        """`setting` is the guardrail's value. Only what exists is listed, and paths are resolved.

        Nothing in the `workspace` is hidden, and its settings for Claude Code count.
        """
        if "keep" in setting:
            return cls()
        claude = ClaudeSetup(environment, workspace)
        variables = _variables(setting, claude.variables)
        files = _files(setting, claude, workspace)
        login_kinds = {"claude", *claude.clouds()}
        if sys.platform == "darwin":
            login_kinds.add("keyring")
        if claude.logs_in_by_command():
            login_kinds = {*KINDS, ""}
        return cls(
            tuple(variables),
            tuple(files),
            tuple(name for name in variables if variables[name] in login_kinds),
            tuple(path for path in files if files[path] in login_kinds),
            dict([*variables.items(), *files.items()]),
        )

    def advice(self, command: str, output: str) -> str:
        """What to keep, if this failed command seems to have wanted something hidden. Else nothing."""
        lacks = "\n".join(filter(_LACK.search, output.splitlines()))
        wanted = []
        for kind in dict.fromkeys(filter(None, self.kinds.values())):
            if KINDS[kind].complaint and re.search(KINDS[kind].complaint, output):
                wanted.append(kind)
        wanted += [self.kinds[path] for path in self.files if re.search(rf"{re.escape(str(path))}\b", lacks)]
        named = {*re.findall(r"\w+", lacks), *re.findall(r"\$\{?(\w+)", command)}
        wanted += [name for name in self.variables if name in named and self.kinds[name] not in wanted]
        if not wanted:
            return ""
        names = listed(list(dict.fromkeys(wanted)))
        return (
            f"Your credentials are hidden from commands. If this one needs them, set `credentials: {names}`."
        )


def _variables(setting: Sequence[str], environment: Mapping[str, str]) -> dict[str, str]:
    kept_kinds = {name.lower() for name in setting}
    return {
        name: _kind_of(name)
        for name, value in environment.items()
        if _is_secret(name, value) and _kind_of(name) not in kept_kinds and not _matches(name, setting)
    }


def _kind_of(variable: str) -> str:
    if variable.startswith(_CLAUDES_OWN):
        return "claude"
    return _listed_kind(variable)


@cache
def _listed_kind(variable: str) -> str:
    return next((name for name, kind in KINDS.items() if _matches(variable, _entries(kind.variables))), "")


def _is_secret(name: str, value: str) -> bool:
    if value.lower() in _MADE_UP:
        return False
    if _listed_kind(name):
        return True
    is_path = value.startswith("/") and os.path.exists(value.partition(os.pathsep)[0])
    if is_path or _NEEDED.search(name) or _LOCAL_SERVICE.search(value):
        return False
    return bool(KnownSecrets.gather({name: value}, {}))


def _files(setting: Sequence[str], claude: ClaudeSetup, workspace: Path | None) -> dict[Path, str]:
    home, environment = claude.home, claude.variables
    found = {name: list(_files_of(kind, home, environment)) for name, kind in KINDS.items()}
    for file, values in claude.values_by_file().items():
        if any(_is_secret(name, value) for name, value in values):
            found["claude"] += _existing([file, *claude.copies_of_config()])

    # To keep a variable such as KUBECONFIG is to keep the file that it names.
    kept_variables = [f"${name}" for name in environment if _matches(name, setting)]
    kept_paths = [name.removeprefix("~/") for name in setting if name.startswith(("~/", "/"))]
    kept = list(_paths([*kept_variables, *kept_paths], home, environment))
    kept += [path for name in setting for path in found.pop(name.lower(), ())]
    if workspace:
        kept.append(workspace.resolve())
    # A variable may name any folder at all, and without these nothing runs.
    vital = _existing([home, Path(environment.get("TMPDIR") or "/tmp"), Path(os.devnull)])
    files: dict[Path, str] = {}
    for name, paths in found.items():
        for path in paths:
            if not any(place.is_relative_to(path) for place in vital):
                files |= dict.fromkeys(_all_but(kept, path), name)
    return {path: name for path, name in files.items() if files.keys().isdisjoint(path.parents)}


def _files_of(kind: Kind, home: Path, environment: Mapping[str, str]) -> Iterator[Path]:
    yield from _paths(_entries(kind.files), home, environment)
    for path in _paths(_entries(kind.settings), home, environment):
        text = text_of(path)
        if _LOGIN_LINE.search(text) and not _MIRROR_LINE.search(text):
            yield path


def _paths(patterns: Iterable[str], home: Path, environment: Mapping[str, str]) -> Iterator[Path]:
    for pattern in patterns:
        for root, rest in _roots(pattern, str(home), environment):
            if os.path.isabs(root):
                yield from _existing(map(Path, sorted(glob.glob(str(Path(glob.escape(root), rest))))))


def _roots(pattern: str, home: str, environment: Mapping[str, str]) -> list[tuple[str, str]]:
    """Each place where the pattern may begin, with what is left of it."""
    if pattern.startswith("$"):
        variable, _, rest = pattern[1:].partition("/")
        return [(root, rest) for root in environment.get(variable, "").split(os.pathsep)]
    roots = [(home, pattern)]
    for folder, variable in _XDG.items():
        if pattern.startswith(f"{folder}/"):
            roots.append((environment.get(variable, ""), pattern.removeprefix(f"{folder}/")))
    return roots


def _all_but(kept: Sequence[Path], path: Path) -> Iterator[Path]:
    """The path, or if something in it is to be kept, all else that is in it."""
    if any(path.is_relative_to(place) for place in kept):
        return
    if not any(place.is_relative_to(path) for place in kept):
        yield path
        return
    for child in sorted(path.glob("*")):
        if not child.is_symlink():
            yield from _all_but(kept, child)


def _existing(paths: Iterable[Path]) -> list[Path]:
    return [path.resolve() for path in paths if os.path.exists(path)]


def _entries(text: str) -> list[str]:
    return text.split(", ") if text else []


def _matches(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)
