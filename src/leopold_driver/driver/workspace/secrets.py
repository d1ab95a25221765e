"""Finding the owner's secrets. All of this blocks."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from leopold_driver.artifacts import CACHE_FOLDERS, DEPENDENCY_FOLDERS
from leopold_driver.git import GitError, git
from leopold_driver.known_secrets import KnownSecrets

_DOTENV = re.compile(r"\.env(rc)?(\..+)?|.+\.env")
_EXAMPLE = re.compile(r"(^|[._-])(example|sample|template|tmpl|tpl|dist)s?([._-]|$)", re.IGNORECASE)
_UNSEARCHED = CACHE_FOLDERS | DEPENDENCY_FOLDERS | {".git"}
_LEVELS_DOWN = 2
_MAX_DOTENV_BYTES = 1_000_000


def secrets_of(root: Path, workspace: Path) -> KnownSecrets:
    """Those of the environment and the checkout's dotenv files, but for values that HEAD holds now.

    Searching HEAD reads every file in it. So that waits until a value first turns up, and blocks then.
    """
    files = {}
    for file in sorted({*_dotenv_files(root, _LEVELS_DOWN), *_dotenv_files(workspace, _LEVELS_DOWN)}):
        with suppress(OSError):
            # A password manager may serve the file through a pipe, and reading that would hang.
            if file.is_file() and file.stat().st_size <= _MAX_DOTENV_BYTES:
                files[os.path.relpath(file, root)] = file.read_bytes()
    known = KnownSecrets.gather(os.environ, files)
    if not known:
        return known
    try:
        head = git("rev-parse", "--verify", "HEAD", cwd=root).decode().strip()
    except GitError:
        return known
    return replace(known, public=cache(partial(_committed, root, head, known)))


def _dotenv_files(folder: Path, levels_down: int) -> Iterator[Path]:
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                if levels_down and entry.name.casefold() not in _UNSEARCHED:
                    yield from _dotenv_files(folder / entry.name, levels_down - 1)
            elif _DOTENV.fullmatch(entry.name) and not _EXAMPLE.search(entry.name):
                yield folder / entry.name


def _committed(root: Path, commit: str, known: KnownSecrets) -> set[str]:
    """If git cannot say, every value stays a secret."""
    patterns = {secret.value: secret.value.encode(errors="surrogateescape") for secret in known.secrets}
    options = ("--fixed-strings", "--text", "--only-matching", "-h", "--no-color", "--no-recurse-submodules")
    try:
        matches = git(
            # Any user can read a command line, so the values go on stdin.
            *("grep", *options, "-f", "-", commit, "--", ":/"),
            cwd=root,
            stdin=b"\n".join(patterns.values()),
            env={"GIT_NO_LAZY_FETCH": "1", "LC_ALL": "C"},
            ok=(0, 1),
        )
    except GitError:
        return set()
    return {value for value, pattern in patterns.items() if pattern in matches}
