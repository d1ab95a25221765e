import json

import anyio
from command_rig import leopold_in

from leopold_driver import Brief
from leopold_driver.brief import has_clause
from leopold_driver.interview.rehearsal import rehearse
from leopold_driver.interview.rehearsal_talk import settle_now
from leopold_driver.testing import Call, Say
from rig import CLAUSE, in_turn, ruling

PLAN = """\
- [ ] parse
      @check echo junk >> README.md
- [ ] drop
      @check test -f dropped
- [ ] bare
- [ ] @tool touch built
"""
OPTIONS = [{"label": "Yes", "description": ""}, {"label": "No", "description": ""}]
FORKS = [{"item": n, "question": f"Question {n}?", "options": OPTIONS} for n in (1, 2, 3, 99)]


def script():
    judge = in_turn(ruling("Yes"), ruling(reversible=False, clause="Invented words here."), ruling(clause=""))
    scout = [
        Call("Write", {"file_path": "x", "content": ""}),
        Call("Read", {"file_path": ".leopold/GUARDRAILS.md"}),
        Call("StructuredOutput", {"forks": FORKS}),
    ]
    return lambda request: judge(request) if request.role == "judge" else scout


def test_a_rehearsal_reports_forks_and_weak_checks_and_changes_nothing(project, model):
    here = project(
        PLAN, "- lock: hooks\n- notify: https://example.invalid/s3cret", verify=["echo broken; false"]
    )
    model.script = script()

    ran = leopold_in(here, "rehearse", "--json")

    found = json.loads(ran.stdout)
    assert ran.returncode == 3
    assert [(fork["outcome"], fork["clause"]) for fork in found["forks"]] == [
        ("decide", CLAUSE),
        ("park", ""),
        ("decide_for_review", ""),
    ]
    assert found["red_already"] == ["echo broken; false"]
    assert found["green_before_work"] == [{"item": 1, "command": "echo junk >> README.md"}]
    assert (found["no_check"], found["cost_usd"] > 0) == ([3], True)
    assert "notify: [withheld]" in model.requests[2].latest
    assert here.git("status", "--porcelain") == ""
    assert (here.status()["stop_reason"], here.status()["cost_usd"]) == (None, 0)


def test_a_scout_with_no_prediction_is_an_error_and_not_a_clear_night(project, model):
    model.script = lambda request: Say("No forks, surely.")

    assert leopold_in(project("- [ ] bare\n"), "rehearse").returncode == 1


def test_what_the_owner_saves_during_the_checks_stays_and_a_spent_budget_keeps_what_it_bought(project, model):
    here = project(PLAN, "- budget_usd: 0.001")
    model.script = script()

    def save(event):
        if event.kind == "checking":
            here.write("idea.md", "mine")

    found = anyio.run(rehearse, Brief.load(here.brief), save)

    assert (here.read("idea.md"), here.read("README.md")) == ("mine", "A project.\n")
    assert (len(found.toothless), "budget" in found.cut_short) == (1, True)


def test_answers_reach_the_charter_only_with_consent(project, model):
    here = project(PLAN)
    model.script = script()

    class Owner:
        consent = iter([True, False])

        def tell(self, markdown):
            pass

        async def choose(self, question, options):
            return f"My answer to {question[:6]}"

        async def confirm(self, question):
            return next(self.consent)

    async def evening():
        brief = Brief.load(here.brief)
        return await settle_now((await rehearse(brief, print)).forks, brief.charter_path, Owner())

    assert [fork.item.number for fork in anyio.run(evening)] == [2]
    charter = here.read(".leopold/CHARTER.md")
    assert has_clause(charter, "Question 2? → My answer to Item 2")
    assert has_clause(charter, CLAUSE)
    assert "Question 3" not in charter
