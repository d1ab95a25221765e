"""The Python environments that a check may use, and their editable installs, found by reading files."""

import ast
import os
import re
from collections.abc import Iterator, Mapping
from glob import escape, glob
from pathlib import Path

_PREFIX_VARIABLES = ("VIRTUAL_ENV", "CONDA_PREFIX", "UV_PROJECT_ENVIRONMENT", "PYTHONUSERBASE")
_SITES = ("lib/py*/*-packages", "lib64/py*/*-packages", "local/lib/py*/*-packages")
# Beside the `shims` of pyenv, and of asdf or mise.
_VERSIONS = ("versions/*", "installs/python/*")
_MAPPING = re.compile(r"^MAPPING\b[^=\n]*= *(\{.*\})$", re.MULTILINE)


def _prefixes(environ: Mapping[str, str], checkout_root: Path) -> list[Path]:
    """The folders that may hold an environment, the active one first."""
    found = [environ.get(name, "") for name in _PREFIX_VARIABLES]
    found += [str(checkout_root / name) for name in (".venv", "venv")]
    for folder in filter(os.path.isabs, environ.get("PATH", "").split(os.pathsep)):
        found += _behind(Path(folder))
    if home := environ.get("HOME"):
        found += [f"{home}/.local", *_matches(home, "Library/Python/*")]
    return list(dict.fromkeys(Path(os.path.realpath(place)) for place in found if os.path.isabs(place)))


def site_folders(environ: Mapping[str, str], checkout_root: Path) -> list[Path]:
    found = (site for prefix in _prefixes(environ, checkout_root) for site in _matches(str(prefix), *_SITES))
    return list(dict.fromkeys(Path(site).resolve() for site in found))


def pointers(site: Path) -> list[Path]:
    """The files by which an editable install leads to its sources."""
    if not os.access(site, os.R_OK) or not site.is_dir():
        return []
    names = sorted(os.listdir(site))
    return [site / name for name in names if re.search(r"\.pth$|\.egg-link$|editable.*\.py$", name)]


def import_roots(site: Path) -> list[str]:
    """The folders that, on PYTHONPATH, would give the same modules as the site's editable installs."""
    roots = (root for pointer in pointers(site) for root in _roots_in(pointer))
    return [root for root in roots if not Path(root).is_relative_to(site)]


def _roots_in(pointer: Path) -> Iterator[str]:
    try:
        text = os.fsdecode(pointer.read_bytes())
    except OSError:
        return
    if pointer.suffix == ".py":
        yield from _finder_roots(text)
        return
    for line in text.splitlines():
        if line.strip() not in ("", ".") and not line.startswith(("#", "import ", "import\t")):
            yield os.path.normpath(pointer.parent / line.rstrip())


def _finder_roots(finder: str) -> Iterator[str]:
    mapping = _MAPPING.search(finder)
    if mapping is None:
        return
    try:
        places = ast.literal_eval(mapping[1])
    except (SyntaxError, ValueError):
        return
    for module, place in places.items():
        ending = "/" + module.replace(".", "/")
        if place.endswith(ending):
            yield place.removesuffix(ending)


def _behind(folder: Path) -> list[str]:
    """The environments that a folder on the PATH starts."""
    if folder.name == "shims":
        return _matches(str(folder.parent), *_VERSIONS)
    pythons = (folder / name for name in ("python", "python3"))
    linked = [Path(os.path.realpath(python)) for python in pythons if os.path.islink(python)]
    return [str(folder.parent), *(str(python.parent.parent) for python in linked)]


def _matches(folder: str, *patterns: str) -> list[str]:
    return [match for pattern in patterns for match in sorted(glob(f"{escape(folder)}/{pattern}"))]
