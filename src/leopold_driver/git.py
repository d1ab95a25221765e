"""The one way to run git.

Git runs in a session of its own, so a terminal's Ctrl-C reaches only the driver, which decides when to stop.
It finds its repository from `cwd` alone, whatever the caller's shell had exported, and it never refreshes the
index on the side. The user's configuration applies, `GIT_CONFIG_*` too, unless the call is `isolated`.
"""

import os
import subprocess
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from leopold_driver.errors import LeopoldError

# These point git at another repository, or change what a command's arguments and output mean.
REDIRECTING = frozenset(
    {
        "GIT_ALTERNATE_OBJECT_DIRECTORIES",
        "GIT_ATTR_SOURCE",
        "GIT_COMMON_DIR",
        "GIT_CONFIG",
        "GIT_DIFF_OPTS",
        "GIT_DIR",
        "GIT_EXTERNAL_DIFF",
        "GIT_GLOB_PATHSPECS",
        "GIT_GRAFT_FILE",
        "GIT_ICASE_PATHSPECS",
        "GIT_IMPLICIT_WORK_TREE",
        "GIT_INDEX_FILE",
        "GIT_LITERAL_PATHSPECS",
        "GIT_NAMESPACE",
        "GIT_NOGLOB_PATHSPECS",
        "GIT_OBJECT_DIRECTORY",
        "GIT_PREFIX",
        "GIT_QUARANTINE_PATH",
        "GIT_REPLACE_REF_BASE",
        "GIT_SHALLOW_FILE",
        "GIT_WORK_TREE",
    }
)
_UNATTENDED = {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0", "LANGUAGE": "en"}
_NO_CONFIGURATION = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_ATTR_NOSYSTEM": "1"}


class GitError(LeopoldError):
    """Git failed or could not be started. `code` is its exit status, or None if it never ran."""

    def __init__(self, message: str, code: int | None = None, stderr: str = "") -> None:
        super().__init__(message)
        self.code = code
        self.stderr = stderr

    @property
    def no_repository(self) -> bool:
        return "not a git repository" in self.stderr


def git(
    *args: str | Path,
    cwd: Path,
    stdin: bytes = b"",
    env: Mapping[str, str] | None = None,
    ok: Collection[int] = (0,),
    isolated: bool = False,
) -> bytes:
    """Run git and return its output. An exit status outside `ok` raises `GitError`."""
    with _start(args, cwd, env, isolated) as process:
        output, complaint = process.communicate(stdin)
    if process.returncode not in ok:
        raise _failure(args, cwd, process.returncode, complaint)
    return output


@contextmanager
def git_pipes(
    *args: str | Path, cwd: Path, env: Mapping[str, str] | None = None, isolated: bool = False
) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
    """Git's input and output, for more data than should be in memory at once. Read the output to its end."""
    with _start(args, cwd, env, isolated) as process:
        assert process.stdin
        assert process.stdout
        # A broken pipe means that git gave up, and its own words explain that better.
        with suppress(BrokenPipeError), process.stdin:
            yield process.stdin, process.stdout
        process.stdin = None
        _, complaint = process.communicate()
    if process.returncode:
        raise _failure(args, cwd, process.returncode, complaint)


def split_paths(output: bytes) -> list[str]:
    """The records of a command that was run with `-z`."""
    return os.fsdecode(output).split("\0")[:-1]


@contextmanager
def _start(
    args: Sequence[str | Path], cwd: Path, env: Mapping[str, str] | None, isolated: bool
) -> Iterator[subprocess.Popen[bytes]]:
    try:
        process = subprocess.Popen(
            # A file-system monitor would start a daemon and write inside .git.
            ["git", "-c", "core.fsmonitor=false", *args],
            cwd=cwd,
            env={**_environment(isolated), **(env or {})},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
    except OSError as error:
        if isinstance(error, FileNotFoundError) and error.filename == "git":
            raise GitError("git is not on the PATH; install git 2.34 or newer") from error
        raise GitError(f"could not run git in {cwd}: {error.strerror}") from error
    with process:
        try:
            yield process
        except BaseException:
            # Unlike a kill, this lets git remove its lock files.
            process.terminate()
            process.wait()
            raise


def _environment(isolated: bool) -> dict[str, str]:
    if isolated:
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        return inherited | _NO_CONFIGURATION | _UNATTENDED
    return {name: value for name, value in os.environ.items() if name not in REDIRECTING} | _UNATTENDED


def _failure(args: Sequence[str | Path], cwd: Path, code: int, complaint: bytes) -> GitError:
    stderr = complaint.decode(errors="replace").strip()
    words = map(str, args)
    # Settings are left out of the message, since a user's may hold a token.
    command = next((word for word in words if not word.startswith("-") and "=" not in word), "")
    return GitError(f"git {command} failed in {cwd}: {stderr or f'exit status {code}'}", code, stderr)
