"""A commit's files as a snapshot, together with the ignored files that a checkout of it needs."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from leopold_driver.driver.workspace.new_commit import scratch_tree
from leopold_driver.driver.workspace.repository import join_paths
from leopold_driver.driver.workspace.snapshots import Entry, Snapshots
from leopold_driver.driver.workspace.snapshots.entries import LINK, Tree, folders_of, read_entry, within
from leopold_driver.driver.workspace.snapshots.writer import Writer, writing
from leopold_driver.git import git, split_paths

_MODES = {"100644": 0o644, "100755": 0o755, "120000": LINK}
_SUBMODULE = "160000"
# Left out of git more often than ignored, and the agent would not be the owner's without them.
PERSONAL = re.compile(r"(^|/)(\.claude/|CLAUDE(\.local)?\.md$|\.mcp\.json$|\.env(\.[\w.]+)?$)")


@dataclass
class Committed:
    """What one repository's commit holds, by paths from that repository's root."""

    root: Path
    commit: str
    files: dict[str, Entry] = field(default_factory=dict)
    submodules: dict[str, str] = field(default_factory=dict)


def repositories_at(root: Path, commit: str) -> Iterator[Committed]:
    """The commit, and those that it names in each submodule that the owner has."""
    found = Committed(root, commit)
    sparse = {line[2:] for line in split_paths(git("ls-files", "-t", "-z", cwd=root)) if line[0] == "S"}
    for record in split_paths(git("ls-tree", "-r", "-z", commit, cwd=root)):
        details, _, path = record.partition("\t")
        mode, _, blob = details.split()
        if mode == _SUBMODULE:
            found.submodules[path] = blob
        elif path not in sparse or (root / path).exists():
            found.files[path] = Entry(_MODES.get(mode, 0o644), blob)
    yield found
    for path, inner in found.submodules.items():
        if (root / path / ".git").exists():
            yield from repositories_at(root / path, inner)


def snapshot_of(repositories: list[Committed], snapshots: Snapshots, like: str) -> str:
    """The ignored files are those of the snapshot `like`, which also saves checking out what it has."""
    store = snapshots.store
    known, around = store.entries(like), store.surroundings(like)
    left_out = {*around.left_out, *snapshots.excluded}
    entries: dict[str, Entry] = {}
    with writing(store) as writer:
        for repository in repositories:
            wanted = _in_folder(repository, snapshots.folder)
            wanted = {path: name for path, name in wanted.items() if not within(name, left_out)}
            missing = {}
            for path, name in wanted.items():
                entry = repository.files[path]
                if name in known and known[name].blob == entry.blob:
                    entries[name] = entry
                else:
                    missing[path] = name
            entries |= _checked_out(repository, missing, snapshots, writer)
        own = {name for repository in repositories for name in _submodules(repository, snapshots.folder)}
        extras = _extras(known, around.repositories - own, entries)
        tree = writer.add_tree(Tree.of(extras | entries), like)
    store.keep_surroundings(tree, around, replace=True)
    return tree


def _in_folder(repository: Committed, folder: Path) -> dict[str, str]:
    """For each of its files that lies in `folder`, the path from there."""
    root, top = f"{repository.root}/", f"{folder}/"
    return {path: (root + path)[len(top) :] for path in repository.files if (root + path).startswith(top)}


def _submodules(repository: Committed, folder: Path) -> list[str]:
    places = [repository.root / path for path in repository.submodules]
    return [place.relative_to(folder).as_posix() for place in places if place.is_relative_to(folder)]


def _checked_out(
    repository: Committed, names: Mapping[str, str], snapshots: Snapshots, writer: Writer
) -> dict[str, Entry]:
    """Git applies the line ends and filters, LFS among them."""
    if not names:
        return {}
    entries = {}
    with scratch_tree(repository.root, repository.commit, snapshots.store) as scratch:
        scratch.git("checkout-index", "-z", "--stdin", stdin=join_paths(names))
        for path, name in names.items():
            file = scratch.folder / path
            entry, content = read_entry(str(file), file.lstat())
            writer.add_blob(content)
            entries[name] = Entry(repository.files[path].mode, entry.blob)
    return entries


def _extras(
    known: Tree, other_repositories: frozenset[str], committed: Mapping[str, Entry]
) -> dict[str, Entry]:
    """What no commit holds or will hold. It gives way to the commit's own files."""
    folders = folders_of(committed)
    extras = {}
    for path, entry in known.items():
        if path in committed:
            continue
        is_extra = entry.ignored or PERSONAL.search(path) or within(path, other_repositories)
        if is_extra and path not in folders and not within(path, committed):
            extras[path] = entry._replace(ignored=True)
    return extras
