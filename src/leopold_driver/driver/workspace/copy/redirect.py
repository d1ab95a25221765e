"""With no mount over the checkout, whatever names the checkout must be made to name the copy."""

import os
import re
import tomllib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from leopold_driver.driver.workspace.copy.mentions import moved, replace_mentions
from leopold_driver.driver.workspace.copy.python_environments import import_roots, pointers, site_folders
from leopold_driver.driver.workspace.copy.repoint import repointed
from leopold_driver.driver.workspace.copy.shell_paths import replace_in_shell
from leopold_driver.files import replace_file
from leopold_driver.git import GitError, git

_PROGRAM_FOLDER = re.compile(r"(?<![\w.])~?/[\w./@+-]*/bin(?=/)")
# Logins and transcripts are the owner's, wherever they are kept.
_NEVER_REDIRECTED = ("HOME", "CLAUDE_CONFIG_DIR")


def redirect_command(command: str, checkout_root: Path, copy_root: Path) -> str:
    return replace_in_shell(command, checkout_root, copy_root)


def environment_for(
    environ: Mapping[str, str], checkout_root: Path, seen_at: Path, commands: Iterable[str]
) -> dict[str, str]:
    """The variables for a copy that its processes see at `seen_at`, and that runs these commands."""
    variables = {}
    if seen_at != checkout_root:
        variables = redirect_environment(environ, checkout_root, seen_at)
    # A command may name an environment that is neither active nor on the PATH.
    named = [
        os.path.expanduser(folder) for command in commands for folder in _PROGRAM_FOLDER.findall(command)
    ]
    path = os.pathsep.join([environ.get("PATH", ""), *dict.fromkeys(named)])
    return variables | editable_environment({**environ, **variables, "PATH": path}, checkout_root, seen_at)


def redirect_environment(environ: Mapping[str, str], checkout_root: Path, copy_root: Path) -> dict[str, str]:
    """The variables to set, so that a process in the copy runs the copy's code."""
    redirected = {name: _redirected(name, value, checkout_root, copy_root) for name, value in environ.items()}
    redirected |= editable_environment(redirected, checkout_root, copy_root)
    if _shares_cargo_target(redirected, copy_root):
        redirected["CARGO_TARGET_DIR"] = str(copy_root / "target")
    return {name: value for name, value in redirected.items() if value != environ.get(name)}


def editable_environment(environ: Mapping[str, str], checkout_root: Path, seen_at: Path) -> dict[str, str]:
    """The PYTHONPATH, if one is needed, that makes editable installs of the project import from `seen_at`.

    A linked worktree's environment often has the main worktree installed, which no mount cures.
    """
    main_worktree = _main_worktree(checkout_root)
    if seen_at == checkout_root and not main_worktree:
        return {}
    roots = []
    sites = site_folders(environ, checkout_root)
    if main_worktree:
        sites += site_folders({}, main_worktree)
    for site in sites:
        # The project's own environments are repointed, and a mount does as much for any.
        if seen_at != checkout_root and {checkout_root, seen_at}.isdisjoint(site.parents):
            roots += _moved_roots(site, checkout_root, seen_at)
        if main_worktree:
            roots += _moved_roots(site, main_worktree, seen_at, unless_in=checkout_root)
    if not roots:
        return {}
    entries = [*environ.get("PYTHONPATH", "").split(os.pathsep), *roots]
    return {"PYTHONPATH": os.pathsep.join(dict.fromkeys(filter(None, entries)))}


def repair_environments(environ: Mapping[str, str], checkout_root: Path, copy_root: Path) -> None:
    """Point at the checkout again each editable install that was made from the copy, outside the copy."""
    for site in site_folders(environ, checkout_root):
        if site.is_relative_to(copy_root):
            continue
        strayed = [file for file in pointers(site) if _repaired(file, checkout_root, copy_root)]
        if not strayed:
            continue
        # The pointers come last: after a kill, they are how the next repair finds its work.
        for file in [*site.glob("*.dist-info/direct_url.json"), *strayed]:
            if content := _repaired(file, checkout_root, copy_root):
                for compiled in site.glob(f"__pycache__/{file.stem}.*.pyc"):
                    compiled.unlink(missing_ok=True)
                replace_file(file, content)


def as_in_checkout(text: str, checkout_root: Path, copy_root: Path) -> str:
    """The text with the checkout's paths for the copy's, to be shown to the owner."""
    text = replace_mentions(text, copy_root, checkout_root)
    return replace_mentions(text, _as_in_url(copy_root), _as_in_url(checkout_root))


def _moved_roots(site: Path, old: Path, new: Path, unless_in: Path | None = None) -> list[str]:
    places = []
    for root in import_roots(site):
        # A linked worktree may lie inside the main one.
        if unless_in and moved(root, unless_in, new):
            continue
        if place := moved(root, old, new):
            places.append(str(place))
    return places


def _as_in_url(path: Path) -> Path:
    return Path(path.as_uri().removeprefix("file://"))


def _redirected(name: str, value: str, checkout_root: Path, copy_root: Path) -> str:
    if name in _NEVER_REDIRECTED:
        return value
    if name.endswith(("FLAGS", "OPTS")):
        return replace_in_shell(value, checkout_root, copy_root)
    entries = replace_mentions(value, checkout_root, copy_root).split(os.pathsep)
    return os.pathsep.join(_through_symlinks(entry, checkout_root, copy_root) for entry in entries)


def _through_symlinks(entry: str, checkout_root: Path, copy_root: Path) -> str:
    if Path(entry).is_relative_to(copy_root):
        return entry
    return str(moved(entry, checkout_root, copy_root) or entry)


def _repaired(file: Path, checkout_root: Path, copy_root: Path) -> bytes | None:
    """What the file must hold, if that is not what it holds."""
    try:
        content = file.read_bytes()
    except OSError:
        return None
    repaired = repointed(file.name, content, copy_root, checkout_root)
    if repaired == content:
        return None
    return repaired


def _main_worktree(checkout_root: Path) -> Path | None:
    if not (checkout_root / ".git").is_file():
        return None
    try:
        answer = git("rev-parse", "--path-format=absolute", "--git-common-dir", cwd=checkout_root)
    except GitError:
        return None
    common = Path(os.fsdecode(answer).removesuffix("\n"))
    if common.name != ".git":
        return None
    return common.parent


def _shares_cargo_target(environ: Mapping[str, str], copy_root: Path) -> bool:
    """In a shared folder, cargo takes what it built from the checkout for a build of the copy."""
    chosen = environ.get("CARGO_TARGET_DIR") or environ.get("CARGO_BUILD_TARGET_DIR")
    if chosen:
        return not Path(os.path.normpath(copy_root / chosen)).is_relative_to(copy_root)
    cargo_home = Path(environ.get("CARGO_HOME") or f"{environ.get('HOME', '')}/.cargo")
    with suppress(OSError, ValueError):
        return "target-dir" in tomllib.loads((cargo_home / "config.toml").read_text()).get("build", {})
    return False
