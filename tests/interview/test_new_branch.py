import shutil

import pytest

from leopold_driver.brief import parse_guardrails
from leopold_driver.interview.draft import revise
from leopold_driver.interview.papers import Papers
from leopold_driver.interview.proposal import proposal
from leopold_driver.interview.template import write_template

OTHERS = {"MISSION.md": "Ship.", "CHARTER.md": "Be plain.", "PLAN.md": "- [ ] One"}


def without_brief(project, monkeypatch, git):
    made = project("", git=git == "commit")
    shutil.rmtree(made.brief)
    if git == "no commit":
        made.git("init", "-q")
    monkeypatch.chdir(made.root)
    return made


def drafted(made, rules):
    revision = revise(Papers.read(made.brief), OTHERS | {"GUARDRAILS.md": rules})
    return parse_guardrails(revision.whole["GUARDRAILS.md"], made.brief), proposal(revision)


@pytest.mark.parametrize(("git", "branch"), [("commit", "on"), ("no commit", "off"), ("no git", "off")])
def test_a_new_brief_is_on_a_branch_where_one_can_start(project, monkeypatch, git, branch):
    made = without_brief(project, monkeypatch, git)
    for text in ("# Rules\n\nBe kind.\n\n- jobs: 2", "- jobs: 2\n- branch: on"):
        rules, shown = drafted(made, text)
        assert (rules.branch, rules.jobs) == (branch, 2)
        assert "loosens" not in shown
    write_template(made.brief)
    assert Papers.read(made.brief).guardrails.branch == branch


@pytest.mark.parametrize("text", ["- branch: off", "- in_place: on"])
def test_a_new_brief_without_a_branch_is_a_loosening(project, monkeypatch, text):
    rules, shown = drafted(without_brief(project, monkeypatch, "commit"), text)
    assert rules.branch == "off"
    assert "branch: off (was on)" in shown


@pytest.mark.parametrize(("old", "branch"), [("", None), ("- branch: Night", "Night")])
def test_a_revised_brief_keeps_what_it_has(project, old, branch):
    rules, _ = drafted(project("- [ ] One\n", old), "- jobs: 2")
    assert rules.branch == branch


def test_the_template_puts_no_older_plan_on_a_branch(project):
    made = project("- [ ] One\n")
    (made.brief / "GUARDRAILS.md").unlink()
    write_template(made.brief)
    assert Papers.read(made.brief).guardrails.branch == "off"


def test_a_new_brief_gets_a_final_review_and_an_older_one_does_not(project, monkeypatch):
    made = without_brief(project, monkeypatch, "no git")
    assert drafted(made, "- jobs: 2")[0].final_review
    assert "final_review: off (was on)" in drafted(made, "- final_review: off")[1]
    write_template(made.brief)
    assert Papers.read(made.brief).guardrails.final_review
    (made.brief / "GUARDRAILS.md").write_text("- jobs: 3\n")
    assert not drafted(made, "- jobs: 2")[0].final_review


def test_weaker_proof_and_changed_final_checks_are_shown(project):
    made = project("- [ ] One\n", "- proof: require\n## Final checks\n- make e2e", git=False)
    _, shown = drafted(made, "## Final checks\n- make soak")
    commands, _, loosened = shown.partition("## Commands that")[2].partition("## Guardrails that")
    assert "make soak" in commands
    assert "proof: on (was require)\nfinal_checks: no longer has make e2e" in loosened
