"""The user's repository. Paths are relative to its root, and entries name its blobs."""

import os
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path

from leopold_driver.driver.workspace.head import unfinished_operation
from leopold_driver.driver.workspace.snapshots import combine
from leopold_driver.driver.workspace.snapshots.entries import (
    LINK,
    Entries,
    Entry,
    differing,
    folders_of,
    parents,
)
from leopold_driver.errors import LeopoldError
from leopold_driver.git import GitError, git, split_paths

OWN_INDEX = ("-c", "core.splitIndex=false", "-c", "core.sparseCheckout=false")

_GIT_MODES = {0o644: "100644", 0o755: "100755", LINK: "120000", 0o160000: "160000"}
_MODES = {git_mode: mode for mode, git_mode in _GIT_MODES.items()}


class CannotCommit(LeopoldError):
    """Nothing was committed. The message says why, and what to do."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"Nothing was committed: {cause}")
        self.cause = cause


def join_paths(paths: Iterable[str]) -> bytes:
    """The input of a command that is run with `-z`."""
    return os.fsencode("".join(f"{path}\0" for path in paths))


def index_info(before: Entries, after: Entries) -> bytes:
    """The input of `update-index -z --index-info` that changes one into the other."""
    paths = differing(before, after)
    removed = [f"0 {before[path].blob}\t{path}" for path in paths if path not in after]
    added = [f"{_GIT_MODES[after[path].mode]} {after[path].blob}\t{path}" for path in paths if path in after]
    return join_paths([*removed, *added])


class Repository:
    def __init__(self, workspace: Path) -> None:
        try:
            self.root = Path(
                os.fsdecode(git("rev-parse", "--show-toplevel", cwd=workspace)).removesuffix("\n")
            )
        except GitError as error:
            if error.no_repository:
                raise CannotCommit(f"{workspace} is not in a git repository. Run `git init` there.") from None
            raise
        self.prefix = os.fsdecode(git("rev-parse", "--show-prefix", cwd=workspace)).removesuffix("\n")

    def git(
        self,
        *args: str | Path,
        stdin: bytes = b"",
        env: Mapping[str, str] | None = None,
        ok: Collection[int] = (0,),
    ) -> bytes:
        # Even plumbing runs hooks, which may push or run what the agent wrote.
        return git(*args, cwd=self.root, stdin=stdin, env=env, ok=ok)

    def setting(self, name: str, *, default: bool) -> bool:
        return self.git("config", "--type=bool", f"--default={default}", name).strip() == b"true"

    def git_dir(self) -> Path:
        return Path(os.fsdecode(self.git("rev-parse", "--absolute-git-dir")).removesuffix("\n"))

    def head(self) -> str:
        """Empty before the first commit."""
        return self.git("rev-parse", "--quiet", "--verify", "HEAD", ok=(0, 1)).decode().strip()

    def tree_of(self, commit: str) -> str:
        """Empty if git has no such commit."""
        return self.git("rev-parse", "--quiet", "--verify", f"{commit}^{{tree}}", ok=(0, 1)).decode().strip()

    def has_commit(self, sha: str) -> bool:
        """Whether HEAD is this commit or descends from it."""
        base = self.git("merge-base", sha, "HEAD", ok=(0, 1, 128))
        return base.decode().strip() == sha

    def subject_of(self, commit: str) -> str:
        shown = self.git("log", "-1", "--no-show-signature", "--format=%s", commit, "--", ok=(0, 128))
        return shown.decode(errors="replace").strip()

    def require_at_rest(self) -> None:
        if operation := unfinished_operation(self.root):
            raise CannotCommit(f"{self.root} is in the middle of a {operation}. Finish or abort it first.")

    def require_identity(self) -> None:
        # Git would otherwise make an address up from the host's name.
        strictly = [] if os.environ.get("EMAIL") else ["-c", "user.useConfigOnly=true"]
        try:
            for role in ("AUTHOR", "COMMITTER"):
                self.git(*strictly, "var", f"GIT_{role}_IDENT")
        except GitError as error:
            raise CannotCommit(
                "git does not know who you are. "
                "Run `git config --global user.name NAME` and `git config --global user.email ADDRESS`."
            ) from error

    def entries(self, commit: str) -> Entries:
        listing = split_paths(self.git("ls-tree", "-r", "-z", commit)) if commit else []
        records = (record.partition("\t") for record in listing)
        return {path: Entry(_MODES[details[:6]], details.split()[2]) for details, _, path in records}

    def change_of(self, commit: str) -> tuple[Entries, Entries]:
        """A commit's entries and its parent's. Both are empty if git no longer has it."""
        own, parent = (
            self.git("rev-parse", "--quiet", "--verify", commit + suffix, ok=(0, 1)).decode().strip()
            for suffix in ("^{commit}", "^")
        )
        return self.entries(own), self.entries(parent)

    def changes(self, old: str, new: str) -> list[tuple[str, str]]:
        """Git's letter and the path, for each file that differs. An empty `old` is the empty tree."""
        options = ("-r", "-z", "--name-status", "--no-renames")
        records = split_paths(self.git("diff-tree", *options, old or self._empty_tree(), new))
        return list(zip(records[::2], records[1::2], strict=True))

    def index(self, head: str, committed: Entries) -> Entries:
        """What a `git commit` would commit now."""
        start = head or self._empty_tree()
        options = ("--cached", "--ita-invisible-in-index", "--ignore-submodules=none", "--no-renames", "-z")
        records = split_paths(self.git("diff-index", *options, start, "--"))
        staged: dict[str, Entry | None] = dict(committed)
        for details, path in zip(records[::2], records[1::2], strict=True):
            _, mode, _, blob, _ = details.split()
            staged[path] = Entry(_MODES[mode], blob) if int(mode) else None
        return {path: entry for path, entry in staged.items() if entry}

    def staged(self) -> Entries:
        head = self.head()
        return self.index(head, self.entries(head))

    def behind_links(self, paths: Collection[str]) -> set[str]:
        links = {folder for folder in folders_of(paths) if (self.root / folder).is_symlink()}
        return {path for path in paths if links and not links.isdisjoint(parents(path))}

    def nested_around(self, paths: Collection[str]) -> dict[str, str]:
        """For each path in a submodule or nested repository, the one that it belongs to."""
        nested = {folder for folder in folders_of(paths) if (self.root / folder / ".git").exists()}
        inside = [path for path in paths if nested and not nested.isdisjoint(parents(path))]
        return {
            path: next(folder for folder in parents(path) if folder in nested)
            for path in {*inside} - self.behind_links(inside)
        }

    def ignored(self, paths: Collection[str]) -> set[str]:
        # Git refuses to answer for a path that now lies behind a symlink.
        asked = join_paths(f"./{path}" for path in sorted({*paths} - self.behind_links(paths)))
        answer = self.git("check-ignore", "--no-index", "-z", "--stdin", stdin=asked, ok=(0, 1))
        return {path.removeprefix("./") for path in split_paths(answer)}

    def write_trees(self, head: str, versions: Iterable[Entries]) -> Iterator[str]:
        before = self.entries(head)
        with tempfile.TemporaryDirectory(prefix="leopold-") as scratch:
            env = {"GIT_INDEX_FILE": f"{scratch}/index"}
            self.git(*OWN_INDEX, "read-tree", head or "--empty", env=env)
            for after in versions:
                changes = index_info(before, after)
                self.git(*OWN_INDEX, "update-index", "-z", "--index-info", stdin=changes, env=env)
                yield self.git(*OWN_INDEX, "write-tree", env=env).decode().strip()
                before = after

    def merge_lines(self, base: str, ours: str, theirs: str) -> str | None:
        content = combine.merge_text(*map(self._read, (base, ours, theirs)))
        return None if content is None else self._add(content)

    def _empty_tree(self) -> str:
        return self.git("hash-object", "-t", "tree", "--stdin").decode().strip()

    def _add(self, content: bytes) -> str:
        return self.git("hash-object", "-w", "--stdin", "--no-filters", stdin=content).decode().strip()

    def _read(self, blob: str) -> bytes:
        return self.git("cat-file", "blob", blob)
