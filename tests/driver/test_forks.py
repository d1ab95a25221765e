from leopold_driver.brief import read_decisions
from leopold_driver.testing import Say
from rig import CLAUSE, ask, bash, cast, conversations, heard_by, in_turn, report, ruling, states

INVENTED = "Always pick whatever is fastest."


def test_each_fork_is_decided_and_logged_and_a_doubtful_one_is_marked(project, model):
    here = project("- [ ] parse", "- review: off")
    # What the judge says, whether that is marked for review, and the clause that is logged.
    cases = [
        (ruling("orjson"), False, CLAUSE),
        (ruling("orjson", clause="", clear=False), True, ""),
        (ruling("orjson", clause=INVENTED), True, ""),
        (ruling("orjson", reversible=False), True, CLAUSE),
    ]
    forks = [ask(f"Which parser for {what}?") for what in ("logs", "settings", "replies", "exports")]
    model.script = cast(
        {"parse": [*forks, bash("touch parser"), report()]}, judge=in_turn(*(said for said, _, _ in cases))
    )

    assert states(here.drive()) == ["unverified"]

    logged = read_decisions(here.brief / "DECISIONS.md")
    assert [(d.number, d.by, d.decision) for d in logged] == [(n, "judge", "orjson") for n in (1, 2, 3, 4)]
    assert [(d.review, d.clause) for d in logged] == [(marked, clause) for _, marked, clause in cases]
    assert "orjson (Logged as D1" in heard_by(model, "worker")[1].latest
    judged = heard_by(model, "judge")
    assert [request.tools for request in judged] == [["StructuredOutput"]] * 4
    assert "to a new dependency" in judged[0].system
    assert "Use orjson." in judged[0].prompt


def test_a_fork_that_cannot_be_decided_parks_the_item(project, model):
    judges = {
        "silent": ruling(clause="", reversible=False, clear=False),
        "invented": ruling(clause=INVENTED, reversible=False, clear=True),
        "undecided": Say("Hard to say."),
    }
    here = project("".join(f"- [ ] {item}\n" for item in judges))
    steps = [bash("touch half"), ask(), bash("touch dropped"), report()]
    model.script = cast(dict.fromkeys(judges, steps), judge=in_turn(*judges.values()))

    result = here.drive()

    assert (result.stop_reason, states(result)) == ("needs_owner", ["parked"] * 3)
    assert all("Which parser?" in item.why for item in result.items)
    assert [len(heard_by(model, "worker", item)) for item in judges] == [2, 2, 2]
    assert (here.has("half"), here.has("dropped"), here.decisions) == (False, False, "")


def test_a_parked_item_holds_up_only_its_dependents_and_comes_back_with_new_text(project, model):
    here = project("- [ ] stuck\n- [ ] @tool `true` (after: 1)\n- [ ] free\n", "- review: off")
    model.script = cast({"stuck": [bash("echo kept > half"), report("blocked", "Which key do I use?")]})

    assert states(here.drive()) == ["parked", "waiting", "unverified"]
    assert "[parked] stuck (Which key do I use?)" in heard_by(model, "worker", "free")[0].prompt

    model.requests.clear()
    assert states(here.drive()) == ["parked", "waiting", "unverified"]
    assert model.requests == []

    here.write(".leopold/PLAN.md", here.plan.replace("stuck\n", "stuck\n  - use the test key\n"))
    model.script = cast()
    assert here.drive().stop_reason == "finished"
    assert here.read("half") == "kept\n"
    assert "+kept" in heard_by(model, "worker", "stuck")[0].prompt


def test_on_escalation_stop_ends_the_run_at_the_first_parked_item(project, model):
    here = project("- [ ] @human Sign it\n- [ ] next\n", "- autonomy: ask")

    result = here.drive()

    assert (result.stop_reason, states(result)) == ("needs_owner", ["parked", "open"])
    assert model.requests == []


def test_decisions_are_numbered_on_logged_once_and_bind_later_workers(project, model):
    earlier = {".leopold/DECISIONS.md": "# Decisions\n\n## D7 — Tabs or spaces\nDecision: spaces\n"}
    here = project("- [ ] one\n- [ ] two\n", "- review: off", earlier)
    own = [{"fork": "Name of the flag", "decision": "--plain", "why": "Short."}]
    model.script = cast({"one": [ask(), ask(), bash("touch one"), report(decisions=own, notes="See io.py")]})

    here.drive()

    logged = [(d.number, d.by, d.decision) for d in read_decisions(here.brief / "DECISIONS.md")[1:]]
    assert logged == [(8, "judge", "json"), (9, "worker", "--plain")]
    assert conversations(model, "judge") == 1
    prompt = heard_by(model, "worker", "two")[0].prompt
    assert all(text in prompt for text in ("D7", "D8", "--plain", "See io.py"))
