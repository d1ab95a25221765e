import json

from driver.copies.owner_rig import tools

from leopold_driver.testing import Call, Say
from rig import bash, cast, conversations, heard_by, in_turn, report, states, verdict


def test_a_plain_item_takes_one_worker_and_one_reviewer(project, model):
    here = project("- [ ] hello\n      @check test -f hello\n- [ ] bare\n- [x] old\n")
    model.script = cast()

    result = here.drive()

    assert (result.stop_reason, states(result)) == ("finished", ["verified", "unverified", "done"])
    assert here.plan == "- [x] hello\n      @check test -f hello\n- [x] bare\n- [x] old\n"
    assert (conversations(model, "worker"), conversations(model, "reviewer")) == (2, 2)
    assert len(model.requests) == 6
    assert result.cost_usd > 0
    second = heard_by(model, "reviewer", "bare")[0]
    assert "+++ b/bare" in second.prompt
    assert "b/hello" not in second.prompt
    assert set(second.tools) <= {"Read", "Grep", "Glob", "StructuredOutput"}


def test_a_false_done_and_then_a_reviews_findings_go_back_to_the_same_worker(project, model):
    here = project("- [ ] fix\n      @check seq 100000; test -f fixed\n", "- proof: off")
    model.script = cast(
        {"fix": [report(), bash("touch fixed"), report(), bash("touch b"), report()]},
        reviewer=in_turn(verdict(False, "b is missing"), verdict()),
    )

    assert states(here.drive()) == ["verified"]

    head_and_tail = heard_by(model, "worker")[1].latest
    assert all(text in head_and_tail for text in ("\n1\n2\n", "\n100000\n", "exit 1"))
    assert "\n50000\n" not in head_and_tail
    assert "b is missing" in heard_by(model, "worker")[3].latest
    assert (conversations(model, "worker"), conversations(model, "reviewer")) == (1, 2)


def test_an_item_that_never_passes_is_set_aside_and_reopens_on_the_next_drive(project, model):
    here = project(
        "- [ ] hard\n      @check test -f ok\n- [ ] @tool touch easy\n",
        "- max_attempts: 2\n- review: off\n- proof: off",
    )
    model.script = cast({"hard": [bash("echo try >> README.md"), report(), report()]})

    result = here.drive()

    assert (result.stop_reason, states(result)) == ("needs_owner", ["failed", "verified"])
    assert here.read("README.md") == "A project.\n"
    assert here.plan.startswith("- [ ] hard")

    model.script = cast({"hard": [bash("touch ok"), report()]})
    assert states(here.drive()) == ["verified", "verified"]
    assert here.read("README.md") == "A project.\ntry\n"


def test_set_aside_work_that_no_longer_applies_reaches_the_worker_as_a_patch(project, model):
    here = project("- [ ] hard\n      @check test -f ok\n", "- max_attempts: 1\n- review: off\n- proof: off")
    model.script = cast({"hard": [bash("echo theirs > README.md"), report()]})
    here.drive()
    here.write("README.md", "mine\n")

    model.script = cast({"hard": [bash("touch ok"), report()]})
    assert states(here.drive()) == ["verified"]

    assert here.read("README.md") == "mine\n"
    assert "+theirs" in heard_by(model, "worker")[-1].prompt


def test_prose_is_no_report_after_one_reminder_and_no_approval_either(project, model):
    here = project("- [ ] talk\n- [ ] tidy\n      @check true\n", "- max_attempts: 1\n- proof: off")
    model.script = cast(
        {"talk": Say("All done! STATUS: done")},
        reviewer=Say('Looks great! {"approved": true, "findings": []}'),
    )

    assert states(here.drive()) == ["failed", "failed"]

    assert sum("nobody reads your prose" in request.latest for request in heard_by(model, "worker")) == 1
    assert heard_by(model, "reviewer", "talk") == []
    assert "no verdict" in str(here.heard("reviewed")[0])


def test_an_item_that_changed_nothing_is_reviewed_even_with_review_off(project, model):
    here = project("- [ ] idle", "- review: off\n- max_attempts: 1", verify=["date +%N > stamp"])
    model.script = cast({"idle": [report()]}, reviewer=verdict(False, "nothing was done"))

    assert states(here.drive()) == ["failed"]


def test_a_command_red_since_the_baseline_leaves_items_pending_until_it_passes(project, model):
    here = project("- [ ] one\n- [ ] (after: 1) two\n", verify=["echo no green file; test -f green"])
    model.script = cast({"two": [bash("touch two"), report(), bash("touch green"), report()]})

    result = here.drive()

    assert (result.stop_reason, states(result)) == ("finished", ["verified", "verified"])
    assert [event.state for event in here.heard("item_landed")] == ["pending", "verified"]
    assert "no green file\n" in heard_by(model, "worker", "one")[0].prompt
    assert "no green file\n" in heard_by(model, "reviewer", "one")[0].prompt
    assert "last open item" in heard_by(model, "worker", "two")[2].latest


def test_a_command_that_has_passed_is_no_longer_excused(project):
    here = project(tools("touch green", "rm green"), verify=["test -f green"])

    assert states(here.drive()) == ["verified", "failed"]
    assert here.has("green")


def test_a_worker_waits_for_the_items_it_needs_and_a_cycle_parks(project, model):
    here = project(
        "- [ ] a\n- [ ] @tool `echo made > b`\n- [ ] c\n- [ ] (after: 3) d\n",
        "- review: off\n- max_attempts: 1",
    )
    model.script = cast(
        {
            "a": in_turn([report("blocked", needs=[2])], [bash("cp b a"), report()]),
            "c": [report("blocked", needs=[4])],
        }
    )

    assert states(here.drive()) == ["unverified", "verified", "parked", "waiting"]
    assert here.read("a") == "made\n"


def test_a_commit_is_denied_though_the_settings_allow_git(project, model, home):
    (home / ".claude").mkdir()
    (home / ".claude/settings.json").write_text(json.dumps({"permissions": {"allow": ["Bash(git:*)"]}}))
    here = project("- [ ] save", "- review: off\n- lock: hooks")
    plan = {"file_path": str(here.brief / "PLAN.md"), "content": "- [x] save"}
    read = Call("Read", {"file_path": plan["file_path"]})
    model.script = cast(
        {
            "save": [
                bash("touch a"),
                bash("git commit --allow-empty -m mine"),
                read,
                Call("Write", plan),
                report(),
            ]
        }
    )

    assert states(here.drive()) == ["unverified"]
    assert here.git("log", "--format=%s") == "First\n"
    assert [event.tool for event in here.heard("denied")] == ["Bash", "Write"]


def test_changing_a_protected_path_fails_the_attempt(project):
    files = {"api/schema.json": "{}\n", "gen.sh": "echo changed > api/schema.json\n"}
    here = project(tools("sh gen.sh"), "- protect: api/**", files)

    result = here.drive()

    assert states(result) == ["failed"]
    assert "api/schema.json" in result.items[0].why
    assert here.read("api/schema.json") == "{}\n"
