"""pytest, unittest or Django's runner, in the project's own environment where it has one."""

import os
import re
import shlex
import shutil
import tomllib
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from ...artifacts import BUILD_FOLDERS, DEPENDENCY_FOLDERS
from .candidate import Candidate, first_file, not_installed, text_of, up_to_repository

_PROJECT_FILES = (
    "pytest.ini",
    "pyproject.toml",
    "setup.cfg",
    "tox.ini",
    "setup.py",
    "Pipfile",
    "manage.py",
    "requirements-dev.txt",
    "requirements.txt",
)
_LOCK_FILES = {"uv.lock": "uv", "poetry.lock": "poetry", "pdm.lock": "pdm", "Pipfile.lock": "pipenv"}
_TEST_FOLDERS = ("tests", "test")
_PASSED_OVER = BUILD_FOLDERS | DEPENDENCY_FOLDERS | {"__pycache__", "vendor", "third_party", "examples"}
_TEST_FILE = re.compile(r"(?:test_\w*|\w+_test|tests?)\.py")
_HAS_TEST = re.compile(r"^[ \t]*(?:async )?def test", re.MULTILINE)
_NEEDS_PYTEST = re.compile(r"^(?:(?:async )?def test|(?:import|from) pytest|class Test\w*:)", re.MULTILINE)
# Enough to tell, and few enough that a huge project loads as fast as a small one.
_MOST_FOLDERS = 300
_MOST_TESTS = 20


def python_command(root: Path) -> Iterator[Candidate]:
    tests = dict(islice(_tests(root), _MOST_TESTS))
    if not tests:
        return
    named_in = _file_that_names_pytest(root)
    if not named_in and "django" in text_of(root / "manage.py"):
        yield _with_python(root, "manage.py test", "manage.py")
        return
    source = named_in or str(next(iter(tests)))
    discovery = _unittest_arguments(root, list(tests))
    if discovery and not named_in and not any(map(_NEEDS_PYTEST.search, tests.values())):
        yield _with_python(root, discovery, source)
    elif any(path.stem not in _TEST_FOLDERS for path in tests) or named_in:
        yield _with_pytest(root, source)


def _tests(root: Path) -> Iterator[tuple[Path, str]]:
    """Each file that has a test in it, from `root`, with its text."""
    is_python_project = first_file(root, *_PROJECT_FILES) is not None
    waiting = [root]
    for folder in islice(waiting, _MOST_FOLDERS):
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except OSError:
            continue
        if any(entry.name == "pyvenv.cfg" for entry in entries):
            continue
        for entry in entries:
            if _TEST_FILE.fullmatch(entry.name):
                text = text_of(folder / entry.name)
                if _HAS_TEST.search(text):
                    yield (folder / entry.name).relative_to(root), text
            elif entry.is_dir(follow_symlinks=False) and _may_hold_tests(entry.name):
                waiting.append(folder / entry.name)
        if folder == root and not is_python_project:
            waiting[1:] = [below for below in waiting[1:] if below.name in _TEST_FOLDERS]


def _may_hold_tests(name: str) -> bool:
    return not name.startswith(".") and name.lower() not in _PASSED_OVER


def _file_that_names_pytest(root: Path) -> str | None:
    for name in _PROJECT_FILES:
        if re.search(r"^[^#\n]*\bpytest\b", text_of(root / name), re.MULTILINE):
            return name
    others = ("pytest.ini", "conftest.py", "tests/conftest.py", "test/conftest.py")
    return next((name for name in others if os.path.isfile(root / name)), None)


def _unittest_arguments(root: Path, tests: list[Path]) -> str | None:
    """None if unittest would not find them all: it looks only in packages, and only at test*.py."""
    if not all(path.name.startswith("test") for path in tests):
        return None
    if all(_is_reached(root, Path(), path) for path in tests):
        return "-m unittest"
    start = Path(os.path.commonpath([path.parent for path in tests]))
    if all(_is_reached(root, start, path) for path in tests):
        return f"-m unittest discover -s {shlex.quote(str(start))}"
    return None


def _is_reached(root: Path, start: Path, test: Path) -> bool:
    between = test.relative_to(start).parents[:-1]
    return all(os.path.isfile(root / start / folder / "__init__.py") for folder in between)


def _with_python(root: Path, arguments: str, source: str) -> Candidate:
    if environment := _environment(root):
        return Candidate(f"{environment}/bin/python {arguments}", source)
    if lock := _lock_file(root):
        program = _LOCK_FILES[lock.name]
        return Candidate(f"{program} run python {arguments}", source, not_installed(program))
    return Candidate(f"python3 {arguments}", source, not_installed("python3"))


def _with_pytest(root: Path, source: str) -> Candidate:
    """As a module where it can be, since only then do the project's own modules import with no install."""
    environment = _environment(root)
    in_environment = f"{environment}/bin/python -m pytest"
    if environment and os.path.isfile(root / environment / "bin/pytest"):
        return Candidate(in_environment, source)
    lock = _lock_file(root)
    if lock and '"pytest"' in text_of(lock):
        program = _LOCK_FILES[lock.name]
        extra = _extra_with_pytest(root) if program == "uv" else ""
        return Candidate(f"{program} run {extra}python -m pytest", source, not_installed(program))
    if environment:
        return Candidate(in_environment, source, f"pytest is not installed in {environment}")
    pytest, python = shutil.which("pytest"), shutil.which("python3")
    if pytest and python and Path(pytest).parent == Path(python).parent:
        return Candidate("python3 -m pytest", source)
    if pytest:
        return Candidate('PYTHONPATH=".:$PYTHONPATH" pytest', source)
    return Candidate("pytest", source, not_installed("pytest"))


def _environment(root: Path) -> str | None:
    return next(
        (name for name in (".venv", "venv", "env") if os.path.isfile(root / name / "bin/python")), None
    )


def _lock_file(root: Path) -> Path | None:
    places = (folder / name for folder in up_to_repository(root) for name in _LOCK_FILES)
    return next(filter(os.path.isfile, places), None)


def _extra_with_pytest(root: Path) -> str:
    """uv installs an extra only when it is asked to."""
    try:
        extras = tomllib.loads(text_of(root / "pyproject.toml"))["project"]["optional-dependencies"].items()
    except (ValueError, KeyError, TypeError, AttributeError):
        return ""
    return next((f"--extra {shlex.quote(name)} " for name, needs in extras if "pytest" in str(needs)), "")
