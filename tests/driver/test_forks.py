import pytest

from leopold_driver.brief import read_decisions
from leopold_driver.testing import Say
from rig import CLAUSE, ask, bash, cast, conversations, heard_by, report, ruling, states

INVENTED = "Always pick whatever is fastest."


@pytest.mark.parametrize(
    ("reversible", "clear", "clause", "marked", "logged_clause"),
    [
        (True, True, CLAUSE, False, CLAUSE),
        (True, False, "", True, ""),
        (True, True, INVENTED, True, ""),
        (False, True, CLAUSE, True, CLAUSE),
    ],
)
def test_a_fork_is_decided_and_logged(project, model, reversible, clear, clause, marked, logged_clause):
    here = project("- [ ] parse", "- review: off")
    model.script = cast(
        {"parse": [ask(), bash("touch parser"), report()]},
        judge=ruling("orjson", clause=clause, reversible=reversible, clear=clear),
    )

    assert states(here.drive()) == ["unverified"]

    (decision,) = read_decisions(here.brief / "DECISIONS.md")
    assert (decision.number, decision.by, decision.decision) == (1, "judge", "orjson")
    assert (decision.review, decision.clause) == (marked, logged_clause)
    assert "orjson (Logged as D1" in heard_by(model, "worker")[1].latest
    (judged,) = heard_by(model, "judge")
    assert judged.tools == ["StructuredOutput"]
    assert "to a new dependency" in judged.prompt
    assert "Use orjson." in judged.prompt


@pytest.mark.parametrize(
    "judge",
    [
        ruling(clause="", reversible=False, clear=False),
        ruling(clause=INVENTED, reversible=False, clear=True),
        Say("Hard to say."),
    ],
    ids=["silent charter", "invented clause", "no verdict"],
)
def test_a_fork_that_cannot_be_decided_parks_the_item(project, model, judge):
    here = project("- [ ] drop")
    model.script = cast({"drop": [bash("touch half"), ask(), bash("touch dropped"), report()]}, judge=judge)

    result = here.drive()

    assert (result.stop_reason, states(result)) == ("needs_owner", ["parked"])
    assert "Which parser?" in result.items[0].why
    assert len(heard_by(model, "worker")) == 2
    assert not here.has("half")
    assert not here.has("dropped")
    assert here.decisions == ""


def test_a_parked_item_holds_up_only_its_dependents_and_comes_back_with_new_text(project, model):
    here = project("- [ ] stuck\n- [ ] (after: 1) later\n- [ ] free\n", "- review: off")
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
    assert all(text in prompt for text in ("D7", "D8", "--plain", "See io.py", "Ship the little tool."))
