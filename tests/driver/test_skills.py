from pathlib import Path

import pytest

from leopold_driver import BriefError
from leopold_driver.brief import parse_guardrails
from leopold_driver.brief.skills import offered
from leopold_driver.testing import Call
from rig import bash, cast, heard_by, report, states

LISTED = ["security-review", "code-review", "gstack-investigate", "gstack:spec", "gstack-ship", "bisect"]
USUAL = {
    "before building": "gstack:spec",
    "after building": "code-review",
    "when stuck": "gstack-investigate",
}


@pytest.mark.parametrize(
    ("section", "expected"),
    [
        ("", USUAL),
        ("* **When Stuck:** `/bisect`", USUAL | {"when stuck": "bisect"}),
        ("- review: /bisect\n- review: off\n- max_turns: 5", USUAL | {"after building": "bisect"}),
        ("- spec: none\n- when stuck: /absent", {"after building": "code-review"}),
        ("- for secrets: /security-review", USUAL | {"for secrets": "security-review"}),
    ],
)
def test_routing(section, expected):
    guardrails = parse_guardrails(f"## Skills\n{section}\n", Path("GUARDRAILS.md"))

    assert offered(guardrails.skills, LISTED) == expected
    assert guardrails.review == ("review: off" not in section)
    assert "/" not in guardrails.text


def test_a_skill_that_commits_is_refused():
    with pytest.raises(BriefError, match=r"GUARDRAILS.md:2: /gstack-ship commits"):
        parse_guardrails("## Skills\n- after building: /gstack-ship\n", Path("GUARDRAILS.md"))


def test_an_installed_skill_is_offered_and_works_and_an_absent_one_is_not(project, model, home, monkeypatch):
    monkeypatch.setenv("OPENCLAW_SESSION", "1")
    skill = home / ".claude/skills/gstack-investigate/SKILL.md"
    skill.parent.mkdir(parents=True)
    skill.write_text("---\nname: gstack-investigate\ndescription: Find a cause.\n---\nFollow the smoke.\n")
    here = project("- [ ] fix\n      @check test -f seen\n", "- review: off\n## Skills\n- spec: /blueprint")
    look = bash('echo "$LEOPOLD_SDK_WORKER/$OPENCLAW_SESSION" > seen')
    model.script = cast({"fix": [report(), Call("Skill", {"skill": "gstack-investigate"}), look, report()]})

    assert states(here.drive()) == ["verified"]

    first, retry, used, _ = heard_by(model, "worker")
    assert "- when stuck: `gstack-investigate`" in first.prompt
    assert "blueprint" not in first.text
    assert "the `gstack-investigate` skill" in retry.latest
    assert "Follow the smoke." in used.latest
    assert here.read("seen") == "1/\n"
    assert not here.has(".leopold/state.json")
