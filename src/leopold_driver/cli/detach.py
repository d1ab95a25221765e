"""`leopold drive --detach`: a drive that outlives the terminal or the conversation that started it."""

import os
import shlex
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from leopold_driver.cli.terminal import say
from leopold_driver.driver.journal.file import read_journal
from leopold_driver.driver.journal.folder import Busy, StateFolder
from leopold_driver.driver.journal.records import AttemptStarted, ItemLanded, Record, Spent
from leopold_driver.errors import UsageError

# Claude Code gives a command two minutes.
_PATIENCE_SECONDS = 60.0
# A login that does not work shows only once the first item has begun.
_LOGIN_SECONDS = 20.0
_LOOK_AGAIN_SECONDS = 0.3
# These tie a process to the conversation that it was started from, which will soon be gone.
_OF_THE_CONVERSATION = (
    "AI_AGENT",
    "CLAUDECODE",
    "CLAUDE_EFFORT",
    "CLAUDE_PID",
    "CLAUDE_CODE_CHILD_NOTES_DIR",
    "CLAUDE_CODE_CHILD_SESSION",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_EXECPATH",
    "CLAUDE_CODE_MESSAGING_SOCKET",
    "CLAUDE_CODE_MESSAGING_TOKEN",
    "CLAUDE_CODE_SESSION_ATTENDED",
    "CLAUDE_CODE_SESSION_ID",
    "CLAUDE_CODE_SSE_PORT",
    "CLAUDE_CODE_STARTER_READS_FOLDER_SETTINGS",
)


def leopold_program() -> Path:
    """This installation's command, which need not be on the PATH."""
    beside_python = Path(sys.executable).with_name("leopold")
    if beside_python.exists():
        return beside_python
    return Path(sys.argv[0]).absolute()


def drive_detached(folder: StateFolder, path: Path | None, *, as_json: bool) -> int:
    """Run this command again in the background, and wait until it is at work or over. Gives the exit code."""
    if as_json:
        raise UsageError("--detach has no result to print as --json. Use `leopold status --json` later.")
    if os.environ.get("SANDBOX_RUNTIME"):
        raise UsageError("A drive cannot outlive Claude Code's sandbox. Run this command in a terminal.")
    if folder.is_claimed():
        raise Busy("A drive is running on this brief already. See `leopold status`, or `leopold stop` it.")
    log = folder.path / "drive.log"
    old_records = len(list(read_journal(folder.journal)))
    process = _start(folder, log)
    is_at_work = _wait_for_work(process, folder, old_records)
    code = process.poll()
    say(log.read_text(errors="replace").rstrip(), stderr=bool(code))
    if code is not None:
        say("\nThe drive is over, and nothing is left running.", stderr=bool(code))
        return code if code >= 0 else 1
    if is_at_work:
        say(f"\nThe drive is running in the background, as process {process.pid}.", "green")
    else:
        say(f"\nThe drive is still preparing, as process {process.pid}, and may yet be refused.", "yellow")
    brief = shlex.quote(str((path or folder.plan_path.parent).absolute()))
    say(f"  Follow it:        leopold watch {brief}")
    say(f"  Its output:       {shlex.quote(str(log))}")
    say(f"  Where it stands:  leopold status {brief}")
    say(f"  Stop it:          leopold stop {brief}")
    return 0


def _start(folder: StateFolder, log: Path) -> subprocess.Popen[bytes]:
    for private in (folder.root, folder.path):
        private.mkdir(mode=0o700, parents=True, exist_ok=True)
    arguments = [word for word in sys.argv[1:] if word != "--detach"]
    environment = {name: value for name, value in os.environ.items() if name not in _OF_THE_CONVERSATION}
    # The log is a file, whatever the terminal that we are leaving has asked for.
    environment.pop("FORCE_COLOR", None)
    with log.open("wb") as output:
        return subprocess.Popen(
            [leopold_program(), *arguments],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            env=environment,
            start_new_session=True,
        )


def _wait_for_work(process: subprocess.Popen[bytes], folder: StateFolder, old_records: int) -> bool:
    """Whether an item is under way. Until then a drive can be refused for its branch, copy or checks."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    has_begun = False
    try:
        while process.poll() is None and time.monotonic() < deadline:
            records = list(read_journal(folder.journal))[old_records:]
            if any(map(_shows_work, records)):
                return True
            if not has_begun and any(isinstance(record, AttemptStarted) for record in records):
                has_begun = True
                deadline = time.monotonic() + _LOGIN_SECONDS
            with suppress(subprocess.TimeoutExpired):
                process.wait(_LOOK_AGAIN_SECONDS)
    except KeyboardInterrupt:
        process.terminate()
        process.wait()
    return has_begun


def _shows_work(record: Record) -> bool:
    return isinstance(record, ItemLanded) or (isinstance(record, Spent) and record.usd > 0)
