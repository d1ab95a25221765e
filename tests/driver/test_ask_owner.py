import pytest

from leopold_driver import Brief
from leopold_driver.driver.control.rulings import answer
from leopold_driver.driver.journal.folder import StateFolder
from leopold_driver.driver.roles.judge import Course, weigh
from leopold_driver.driver.roles.replies import Ruling
from leopold_driver.testing import Call
from rig import CHARTER, CLAUSE, ask, bash, cast, conversations, heard_by, report, states

KEPT = {"choice": "", "why": "Theirs.", "reversible": True, "charter_clear": True, "ask_owner": True}


@pytest.mark.parametrize(
    ("clause", "why"),
    [
        (CLAUSE, f'The charter keeps this for you ("{CLAUSE}")'),
        ("Ask me about everything.", "The judge leaves this to you"),
    ],
)
def test_a_kept_fork_parks_and_only_a_real_clause_is_quoted(clause, why):
    judgement = weigh(Ruling(clause=clause, **KEPT), CHARTER)

    assert (judgement.course, judgement.why_parked) == (Course.PARK, why)


def test_the_owners_answer_settles_a_kept_fork_whatever_the_options_are_next_time(project, model):
    here = project("- [ ] parse", "- review: off")
    steps = [ask(), ask("Which parser?", "orjson", "ujson"), bash("touch parser"), report()]
    model.script = cast({"parse": steps}, judge=Call("StructuredOutput", KEPT | {"clause": CLAUSE}))

    parked = here.drive()
    assert (states(parked), here.decisions) == (["parked"], "")
    assert CLAUSE in parked.items[0].why

    brief = Brief.load(here.brief)
    answer(brief, StateFolder(brief.plan_path), brief.plan.items[0], "Take orjson.")
    model.requests.clear()

    assert states(here.drive()) == ["unverified"]
    assert conversations(model, "judge") == 1
    for request in heard_by(model, "worker")[1:3]:
        assert "Take orjson. (Logged as D1, and binding. The owner said this" in request.latest
