"""A scratch project with a brief, and the moves of a scripted worker, judge and reviewer."""

import json
import shlex
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from textwrap import dedent

import anyio
from command_rig import run_here
from fork_rig import Forked, run_forked

from leopold_driver import Brief, drive
from leopold_driver.driver.journal.folder import state_root
from leopold_driver.testing import Call

CLAUSE = "Prefer the standard library to a new dependency."
CHARTER = "# Charter\n\n- **Prefer** the standard library\n  to a new dependency.\n- Keep output stable.\n"
SHORT_COMMANDS = (
    "accept",
    "answer",
    "commit",
    "diff",
    "overrule",
    "pr",
    "report",
    "revise",
    "status",
    "stop",
    "undo",
)
LEOPOLD = str(Path(sys.executable).with_name("leopold"))


class Project:
    _is_driving = False

    def __init__(self, root, plan, guardrails="", files=None, *, verify=(), git=True):
        self.root = root
        self.brief = root / ".leopold"
        self.events = []
        commands = "".join(f"- `{command}`\n" for command in verify) or "- none\n"
        self.write(".leopold/PLAN.md", dedent(plan))
        self.write(".leopold/MISSION.md", "# Mission\n\nShip the little tool.\n")
        self.write(".leopold/CHARTER.md", CHARTER)
        self.write(".leopold/GUARDRAILS.md", f"{dedent(guardrails)}\n\n## Verification commands\n{commands}")
        for name, text in {"README.md": "A project.\n", **(files or {})}.items():
            self.write(name, text)
        if git:
            self.git("init", "-q")
            self.git("add", "-A")
            self.git("commit", "-qm", "First")

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    def read(self, name):
        return (self.root / name).read_text()

    def has(self, name):
        return (self.root / name).exists()

    def outside(self, name):
        """A quoted path beside the project, which is the same file to the test and to a command in a copy."""
        return shlex.quote(str(self.root.parent / name))

    def git(self, *arguments):
        return subprocess.run(
            ["git", *arguments], cwd=self.root, check=True, capture_output=True, text=True
        ).stdout

    @property
    def plan(self):
        return self.read(".leopold/PLAN.md")

    @property
    def decisions(self):
        return self.read(".leopold/DECISIONS.md") if self.has(".leopold/DECISIONS.md") else ""

    def drive(self, *, new_run=False, on_event=None, **overrides):
        def listen(event):
            self.events.append(event)
            if on_event:
                on_event(event)

        brief = Brief.load(self.brief, **overrides)
        self._is_driving = True
        try:
            return anyio.run(lambda: drive(brief, on_event=listen, new_run=new_run))
        finally:
            self._is_driving = False

    def each_from_here(self, cases):
        """Yields each case with the project and its run put back as they are now, so one drive serves all."""
        with tempfile.TemporaryDirectory() as folder:
            saved = {self.root: Path(folder, "project"), state_root(): Path(folder, "state")}
            for live, copy in saved.items():
                shutil.copytree(live, copy, symlinks=True)
            for number, case in enumerate(cases):
                if number:
                    self.events.clear()
                    for live, copy in saved.items():
                        shutil.rmtree(live)
                        shutil.copytree(copy, live, symlinks=True)
                yield case

    def heard(self, kind):
        return [event for event in self.events if event.kind == kind]

    def leopold(self, command, *arguments, stdin=""):
        """A command that calls no model runs in this process, unless a drive is using that."""
        is_free = not self._is_driving and threading.current_thread() is threading.main_thread()
        if is_free and command in SHORT_COMMANDS:
            return run_here([command, str(self.brief), *arguments], self.root, stdin)
        return run_forked([LEOPOLD, command, self.brief, *arguments], cwd=self.root, stdin=stdin)

    def drive_by_command(self):
        """`leopold drive` in this process, for what it prints and its exit code."""
        return run_here(["drive", str(self.brief)], self.root, "")

    def start(self, *arguments):
        """`leopold drive` in a process of its own. Use it in a `with`."""
        return Forked([LEOPOLD, "drive", self.brief, *arguments], cwd=self.root)

    def status(self):
        return json.loads(self.leopold("status", "--json").stdout)


def states(result):
    return [item["state"] for item in (result if isinstance(result, dict) else result.as_json())["items"]]


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


def bash(command, **more):
    return Call("Bash", {"command": command, **more})


def report(status="done", summary="Did it.", **more):
    return Call("StructuredOutput", {"status": status, "summary": summary, **more})


def verdict(approved=True, *findings):
    return Call("StructuredOutput", {"approved": approved, "findings": list(findings)})


def ruling(choice="json", *, clause=CLAUSE, reversible=True, clear=True):
    fields = {"choice": choice, "why": "It is the plain way.", "clause": clause}
    return Call("StructuredOutput", fields | {"reversible": reversible, "charter_clear": clear})


def ask(question="Which parser?", *labels):
    options = [{"label": label, "description": f"Use {label}."} for label in labels or ("json", "orjson")]
    whole = {"question": question, "header": "Fork", "options": options, "multiSelect": False}
    return Call("AskUserQuestion", {"questions": [whole]})


def cast(workers=None, *, judge=None, reviewer=None):
    """A script from each role's part.

    `workers` maps an item's text to its steps, or to a function from the request to them. A worker with no
    part makes a file named after its item. Unless told otherwise the judge follows the charter and the
    reviewer approves.
    """

    def script(request):
        if request.role == "judge":
            part = judge or ruling()
        elif request.role == "reviewer":
            part = reviewer or verdict()
        else:
            part = (workers or {}).get(request.item) or [bash(f"echo made > '{request.item}'"), report()]
        return part(request) if callable(part) else part

    return script


def in_turn(*parts):
    """One part for each conversation, in order."""
    rest = iter(parts)
    return lambda request: next(rest)


def heard_by(model, role, item=None):
    return [r for r in model.requests if r.role == role and item in (None, r.item)]


def conversations(model, role):
    return len({request.headers["x-claude-code-session-id"] for request in heard_by(model, role)})
