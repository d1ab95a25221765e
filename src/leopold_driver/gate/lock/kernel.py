"""The kernel layer: bubblewrap shows each process the same machine, with some places read-only."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

# Only the right to mount is dropped: root in a container needs the rest to write to another user's project.
_SANDBOX = ("--unshare-pid", "--proc", "/proc", "--die-with-parent", "--cap-drop", "CAP_SYS_ADMIN")
_PROBE_SECONDS = 10
_COMPANIONS = {"mission.md", "charter.md", "guardrails.md"}


@dataclass(frozen=True)
class Mount:
    source: Path
    target: Path
    writable: bool = False


_MACHINE = Mount(Path("/"), Path("/"), writable=True)


def fewest(wanted: Iterable[Mount]) -> tuple[Mount, ...]:
    """The mounts that make a difference, outermost first. Of two at one place, the later one counts."""
    by_target = {mount.target: mount for mount in wanted}
    made: dict[Path, Mount] = {}
    for target, mount in sorted(by_target.items()):
        around = next((made[above] for above in target.parents if above in made), _MACHINE)
        shown = Mount(around.source / target.relative_to(around.target), target, around.writable)
        # A needless mount is not harmless: files cannot be renamed or linked across one.
        if mount != shown:
            made[target] = mount
    return tuple(made.values())


def wrapper(mounted: Iterable[Mount]) -> tuple[str, ...]:
    binds = (
        word
        for mount in mounted
        for word in ("--bind" if mount.writable else "--ro-bind-try", str(mount.source), str(mount.target))
    )
    return (shutil.which("bwrap") or "bwrap", "--dev-bind", "/", "/", *binds, *_SANDBOX, "--")


def brief_places(folder: Path, files: Sequence[Path], workspace: Path) -> list[Path]:
    """The brief's folder if it has one to itself, since a file's own mount ends when the file is replaced."""
    if folder == workspace:
        return []
    named = [file.resolve() for file in files]
    return [folder, *named] if _is_the_briefs_own(folder, files, workspace) else named


def _is_the_briefs_own(folder: Path, files: Sequence[Path], workspace: Path) -> bool:
    if folder.name == ".leopold":
        return True
    if Path.home().resolve().is_relative_to(folder):
        return False
    present = {entry.name.lower() for entry in folder.iterdir() if not workspace.is_relative_to(entry)}
    named = {file.name.lower() for file in files}
    others = {name for name in present - named if not name.startswith((".", "readme"))}
    # A plan alone in docs/ does not make docs/ the brief's.
    return not others and bool(present & named & _COMPANIONS)


def kernel_obstacle() -> str | None:
    """None if bubblewrap can make a folder read-only here; else why not, and what to do about it."""
    if sys.platform != "linux":
        return "it needs Linux"
    if not shutil.which("bwrap"):
        return "bubblewrap is not installed; install your system's `bubblewrap` package"
    with tempfile.TemporaryDirectory(prefix="leopold-probe-") as name:
        folder = Path(name).resolve()
        attempt = ("/bin/sh", "-c", 'true > "$0/written"; exit 0', str(folder))
        try:
            probe = subprocess.run(
                [*wrapper([Mount(folder, folder)]), *attempt],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_PROBE_SECONDS,
                check=False,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            return f"bubblewrap does not run ({type(error).__name__}); install it again"
        if (folder / "written").exists():
            return "bubblewrap let a write through to a read-only folder; install it again"
    if probe.returncode:
        said = " ".join(probe.stderr.decode(errors="replace").split()) or f"exit {probe.returncode}"
        return (
            f"bubblewrap cannot start ({said}); allow it user namespaces, "
            "with an AppArmor profile on Ubuntu or in the container's security options"
        )
    return None
