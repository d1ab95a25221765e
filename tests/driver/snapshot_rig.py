"""Workspaces for the snapshot tests, and a view of them that owes nothing to the code under test."""

import os
import subprocess
from pathlib import Path


def run_git(folder, *args, stdin=b""):
    return subprocess.run(["git", *args], cwd=folder, input=stdin, check=True, capture_output=True).stdout


def repository(folder):
    folder.mkdir(parents=True)
    run_git(folder, "init", "--template=")
    return folder


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)


def commit(folder, files):
    write(folder, files)
    run_git(folder, "add", "--force", *files)
    run_git(folder, "commit", "--message=files")


def state(folder, *, folders=True, times=False):
    """The mode and content of everything below `folder`, short of any .git."""
    found = {}
    for parent, inner, files in os.walk(folder):
        inner[:] = [name for name in inner if name != ".git"]
        for path in (Path(parent, name) for name in inner + files):
            content = os.readlink(path) if path.is_symlink() else None if path.is_dir() else path.read_bytes()
            if folders or content is not None:
                status = path.lstat()
                found[str(path.relative_to(folder))] = status.st_mode, content, times and status.st_mtime_ns
    return found


def held(store, tree, part="files/"):
    names = os.fsdecode(run_git(store, "ls-tree", "-rz", "--name-only", tree)).split("\0")
    return [name.removeprefix(part) for name in names if name.startswith(part)]


def ignored(store, tree):
    return held(store, tree, "ignored/")
