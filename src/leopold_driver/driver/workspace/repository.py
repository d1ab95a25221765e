"""The user's repository. Paths are relative to its root, and entries name its blobs."""

import os
import stat
import tempfile
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from leopold_driver.driver.workspace.head import unfinished_operation
from leopold_driver.driver.workspace.snapshots import combine
from leopold_driver.driver.workspace.snapshots.entries import LINK, Entries, Entry, differing, parents
from leopold_driver.errors import LeopoldError
from leopold_driver.git import GitError, git, split_paths

_GIT_MODES = {0o644: "100644", 0o755: "100755", LINK: "120000", 0o160000: "160000"}
_MODES = {git_mode: mode for mode, git_mode in _GIT_MODES.items()}


class CannotCommit(LeopoldError):
    """Nothing was committed. The message says why, and what to do."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"Nothing was committed: {cause}")


def git_mode(entry: Entry) -> str:
    return _GIT_MODES[entry.mode]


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
        self._keeps_modes = self.setting("core.fileMode", default=True)

    def git(
        self,
        *args: str | Path,
        stdin: bytes = b"",
        env: Mapping[str, str] | None = None,
        ok: Collection[int] = (0,),
    ) -> bytes:
        # Even plumbing runs hooks, which may push or run what the agent wrote.
        return git("-c", f"core.hooksPath={os.devnull}", *args, cwd=self.root, stdin=stdin, env=env, ok=ok)

    def setting(self, name: str, *, default: bool) -> bool:
        return self.git("config", "--type=bool", f"--default={default}", name).strip() == b"true"

    def head(self) -> str:
        """Empty before the first commit."""
        return self.git("rev-parse", "--quiet", "--verify", "HEAD", ok=(0, 1)).decode().strip()

    def has_commit(self, sha: str) -> bool:
        """Whether HEAD is this commit or descends from it."""
        base = self.git("merge-base", sha, "HEAD", ok=(0, 1, 128))
        return base.decode().strip() == sha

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

    def index(self, head: str, committed: Entries) -> Entries:
        """What a `git commit` would commit now."""
        start = head or self.git("hash-object", "-t", "tree", "--stdin").decode().strip()
        options = ("--cached", "--ita-invisible-in-index", "--ignore-submodules=none", "--no-renames", "-z")
        records = split_paths(self.git("diff-index", *options, start, "--"))
        staged: dict[str, Entry | None] = dict(committed)
        for details, path in zip(records[::2], records[1::2], strict=True):
            _, mode, _, blob, _ = details.split()
            staged[path] = Entry(_MODES[mode], blob) if int(mode) else None
        return {path: entry for path, entry in staged.items() if entry}

    def behind_link(self, path: str) -> bool:
        return any((self.root / folder).is_symlink() for folder in parents(path))

    def nested_around(self, path: str) -> str | None:
        """The submodule or nested repository that the path belongs to."""
        inner = next((folder for folder in parents(path) if (self.root / folder / ".git").exists()), None)
        return None if inner is None or self.behind_link(path) else inner

    def ignored(self, paths: Iterable[str]) -> set[str]:
        # Git refuses to answer for a path that now lies behind a symlink.
        askable = (path for path in paths if not self.behind_link(path))
        asked = b"".join(os.fsencode(f"./{path}\0") for path in askable)
        answer = self.git("check-ignore", "--no-index", "-z", "--stdin", stdin=asked, ok=(0, 1))
        return {path.removeprefix("./") for path in split_paths(answer)}

    def clean(self, path: str, mode: int, content: bytes, committed: Entry | None) -> Entry:
        """The entry that `git add` would make of this file."""
        if mode == LINK:
            return Entry(LINK, self._add(content))
        mode = 0o755 if mode & stat.S_IXUSR else 0o644
        if not self._keeps_modes:
            mode = 0o755 if committed and committed.mode == 0o755 else 0o644
        blob = self._add(content, f"--path={path}")
        # Unlike `git add`, hash-object would change the line ends of a file that was committed with CRLF.
        if (
            b"\r\n" in content
            and committed
            and b"\r\n" in self._read(committed.blob)
            and self._read(blob) == content.replace(b"\r\n", b"\n")
        ):
            blob = self._add(content)
        return Entry(mode, blob)

    def merge(self, base: Entries, ours: Entries, theirs: Entries) -> tuple[Entries, list[str]]:
        return combine.merge(base, ours, theirs, self._merge_lines)

    def write_trees(self, head: str, versions: Iterable[Entries]) -> list[str]:
        trees, before = [], self.entries(head)
        with tempfile.TemporaryDirectory(prefix="leopold-") as scratch:
            env = {"GIT_INDEX_FILE": f"{scratch}/index"}
            own_index = ("-c", "core.splitIndex=false", "-c", "core.sparseCheckout=false")
            self.git(*own_index, "read-tree", head or "--empty", env=env)
            for after in versions:
                paths = differing(before, after)
                lines = [f"0 {before[path].blob}\t{path}\0" for path in paths if path not in after]
                lines += [
                    f"{git_mode(new)} {new.blob}\t{path}\0" for path in paths if (new := after.get(path))
                ]
                changes = os.fsencode("".join(lines))
                self.git(*own_index, "update-index", "-z", "--index-info", stdin=changes, env=env)
                trees.append(self.git(*own_index, "write-tree", env=env).decode().strip())
                before = after
        return trees

    def _merge_lines(self, base: str, ours: str, theirs: str) -> str | None:
        content = combine.merge_text(*map(self._read, (base, ours, theirs)))
        return None if content is None else self._add(content)

    def _add(self, content: bytes, conversion: str = "--no-filters") -> str:
        return self.git("hash-object", "-w", "--stdin", conversion, stdin=content).decode().strip()

    def _read(self, blob: str) -> bytes:
        return self.git("cat-file", "blob", blob)
