"""The test script of package.json, run by the project's package manager."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .candidate import WATCHES, Candidate, is_placeholder, not_installed, text_of, up_to_repository, watches

_LOCK_FILES = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "package-lock.json": "npm",
}
_RUNS_ONCE = ("test:ci", "test:run", "test:once")
_CALLS = re.compile(r"\b(?:npm|pnpm|yarn|bun) +(?:run(?:-script)? +)?([\w:.-]+)")
_STAYS_OPEN = re.compile(
    r"\b(?:cypress open|vitest dev)\b|--ui\b|\b(?:mocha|vitest|ava)\b[^&;|]* -w\b"
    r"|\b(?:ng test|karma start)\b(?![^&;|]*(?:--watch[= ]false|--no-watch|--single-run))"
)
_WATCHES_OUTSIDE_CI = re.compile(
    r"\b(?:react-scripts|craco|react-app-rewired) test\b|\bvitest\b(?! +(?:--)?run\b)"
)


def package_script(root: Path, *, has_setup: bool) -> Iterator[Candidate]:
    package = _read(root / "package.json")
    if not isinstance(package.get("scripts"), dict):
        return
    scripts = {name: text for name, text in package["scripts"].items() if isinstance(text, str)}
    if is_placeholder(scripts.get("test", "")):
        return
    names = [name for name in ("test", *_RUNS_ONCE) if name in scripts]
    name = next((name for name in names if not _never_ends(_expanded(name, scripts))), "test")
    script = _expanded(name, scripts)
    program = _package_manager(root, package)
    command = f"{program} run {name}"
    # `bun test` is Bun's own runner, not the script.
    if name == "test" and program != "bun":
        command = f"{program} test"
    if _WATCHES_OUTSIDE_CI.search(script):
        command = f"CI=true {command}"
    obstacle = not_installed(program)
    if _never_ends(script):
        obstacle = WATCHES
    elif not (obstacle or has_setup) and _lacks_dependencies(root, package, script):
        obstacle = f"its dependencies are not installed, so run `{program} install` first"
    yield Candidate(command, "package.json", obstacle)


def _read(path: Path) -> dict[str, Any]:
    try:
        package = json.loads(text_of(path))
    except (ValueError, RecursionError):
        return {}
    return package if isinstance(package, dict) else {}


def _expanded(name: str, scripts: dict[str, str]) -> str:
    """The script, and those that it calls."""
    names = [name]
    for caller in names:
        called = dict.fromkeys(_CALLS.findall(scripts[caller]))
        names += [other for other in called if other in scripts and other not in names]
    return " ; ".join(scripts[each] for each in names)


def _never_ends(script: str) -> bool:
    return watches(script) or _STAYS_OPEN.search(script) is not None


def _package_manager(root: Path, package: dict[str, Any]) -> str:
    declared = str(package.get("packageManager")).partition("@")[0]
    if declared in _LOCK_FILES.values():
        return declared
    for folder in up_to_repository(root):
        for name, program in _LOCK_FILES.items():
            if os.path.isfile(folder / name):
                return program
    return "npm"


def _lacks_dependencies(root: Path, package: dict[str, Any], script: str) -> bool:
    needs_tools = package.get("devDependencies") and not script.startswith("node ")
    if not (needs_tools or package.get("dependencies")):
        return False
    places = (folder / name for folder in up_to_repository(root) for name in ("node_modules", ".pnp.cjs"))
    return not any(map(os.path.exists, places))
