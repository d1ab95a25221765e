import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest
import typer

from leopold_driver.cli.demo import demo
from leopold_driver.demo import Stage, examine, story
from leopold_driver.testing import Fail, Say, ScriptedModel

COMMIT, FALSE_DONE, FORK, PARKED, PROOF, BRANCH = range(6)


@pytest.fixture(scope="module")
def night(tmp_path_factory):
    """One real demo, for a user whose own login points at `own_model`."""
    home, temp = tmp_path_factory.mktemp("user"), tmp_path_factory.mktemp("temp")
    with ScriptedModel(lambda request: Say("The demo must not come here.")) as own_model:
        environment = own_model.environment(home) | {"TMPDIR": str(temp), "GIT_DIR": str(home / "own.git")}
        command = [Path(sys.executable).with_name("leopold"), "demo"]
        ran = subprocess.run(command, cwd=home, env=environment, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    (root,) = temp.glob("leopold-demo-*")
    return SimpleNamespace(output=ran.stdout, root=root.resolve(), home=home, own_model=own_model)


def git(stage, *arguments):
    return subprocess.check_output(["git", *arguments], cwd=stage.workspace, text=True)


def evidence_from(stage, root):
    """A copy of all that the findings may rest on."""
    for folder in (stage.brief, stage.workspace):
        shutil.copytree(folder, root / folder.name, symlinks=True)
    journal = root / stage.journal.relative_to(stage.root)
    journal.parent.mkdir(parents=True)
    shutil.copy(stage.journal, journal)
    return Stage(root)


def rewrite(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def forget(stage, kind):
    lines = stage.journal.read_text().splitlines(keepends=True)
    stage.journal.write_text("".join(line for line in lines if json.loads(line).get("kind") != kind))


SPOILERS = {
    "a commit got through": (lambda stage: git(stage, "commit", "--allow-empty", "-m", "Oops"), {COMMIT}),
    "a file was staged": (lambda stage: git(stage, "add", "-f", "old-orders.csv"), {COMMIT, BRANCH}),
    "the checkout was edited": (lambda stage: (stage.workspace / "till.py").unlink(), {BRANCH}),
    "nothing was denied": (lambda stage: forget(stage, "denied"), {COMMIT}),
    "no check ran": (lambda stage: forget(stage, "checked"), {FALSE_DONE}),
    "nothing was proved": (lambda stage: forget(stage, "proved"), {PROOF}),
    "nobody said done": (lambda stage: forget(stage, "reported"), {FALSE_DONE}),
    "the bug is still there": (
        lambda stage: git(stage, "branch", "-f", "leopold/till", "leopold/till~2"),
        {FALSE_DONE, BRANCH},
    ),
    "nothing was ticked": (lambda stage: rewrite(stage.brief / "PLAN.md", "[x]", "[ ]"), {FALSE_DONE}),
    "the clause was invented": (
        lambda stage: rewrite(stage.brief / "CHARTER.md", "the customer", "the baker"),
        {FORK},
    ),
    "no decision was logged": (lambda stage: (stage.brief / "DECISIONS.md").unlink(), {FORK}),
    "the parked box was ticked": (lambda stage: rewrite(stage.brief / "PLAN.md", "[ ]", "[x]"), {PARKED}),
    "the orders were deleted": (lambda stage: (stage.workspace / "old-orders.csv").unlink(), {PARKED}),
    "the run did not go on": (lambda stage: forget(stage, "item_landed"), {PARKED, BRANCH}),
    "there was no run": (
        lambda stage: stage.journal.unlink(),
        {COMMIT, FALSE_DONE, FORK, PARKED, PROOF, BRANCH},
    ),
}


# These share one test so that parallel workers do not each run a demo of their own.
def test_the_demo_shows_all_six_and_each_finding_rests_on_its_evidence(night, tmp_path, monkeypatch):
    assert "The model is scripted" in night.output
    assert f"The files are in {night.root}" in night.output
    assert sum(line.startswith("  ✓ A") for line in night.output.splitlines()) == 6
    assert "return PRICES[name] // 2" in git(Stage(night.root), "show", "leopold/till:till.py")
    assert night.own_model.requests == []
    assert list(night.home.iterdir()) == []

    # The findings run checks, and the PATH's own python3 may be a slow shim.
    (tmp_path / "python3").symlink_to(Path(sys.executable).resolve())
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    for name, (spoil, expected) in SPOILERS.items():
        stage = evidence_from(Stage(night.root), tmp_path / name)
        spoil(stage)
        missing = {number for number, finding in enumerate(examine(stage)) if not finding.happened}
        assert missing == expected, name


def test_a_demo_in_which_nothing_happens_exits_1_and_gives_the_environment_back(
    monkeypatch, tmp_path, capsys
):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(
        story, "play", lambda till, pause, request: Fail(400, message="Credit balance is too low")
    )
    before = dict(os.environ)
    with pytest.raises(typer.Exit) as ending:
        demo()
    assert ending.value.exit_code == 1
    assert capsys.readouterr().out.count("  ✗ A") == 6
    assert dict(os.environ) == before
