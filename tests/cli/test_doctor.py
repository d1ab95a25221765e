import os
import shutil
import subprocess

import pytest
from command_rig import leopold_in

from leopold_driver.driver.control.doctor import Level, examine, programs_of
from rig import LEOPOLD


def troubles(path):
    return {finding.subject: finding for finding in examine(path) if finding.level is not Level.FINE}


def test_a_sound_set_up_passes_with_no_model_call_no_secret_and_no_sdk(project, model, monkeypatch):
    here = project("- [ ] a\n", "- budget_usd: 5", verify=["git status"])
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-ant-made-up-s3cret")
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")

    ran = subprocess.run([LEOPOLD, "doctor"], cwd=here.root, capture_output=True, text=True)

    assert ran.returncode == 0
    fine = ("Claude Code", "Login", "Git", "Lock: gate", "Lock: hooks", "Lock: audit", "State folder")
    for subject in (*fine, "Brief", "Budget", "Checks"):
        assert f"✓ {subject} " in ran.stdout
    assert "is not tested" in ran.stdout
    assert "s3cret" not in ran.stdout + ran.stderr
    assert "leopold_driver.gate" in ran.stderr
    assert "claude_agent_sdk" not in ran.stderr
    assert model.requests == []


def test_warnings_alone_exit_0(project):
    here = project("- [ ] a\n- [ ] b\n  @check true && nonesuch -q\n", "- lock: hooks\n- budget_usd: none")

    ran = leopold_in(here, "doctor")

    assert ran.returncode == 0
    assert "Paid by the API key in ANTHROPIC_API_KEY" in ran.stdout
    for said in ("! Budget", "1 item would be ticked unverified", "`nonesuch` is not", "Set `lock: auto`"):
        assert said in ran.stdout


def test_each_thing_that_would_stop_a_run_has_its_remedy(project, monkeypatch, tmp_path):
    here = project("- [ ] a\n")
    here.write(".leopold/STOP", "")
    monkeypatch.setenv("XDG_STATE_HOME", str(here.root / "README.md" / "state"))
    for name in ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"):
        monkeypatch.delenv(name, raising=False)

    ran = leopold_in(here, "doctor")

    assert ran.returncode == 1
    for said in ("auth login", "point XDG_STATE_HOME", f"rm '{here.brief}/STOP'", "3 problems"):
        assert said in ran.stdout


def test_an_old_git_and_a_demanded_kernel_layer_are_problems(project, monkeypatch, tmp_path):
    here = project("- [ ] a\n", "- lock: kernel")
    old = tmp_path / "git"
    old.write_text(
        f'#!/bin/sh\n[ "$3" = version ] && echo git version 2.9.5 || exec {shutil.which("git")} "$@"\n'
    )
    old.chmod(0o755)
    monkeypatch.setenv("PATH", os.fspath(tmp_path))

    found = troubles(here.brief)

    assert (found["Git"].level, found["Git"].remedy) == (Level.PROBLEM, "Install git 2.34 or newer.")
    assert found["Lock: kernel"].level is Level.PROBLEM


def test_a_brief_that_does_not_parse_is_named_by_file_and_line(project):
    found = troubles(project("- [ ] a\n", "- max_atempts: 2").brief)["Brief"]

    assert found.level is Level.PROBLEM
    assert "GUARDRAILS.md:1" in found.detail


@pytest.mark.parametrize(
    ("command", "programs"),
    [
        ("CI=1 npm test | tee log > /dev/null && './run it'", ["npm", "tee", "./run it"]),
        ("make; . .venv/bin/activate && pytest", ["make"]),
        ("PATH=bin:$PATH lint", []),
        ("$PYTHON -m pytest || fallback", []),
        ("echo 'unclosed", []),
    ],
)
def test_only_programs_that_are_surely_needed_are_looked_for(command, programs):
    assert list(programs_of(command)) == programs
