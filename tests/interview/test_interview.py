import shutil

from command_rig import leopold_in
from fork_rig import run_forked

from leopold_driver import Brief
from leopold_driver.driver.journal.folder import StateFolder
from leopold_driver.interview.record import Remark, open_record
from leopold_driver.testing import Call, Fail, Hang, Say
from pty_rig import CTRL_C, Pty, pasted
from rig import CHARTER, CLAUSE, LEOPOLD, ask, bash, cast, in_turn, report, states, wait_for

BRIEF = (LEOPOLD, "brief")
PLAN = """\
- [ ] Greet
      @check grep -q hello greeting.txt
- [ ] (after: 1) @tool `cp greeting.txt copy.txt`
"""
DRAFT = {
    "mission": "# Mission\n\nGreet people.",
    "charter": CHARTER,
    "guardrails": "- budget_usd: 5\n- allow: make deploy\n## Verification commands\n- `test -f README.md`",
    "plan": PLAN,
}


def hand_in(**files):
    return Call("mcp__leopold__hand_in", files)


def piped(made, answers, *arguments):
    return run_forked([*BRIEF, *arguments], cwd=made.root, stdin=answers)


def test_an_interrupted_interview_yields_a_brief_that_is_rehearsed_and_driven(project, model, home):
    made = project("", git=False)
    shutil.rmtree(made.brief)
    made.git("init", "-q")
    reading = Call("Read", {"file_path": str(made.root / "README.md")})
    model.script = in_turn(
        [reading, Say("I read it. **What** should it do?"), ask("Which parser?"), Say("And the budget?")],
        [
            hand_in(**DRAFT | {"plan": PLAN.replace("@check", "@chek")}),
            hand_in(**DRAFT),
            Say("I assumed English."),
            hand_in(mission="# Mission\n\nGreet people warmly."),
            Say("It is warmer now."),
        ],
    )

    with Pty(*BRIEF, cwd=made.root) as screen:
        screen.expect("Reading README.md")
        screen.answer("I read it. What should it do?", pasted("Greet people.\nIn a file."))
        screen.answer("2. orjson", "2")
        screen.expect("And the budget?")
        screen.type(CTRL_C)
        screen.expect("It is saved")
        assert screen.finish() == 130
    assert set(model.requests[0].tools) == {"Read", "Grep", "Glob", "AskUserQuestion", hand_in().tool}
    assert "A project." in model.requests[1].latest
    assert "Greet people.\nIn a file." in model.requests[2].latest

    shutil.rmtree(home / ".claude" / "projects")
    with Pty(*BRIEF, cwd=made.root) as screen:
        screen.answer("And the budget?", "Five dollars.")
        screen.expect("went back to the interviewer: PLAN.md:2")
        screen.expect("will run test -f README.md grep -q hello greeting.txt cp greeting.txt copy.txt")
        screen.expect("allow: the gate lets through make deploy")
        screen.answer("Accept this draft", "Make it warmer.")
        screen.expect("Greet people warmly.")
        assert not made.brief.exists()
        screen.answer("Accept this draft", "1")
        screen.expect("Wrote MISSION.md, CHARTER.md, GUARDRAILS.md, PLAN.md. The interview has cost $")
        assert screen.finish() == 0
    resumed, refused = model.requests[4:6]
    for answer in ("Greet people.\nIn a file.", "orjson", "Five dollars."):
        assert f"<owner>\n{answer}\n</owner>" in resumed.prompt
    assert "PLAN.md:2" in refused.latest
    assert made.plan == PLAN

    fork = {"item": 1, "question": "Which parser?", "options": [{"label": "json"}, {"label": "orjson"}]}
    night = cast({"Greet": [bash("echo hello > greeting.txt"), report()]})
    model.script = lambda r: night(r) if r.role else Call("StructuredOutput", {"forks": [fork]})
    rehearsal = leopold_in(made, "rehearse")
    assert rehearsal.returncode == 0, rehearsal
    assert CLAUSE in rehearsal.stdout
    assert states(made.drive(review="off", final_review="off")) == ["verified", "verified"]
    assert made.read("copy.txt") == "hello\n"


def test_a_revision_outlives_a_kill_and_keeps_ticks_secrets_and_the_owners_edits(project, model):
    url = "https://example.invalid/s3cret"
    made = project("- [x] One\n- [ ] Two\n", f"- notify: {url}", {".leopold/DECISIONS.md": "Mine.\r\n"})
    model.script = in_turn(
        [
            Call("Read", {"file_path": str(made.brief / "GUARDRAILS.md")}),
            Call("Grep", {"pattern": "notify", "output_mode": "content"}),
            hand_in(
                plan="- [ ] One\n- [x] Two\n- [ ] Three", guardrails="- notify: WITHHELD-1\n- max_turns: 9"
            ),
            Hang(),
        ],
        [hand_in(plan="- [ ] One\n- [ ] Two\n- [ ] Mine\n- [ ] Three"), Say("I kept yours.")],
    )
    with Pty(*BRIEF, cwd=made.root) as first:
        wait_for(lambda: len(model.requests) == 4)

    with Pty(*BRIEF, cwd=made.root) as screen:
        screen.expect("+- [ ] Three")
        assert len(model.requests) == 4
        made.write(".leopold/PLAN.md", made.plan + "- [ ] Mine\n")
        screen.answer("Accept this draft", "1")
        screen.expect("nothing was written")
        screen.answer("I kept yours.", "yes")
        assert screen.finish() == 0

    assert first.process.returncode == -9
    assert "- [ ] Mine" in model.requests[4].prompt
    assert made.plan == "- [x] One\n- [ ] Two\n- [ ] Mine\n- [ ] Three\n"
    rules = Brief.load(made.brief).guardrails
    assert (rules.notify, rules.max_turns) == (url, 9)
    assert (made.brief / "DECISIONS.md").read_bytes() == b"Mine.\r\n"
    assert "s3cret" not in screen.text + "".join(str(request.body) for request in model.requests)


def test_a_pipe_ends_cleanly_starts_afresh_and_loses_no_answer_to_a_lost_login(project, model, monkeypatch):
    made = project("- [ ] One\n", files={"spec.txt": "Count the sheep."})
    state = StateFolder(made.brief / "PLAN.md")
    with open_record(state, fresh=False) as record:
        record.add(Remark(by="interviewer", text="Goats?", options=[("Yes", ""), ("No", "")]))

    ended = piped(made, "")
    assert (ended.returncode, ended.stderr, model.requests) == (0, "", [])
    assert "Goats?\n  1. Yes" in ended.stdout

    monkeypatch.setenv("CLAUDE_CODE_MAX_RETRIES", "0")
    model.script = lambda r: Fail(401, "authentication_error") if "Black ones" in r.text else Say("Which?")
    failed = piped(made, "Black ones\n", "--fresh", "--from", "spec.txt", "--model", "claude-made-up")
    assert (failed.returncode, failed.stdout.count("Which?")) == (1, 1)
    assert "no working login" in failed.stderr
    assert "Count the sheep." in model.requests[0].prompt
    assert "Goats" not in model.requests[0].prompt
    assert model.requests[0].body["model"] == "claude-made-up"
    assert "Black ones" in (state.path / "interview.json").read_text()
    assert not made.git("status", "--porcelain")


def test_a_driven_brief_is_refused_and_a_template_calls_no_model(project, model):
    made = project("- [ ] One\n")
    with StateFolder(made.brief / "PLAN.md").claim(made.root, "drive"):
        assert "A drive is running" in leopold_in(made, "brief").stderr
    assert leopold_in(made, "brief", "night", "--template").returncode == 0
    assert leopold_in(made, "drive", "night").returncode == 2
    assert not model.requests
