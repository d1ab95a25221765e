"""Runs that a released version left behind still open, and go on. `make_runs.py` says how each was made."""

import json
import re

import pytest
from released.archive import RUNS, state_folder, unpack
from typer.testing import CliRunner

from leopold_driver.cli.leopold import build_app
from rig import Project, bash, cast, heard_by, report, states

README = "A project.\n"
BOTH = {1: ["made"], 2: ["made"]}
HALF_DONE = {1: ["made"], 2: ["more", "half"]}
# The stop reason, the items' states, the cost, and the lines that each item's diff adds.
AS_LEFT = {
    "finished": ("finished", ["verified", "verified"], 0.064, BOTH),
    "parked": ("needs_owner", ["verified", "parked"], 0.032, HALF_DONE),
    "answer_unread": ("needs_owner", ["verified", "parked"], 0.032, HALF_DONE),
    "pending": ("needs_owner", ["pending"], 0.048, {1: ["made"]}),
    "stopped": ("stopped", ["verified", "open"], 0.024, {1: ["made"]}),
    "killed": ("interrupted", ["verified", "open"], 0.024, {1: ["made"]}),
    "killed_jobs": ("interrupted", ["verified", "open", "open"], 0.032, {1: ["made"]}),
    "killed_before_tick": ("interrupted", ["verified", "open"], 0.016, {1: ["made"]}),
    "committed": ("finished", ["verified", "verified"], 0.032, BOTH),
    "undone": ("needs_owner", ["open", "verified"], 0.032, {1: [], 2: ["made"]}),
    "commit_staged": ("finished", ["verified", "verified"], 0.032, BOTH),
    "commit_unrecorded": ("finished", ["verified", "verified"], 0.032, BOTH),
}
REPORTED = {
    "finished": "Which parser? (json / orjson) → json",
    "parked": "Which key do I use?",
    "pending": "`test -f green` failed",
    "killed": "a killed turn of unknown cost",
    "committed": "2 commits by the driver",
}


class ReleasedRun(Project):
    def __init__(self, root, name):
        unpack(name, root)
        self.root = root
        self.brief = root / ".leopold"
        self.events = []

    def says(self, command, *arguments):
        """The output of a command that must succeed. It runs in this process, to spare the start-up."""
        result = CliRunner().invoke(
            build_app(), [command, str(self.brief), *arguments], catch_exceptions=False
        )
        assert result.exit_code == 0, result.output
        return result.stdout

    def added_by(self, number):
        return re.findall(r"^\+(\w+)$", self.says("diff", str(number)), re.MULTILINE)

    def commits(self):
        """What each commit after the first changes, oldest first."""
        _, *later = self.git("rev-list", "--reverse", "HEAD").split()
        return [" ".join(self.git("show", "--name-status", "--format=", sha).split()) for sha in later]

    def uncommitted(self):
        return self.git("status", "--porcelain", "--", ":!.leopold").splitlines()


@pytest.fixture
def released(tmp_path, model):
    model.script = cast()
    return lambda name: ReleasedRun(tmp_path / "my project", name)


def worked_on(model):
    return {request.item for request in heard_by(model, "worker")}


@pytest.mark.parametrize("name", sorted(path.name.removesuffix(".tar.gz") for path in RUNS.glob("*.tar.gz")))
def test_a_run_opens_as_it_was_left(released, name):
    here = released(name)
    reason, item_states, cost, added = AS_LEFT[name]

    status = json.loads(here.says("status", "--json"))
    assert (status["stop_reason"], states(status), status["cost_usd"]) == (reason, item_states, cost)
    assert not status["running"]
    assert {number: here.added_by(number) for number in added} == added

    text = here.says("report")
    assert f"${cost:.2f}" in text.splitlines()[0]
    assert "Item 1" in text
    if name in REPORTED:
        assert REPORTED[name] in text


def test_a_finished_run_has_nothing_to_do_and_is_committed(released, model):
    here = released("finished")

    assert here.drive().stop_reason == "finished"
    assert model.requests == []
    assert here.decisions.count("## D") == 1

    here.says("commit")
    assert (here.commits(), here.uncommitted()) == (["A one", "A two"], [])


def test_a_finished_runs_decision_is_overruled(released):
    here = released("finished")

    assert "Logged as D2" in here.says("overrule", "D1", "Use orjson.", "--yes")

    assert here.plan == "- [ ] one\n- [x] two\n"
    assert here.uncommitted() == ["?? two"]


@pytest.mark.parametrize("name", ["parked", "answer_unread"])
def test_a_parked_item_goes_on_from_its_set_aside_work_once_answered(released, model, name):
    here = released(name)
    model.script = cast({"two": [bash("cat half > two"), report()]})
    if name == "parked":
        here.says("answer", "2", "Use the test key.")

    assert states(here.drive(review="off")) == ["verified", "verified"]

    assert worked_on(model) == {"two"}
    assert "Use the test key." in heard_by(model, "worker")[0].prompt
    assert here.decisions.count("## D") == 1
    assert here.added_by(2) == ["more", "half", "half"]
    assert (here.read("two"), here.read("README.md")) == ("half\n", README + "more\n")


def test_a_pending_item_is_ticked_with_no_worker_once_its_check_passes(released, model):
    here = released("pending")
    here.says("commit")
    assert here.commits() == []
    here.write("green", "")

    assert states(here.drive()) == ["verified"]

    assert (here.plan, model.requests) == ("- [x] one\n", [])
    here.says("commit")
    assert here.commits() == ["A one"]


@pytest.mark.parametrize("name", ["stopped", "killed"])
def test_a_half_done_item_reopens_on_top_of_its_edits(released, model, name):
    here = released(name)
    here.write("mine", "notes\n")
    model.script = cast({"two": [bash("cat half > two"), report()]})

    assert states(here.drive(review="off")) == ["verified", "verified"]

    assert worked_on(model) == {"two"}
    assert here.plan == "- [x] one\n- [x] two\n"
    assert [here.read(path) for path in ("one", "two", "half")] == ["made\n", "half\n", "half\n"]
    assert here.read("README.md") == README + "more\n"
    here.says("commit")
    assert "?? mine" in here.uncommitted()
    assert here.git("show", "HEAD:two") == "half\n"


@pytest.mark.parametrize("name", ["stopped", "killed"])
def test_undoing_a_half_done_item_removes_no_file(released, name):
    here = released(name)
    here.write("mine", "notes\n")

    undo = here.leopold("undo", "2")

    # It may say that there is nothing to undo.
    assert undo.returncode in (0, 2), undo.stderr
    assert here.uncommitted() == [" M README.md", "?? half", "?? mine", "?? one"]


def test_a_half_done_items_edits_stay_when_it_is_then_parked(released, model):
    here = released("killed")
    model.script = cast({"two": [bash("touch two"), report("blocked", "Which key do I use?")]})

    assert states(here.drive()) == ["verified", "parked"]

    assert here.uncommitted() == [" M README.md", "?? half", "?? one"]


def test_the_work_of_killed_jobs_comes_back_with_their_items(released, model):
    here = released("killed_jobs")
    model.script = cast(
        {"two": [bash("cat half > two"), report()], "three": [bash("cat third > three"), report()]}
    )

    assert states(here.drive(review="off")) == ["verified"] * 3

    assert worked_on(model) == {"two", "three"}
    assert (here.read("two"), here.read("three")) == ("half\n", "third\n")
    here.says("commit")
    assert here.commits() == ["A one", "M README.md A half A two", "A third A three"]
    assert here.uncommitted() == []


def test_a_landing_whose_tick_was_cut_off_is_ticked_and_not_done_again(released, model):
    here = released("killed_before_tick")

    assert states(here.drive(review="off")) == ["verified", "verified"]

    assert worked_on(model) == {"two"}
    assert here.plan == "- [x] one\n- [x] two\n"
    here.says("commit")
    assert here.commits() == ["A one", "A two"]


def test_an_undone_item_is_reverted_once_and_done_again(released, model):
    here = released("undone")

    here.says("commit")
    assert (here.commits(), here.uncommitted()) == (["A one", "A two", "D one"], [])

    assert states(here.drive(review="off")) == ["verified", "verified"]
    assert worked_on(model) == {"one"}
    here.says("commit")
    assert (here.commits(), here.uncommitted()) == (["A one", "A two", "D one", "A one"], [])


@pytest.mark.parametrize("name", ["commit_staged", "commit_unrecorded", "committed"])
def test_each_item_is_committed_once_wherever_the_last_commit_ended(released, name):
    here = released(name)

    here.says("commit")

    assert (here.commits(), here.uncommitted()) == (["A one", "A two"], [])
    assert "Nothing to commit" in here.says("commit")
    assert f"committed as {here.git('rev-parse', 'HEAD')[:7]}" in here.says("report")

    here.says("undo", "2")
    here.says("commit")
    assert (here.commits(), here.uncommitted()) == (["A one", "A two", "D two"], [])


def test_a_run_opens_once_a_damaged_landing_is_deleted_from_its_journal(released):
    here = released("committed")
    journal = state_folder(here.root) / "journal.jsonl"
    lines = journal.read_text().splitlines(keepends=True)
    lines.remove(next(line for line in lines if '"item_landed"' in line))
    journal.write_text("".join(lines))

    assert states(json.loads(here.says("status", "--json")))[1] == "verified"
    assert "Item 2: two" in here.says("report")
