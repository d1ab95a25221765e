"""A project and its run state as one archive that holds no path of the machine that made it.

Nothing here comes from the package: the state must lie where the release put it, wherever that is today.
"""

import gzip
import hashlib
import io
import os
import sys
import tarfile
from pathlib import Path

RUNS = Path(__file__).with_name("runs")


def state_folder(root):
    return _state_root() / "briefs" / _digest(root / ".leopold/PLAN.md")


def pack(root, name):
    places = _places(root)
    with gzip.GzipFile(RUNS / f"{name}.tar.gz", "wb", mtime=0) as file, tarfile.open(None, "w", file) as tar:
        for top, folder in _folders(root).items():
            for path in sorted([folder, *folder.rglob("*")]):
                member = tarfile.TarInfo(_hide(bytes(top / path.relative_to(folder)), places).decode())
                member.mode = path.stat().st_mode & 0o777
                if path.is_dir():
                    member.type = tarfile.DIRTYPE
                    tar.addfile(member)
                    continue
                content = _hide(path.read_bytes(), places)
                assert root.parent.name.encode() not in content, f"{path} spells its place in some other way"
                member.size = len(content)
                tar.addfile(member, io.BytesIO(content))


def unpack(name, root):
    places, folders = _places(root), _folders(root)
    with tarfile.open(RUNS / f"{name}.tar.gz") as tar:
        for member in tar:
            top, *rest = _fill(member.name.encode(), places).decode().split("/")
            path = folders[top].joinpath(*rest)
            if member.isdir():
                path.mkdir(parents=True)
            else:
                path.write_bytes(_fill(tar.extractfile(member).read(), places))
            path.chmod(member.mode)
    # The release left this file newer than every edit of the run.
    witness = state_folder(root) / "witness"
    if witness.exists():
        witness.touch()


def _state_root():
    return Path(os.environ["XDG_STATE_HOME"]).resolve() / "leopold"


def _digest(path):
    return hashlib.sha256(os.fsencode(path.resolve())).hexdigest()[:16]


def _folders(root):
    return {"project": root, "state": state_folder(root)}


def _places(root):
    """Each placeholder with what it stands for. One that holds another comes before it."""
    return {
        b"@STATE@": bytes(state_folder(root)),
        b"@STATE_ROOT@": bytes(_state_root()),
        b"@ROOT@": bytes(root.resolve()),
        b"@ROOT_DIGEST@": _digest(root).encode(),
        b"@HOME@": bytes(Path.home()),
        b"@VENV@": bytes(Path(sys.prefix).resolve()),
    }


def _hide(content, places):
    for placeholder, real in places.items():
        content = content.replace(real, placeholder)
    return content


def _fill(content, places):
    for placeholder, real in places.items():
        content = content.replace(placeholder, real)
    return content
