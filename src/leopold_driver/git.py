"""The one way to run git.

Git runs in a session of its own, so a terminal's Ctrl-C reaches only the driver, which decides when to stop.
It finds its repository from `cwd` alone, whatever the caller's shell had exported, and it never refreshes the
index on the side. The user's configuration applies, `GIT_CONFIG_*` too, unless the call is `isolated`.
It runs no hook of the user's: even plumbing has some, and they may push, or run what an agent wrote.
"""

import os
import re
import subprocess
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache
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
# These change no ref and no index, so they have no hook to turn off, and see the true `core.hooksPath`.
_HOOKLESS = frozenset(
    {
        *("cat-file", "check-attr", "check-ignore", "commit-tree", "config", "diff-index", "diff-tree"),
        *("for-each-ref", "hash-object", "log", "ls-files", "ls-tree", "merge-base", "merge-file", "mktree"),
        *("rev-list", "rev-parse", "var", "version", ""),
    }
)
_OPTIONS_WITH_A_VALUE = ("-c", "-C", "--git-dir", "--work-tree")
_FALSE = "LEOPOLD_FALSE"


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


@cache
def has_config_hooks() -> bool:
    numbers = re.findall(rb"\d+", git("version", cwd=Path("/")))
    return tuple(map(int, numbers[:2])) >= (2, 54)


def config_hook_switches(*options: str | Path, cwd: Path, env: Mapping[str, str] | None = None) -> list[str]:
    """For each hook that is defined in config, the setting that turns it off when false.

    Such hooks ignore `core.hooksPath`. Git 2.54 can turn them off only by name, and the switch for a whole
    event that came later would silence the lock's hooks too.
    """
    if not has_config_hooks():
        return []
    listing = ("config", "-z", "--name-only", "--get-regexp", r"^hook\..*\.event$")
    keys = split_paths(git(*options, *listing, cwd=cwd, env=env, ok=(0, 1, 128)))
    return [key.removesuffix("event") + "enabled" for key in dict.fromkeys(keys)]


def _without_hooks(
    args: Sequence[str | Path], cwd: Path, env: Mapping[str, str] | None, isolated: bool
) -> list[str | Path]:
    options, command = _split_at_command(args)
    # An isolated call that writes is for a repository of Leopold's own, whose only hooks are the lock's.
    if isolated or command in _HOOKLESS:
        return [*args]
    settings = ["-c", f"core.hooksPath={os.devnull}"]
    # Unlike `-c`, this takes a name with an equals sign in it.
    settings += [f"--config-env={key}={_FALSE}" for key in config_hook_switches(*options, cwd=cwd, env=env)]
    return [*options, *settings, *args[len(options) :]]


def _split_at_command(args: Sequence[str | Path]) -> tuple[Sequence[str | Path], str]:
    """Git's own options, and the command that follows them."""
    is_value = False
    for position, word in enumerate(map(str, args)):
        if not is_value and not word.startswith("-"):
            return args[:position], word
        is_value = word in _OPTIONS_WITH_A_VALUE
    return args, ""


@contextmanager
def _start(
    args: Sequence[str | Path], cwd: Path, env: Mapping[str, str] | None, isolated: bool
) -> Iterator[subprocess.Popen[bytes]]:
    try:
        process = subprocess.Popen(
            # A file-system monitor would start a daemon and write inside .git.
            ["git", "-c", "core.fsmonitor=false", *_without_hooks(args, cwd, env, isolated)],
            cwd=cwd,
            env={**_environment(isolated), **(env or {}), _FALSE: "false"},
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
    # Settings are left out of the message, since a user's may hold a token.
    _, command = _split_at_command(args)
    return GitError(f"git {command} failed in {cwd}: {stderr or f'exit status {code}'}", code, stderr)
