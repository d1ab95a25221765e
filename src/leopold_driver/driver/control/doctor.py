"""Whether a run could start here, and what to do about whatever is in its way. No model is called."""

import os
import re
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from leopold_driver.brief import Brief, Guardrails
from leopold_driver.driver.caps import budget_in_words
from leopold_driver.driver.journal.folder import state_root
from leopold_driver.driver.journal.moved import find_state
from leopold_driver.driver.plan.kept_ticks import with_progress
from leopold_driver.driver.plan.resuming import load_to_drive
from leopold_driver.driver.report.status import preview
from leopold_driver.errors import LeopoldError, UsageError
from leopold_driver.gate import Gate
from leopold_driver.gate.denial import Denied
from leopold_driver.gate.lock import Audit, prepare_lock
from leopold_driver.gate.lock.layers import system_layer
from leopold_driver.gate.lock.repositories import repositories_of
from leopold_driver.gate.shell import syntax
from leopold_driver.gate.shell.words import Text
from leopold_driver.git import git
from leopold_driver.session.binary import claude_command, find_binary
from leopold_driver.session.login import Login, Wanted, find_login
from leopold_driver.text import cost_in_words, counted, one_line

_OLDEST_GIT = (2, 34)
_PATIENCE_SECONDS = 20
_LITTLE_ROOM = 500_000_000
_REINSTALL = "Install leopold-driver again."
# After one of these, the next program may be found somewhere else.
_MOVES_THE_SEARCH = ("cd", "pushd", "source", ".", "export", "eval")


class Level(StrEnum):
    FINE = "fine"
    WARNING = "warning"
    PROBLEM = "problem"


@dataclass(frozen=True)
class Finding:
    """A `PROBLEM` would stop a run."""

    subject: str
    level: Level
    detail: str
    remedy: str = ""


def examine(path: Path | None) -> Iterator[Finding]:
    """With no path, the nearest brief is examined if there is one."""
    brief, about_brief = None, []
    here = Path.cwd()
    if path or any((folder / ".leopold").is_dir() for folder in (here, *here.parents)):
        try:
            brief = load_to_drive(path)
            about_brief = list(_brief(brief))
        except (LeopoldError, OSError) as error:
            about_brief = [Finding("Brief", Level.PROBLEM, str(error))]
    yield from examine_claude(brief.workspace if brief else here, brief.guardrails.login if brief else "auto")
    yield (version := _git())
    if version.level is Level.FINE:
        yield from _lock_layers()
    yield _kernel(brief.guardrails.lock if brief else "auto")
    yield examine_folder("State folder", state_root())
    yield from about_brief


def examine_claude(cwd: Path, wanted: Wanted) -> Iterator[Finding]:
    """The binary, and the login as a session in `cwd` would find it."""
    binary = find_binary()
    version = _output(cwd, binary, "--version").strip()
    if not version:
        detail = (
            f"{binary} does not run." if os.path.isabs(binary) else "The SDK has no binary for this platform."
        )
        yield Finding("Claude Code", Level.PROBLEM, detail, f"{_REINSTALL} Or put `claude` on the PATH.")
        return
    yield Finding("Claude Code", Level.FINE, f"{one_line(version)} at {binary}")
    yield examine_login(cwd, wanted)


def examine_login(cwd: Path, wanted: Wanted, environment: Mapping[str, str] = os.environ) -> Finding:
    try:
        login = find_login(wanted, cwd, environment)
    except UsageError as error:
        return Finding("Login", Level.PROBLEM, str(error))
    if login.payer == "unknown":
        remedy = f"Run `{claude_command()} auth login`, or set ANTHROPIC_API_KEY."
        return Finding("Login", Level.PROBLEM, "Claude Code has no login.", remedy)
    untested = "Whether it is valid or has credit is not tested: that would take a model call."
    return Finding("Login", Level.FINE, f"Paid by {login.words}. {untested}")


def examine_folder(subject: str, folder: Path) -> Finding:
    """Whether the folder can be written to, or made. It is not made here."""
    nearest = next(place for place in (folder, *folder.parents) if os.path.lexists(place))
    elsewhere = "or point XDG_STATE_HOME at another folder."
    try:
        with tempfile.TemporaryFile(dir=nearest, buffering=0) as file:
            file.write(b"probe")
    except OSError as error:
        detail = f"{folder} cannot be written to: {error.strerror}."
        return Finding(subject, Level.PROBLEM, detail, f"Make {nearest} a writable folder, {elsewhere}")
    if (free := shutil.disk_usage(nearest).free) < _LITTLE_ROOM:
        detail = f"{folder} has only {free // 1_000_000} MB free."
        return Finding(subject, Level.WARNING, detail, f"Make room, {elsewhere}")
    return Finding(subject, Level.FINE, str(folder))


def _output(cwd: Path, *command: str) -> str:
    try:
        ran = subprocess.run(command, cwd=cwd, input=b"", capture_output=True, timeout=_PATIENCE_SECONDS)
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return ran.stdout.decode(errors="replace")


def _git() -> Finding:
    remedy = "Install git {}.{} or newer.".format(*_OLDEST_GIT)
    try:
        said = one_line(git("version", cwd=Path("/")).decode(errors="replace"))
    except LeopoldError as error:
        return Finding("Git", Level.PROBLEM, str(error))
    if tuple(map(int, re.findall(r"\d+", said)[:2])) < _OLDEST_GIT:
        return Finding("Git", Level.PROBLEM, f"{said} is too old.", remedy)
    return Finding("Git", Level.FINE, said)


def _lock_layers() -> Iterator[Finding]:
    """Each layer is tried on a scratch repository."""

    def tried(layer: str, held: bool, what: str) -> Finding:
        if held:
            return Finding(f"Lock: {layer}", Level.FINE, f"It {what}.")
        return Finding(f"Lock: {layer}", Level.PROBLEM, f"It never {what}.", _REINSTALL)

    with tempfile.TemporaryDirectory(prefix="leopold-doctor-") as name:
        scratch = Path(name).resolve()
        root, folder = scratch / "project", scratch / "lock"
        identity = ("-c", "user.name=Leopold", "-c", "user.email=leopold@example.invalid")
        commit = (*identity, "commit", "--allow-empty", "--no-verify", "-qm", "Probe")
        try:
            git("init", "-q", root, cwd=scratch, isolated=True)
            verdict = Gate(root).check("Bash", {"command": "git commit -m probe"})
            yield tried("gate", not verdict.allowed, "denied a trial `git commit`")
            lock = prepare_lock(root, "hooks", folder, folder)
            audit = Audit(lock.repositories, folder, keep_index=False)
            git(*commit, cwd=root, env=lock.env, ok=range(256), isolated=True)
            committed = git("for-each-ref", cwd=root, isolated=True)
            yield tried("hooks", not committed, "refused a trial commit from a script")
            audit.accept()
            git(*commit, cwd=root, isolated=True)
            yield tried("audit", bool(audit.look()), "noticed a trial commit")
        except (LeopoldError, OSError) as error:
            yield Finding("Lock", Level.PROBLEM, f"It could not be tried: {error}")


def _kernel(mode: str) -> Finding:
    subject, without = (
        "Lock: kernel",
        "A script could write to .git, change your other files and read your credentials.",
    )
    if mode == "hooks":
        return Finding(subject, Level.WARNING, f"`lock: hooks` leaves it out. {without}", "Set `lock: auto`.")
    layer = system_layer()
    obstacle = layer.obstacle()
    if obstacle is None:
        return Finding(subject, Level.FINE, f"{layer.name.capitalize()} kept a trial folder read-only.")
    remedy = f"{obstacle[0].upper()}{obstacle[1:]}."
    if mode == "kernel":
        detail = "Not available, and `lock: kernel` demands it."
        return Finding(subject, Level.PROBLEM, detail, f"{remedy} Or set `lock: auto`.")
    return Finding(subject, Level.WARNING, f"Not available. {without}", remedy)


def _brief(brief: Brief) -> Iterator[Finding]:
    rules, folder = brief.guardrails, find_state(brief.plan_path)
    history = folder.history()
    brief = with_progress(brief, history, new_run=False)
    ahead = preview(brief, history, new_run=False)
    todo = [item for item in brief.plan.items if not item.ticked]
    repositories_of(brief.workspace)  # Raises if git refuses the workspace, as it would at a drive's start.
    yield Finding("Brief", Level.FINE, f"{counted(len(todo), 'open item')}, for {brief.workspace}")
    for notice in brief.notices:
        yield Finding("Brief", Level.WARNING, notice)
    if brief.stop_path.exists():
        yield Finding("Kill switch", Level.PROBLEM, "It is set.", f"rm {shlex.quote(str(brief.stop_path))}")
    if folder.is_claimed():
        remedy = "Wait for it, or end it with `leopold stop`."
        yield Finding("Drive", Level.WARNING, "One is running on this brief.", remedy)
    with suppress(UsageError):  # The login's own finding tells of that.
        yield _budget(rules, find_login(rules.login, brief.workspace), ahead.cost_usd if todo else 0)
    unchecked = [item for item in todo if not (rules.verification or item.checks or item.tool or item.human)]
    if unchecked:
        detail = f"{counted(len(unchecked), 'item')} would be ticked unverified, for want of a check."
        remedy = "Add `@check` lines to the plan, or `## Verification commands` to GUARDRAILS.md."
        yield Finding("Checks", Level.WARNING, detail, remedy)
    commands = [*rules.verification, *rules.final_checks]
    commands += [line for item in todo for line in (*item.checks, item.tool) if line]
    yield from _programs(brief.workspace, list(dict.fromkeys(commands)))


def _budget(rules: Guardrails, login: Login, spent: float) -> Finding:
    budget = rules.budget(is_billed=login.is_billed)
    if budget is None and login.is_billed:
        remedy = "Set `budget_usd` in GUARDRAILS.md, or drive with --budget-usd."
        return Finding(
            "Budget", Level.WARNING, "It is lifted, so only time and attempts cap the bill.", remedy
        )
    if budget is None:
        return Finding("Budget", Level.FINE, "None. The subscription's own limits apply.")
    if spent >= budget:
        cost = cost_in_words(spent, is_estimate=not login.is_billed)
        detail = f"The run has spent {cost}, of a budget of ${budget:.2f}."
        return Finding("Budget", Level.PROBLEM, detail, "Raise `budget_usd`, or drive with --new-run.")
    return Finding("Budget", Level.FINE, budget_in_words(rules, login))


def _programs(workspace: Path, commands: list[str]) -> Iterator[Finding]:
    """A missing one is only a warning, since an item may be what brings it."""
    wanted = {program: command for command in commands for program in programs_of(command)}
    lookup = 'for name; do command -v -- "$name" >/dev/null || printf "%s\\0" "$name"; done'
    if not shutil.which("bash"):
        yield Finding("Checks", Level.PROBLEM, "They run under bash, which is missing.", "Install bash.")
    elif missing := _output(workspace, "bash", "-c", lookup, "bash", *wanted).split("\0")[:-1]:
        for program in missing:
            detail = f"`{program}` is not found, and `{wanted.get(program, program)}` needs it."
            yield Finding("Checks", Level.WARNING, detail, "Install it, or drive from a shell that has it.")
    elif wanted:
        yield Finding("Checks", Level.FINE, f"Found: {one_line(', '.join(wanted), 200)}")


def programs_of(command: str) -> Iterator[str]:
    """The programs that a command line starts, as far as that can be told without running it."""
    try:
        script = syntax.parse(command)
    except Denied:
        return
    for simple in _simple_commands(script):
        for word in simple.words:
            name = "".join(part.text for part in word if isinstance(part, Text))
            if name in _MOVES_THE_SEARCH or name.startswith("PATH="):
                return
            if not re.match(r"\w+=", name):
                if all(isinstance(part, Text) for part in word):
                    yield os.path.expanduser(name)
                break


def _simple_commands(script: syntax.Script | None) -> Iterator[syntax.Command]:
    match script:
        case syntax.Command():
            yield script
        case syntax.Block(parts) | syntax.Pipeline(parts):
            for part in parts:
                yield from _simple_commands(part)
        case syntax.Branch(test, passed):
            yield from _simple_commands(test)
            yield from _simple_commands(passed)
        case syntax.Redirected(body):
            yield from _simple_commands(body)
