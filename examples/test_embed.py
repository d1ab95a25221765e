"""Test a program that embeds the driver, with no login and no bill.

    scripts/test -s tests -- examples/test_embed.py

Only the model is scripted. Claude Code really runs each tool call, behind the real gate.
"""

import subprocess
import sys
from pathlib import Path

from leopold_driver.testing import Call, ScriptedModel

PROGRAM = Path(__file__).with_name("embed.py")


def script(request):
    """Called at the start of each conversation. Each step answers one request."""
    if request.role == "worker":
        yield Call("Bash", {"command": "echo hello > greeting.txt"})
        yield Call("Bash", {"command": "git add greeting.txt"})
        yield Call("StructuredOutput", {"status": "done", "summary": "Wrote greeting.txt."})
    elif request.role == "reviewer":
        yield Call("StructuredOutput", {"approved": "+hello" in request.prompt, "findings": []})


def test_the_logbook_counts_what_was_denied(tmp_path):
    home, project = tmp_path / "home", tmp_path / "project"
    home.mkdir()
    subprocess.run(["git", "init", "--quiet", project], check=True)
    plan = project / "PLAN.md"
    plan.write_text("- [ ] Write a greeting\n      @check grep hello greeting.txt\n")

    with ScriptedModel(script) as model:
        command = [sys.executable, PROGRAM, plan]
        ran = subprocess.run(command, env=model.environment(home), capture_output=True, text=True)

    assert ran.returncode == 0, ran.stdout + ran.stderr
    assert "item 1: denied: Bash git add greeting.txt" in ran.stdout
    assert "1. Write a greeting: verified, 1 denied" in ran.stdout
    assert plan.read_text().startswith("- [x]")
