from pathlib import Path

import pytest

from leopold_driver.brief import Guardrails, parse_guardrails
from leopold_driver.brief.guardrails import with_overrides
from leopold_driver.errors import BriefError


def parse(text):
    return parse_guardrails(text, Path("GUARDRAILS.md"))


@pytest.mark.parametrize(
    ("text", "proof", "final_review"),
    [
        ("", "on", False),
        ("- proof: require\n- final_review: on", "require", True),
        ("- Proof: Required\n- Final review: yes", "require", True),
        ("- proof off", "off", False),
        ("- Proof: attach a screenshot\n- Final review: ask Ana", "on", False),
    ],
)
def test_proof_and_final_review_are_settings_only_with_a_value_that_fits(text, proof, final_review):
    rules = parse(text)
    assert (rules.proof, rules.final_review) == (proof, final_review)


def test_proof_takes_a_boolean_as_a_keyword():
    assert with_overrides(Guardrails(), {"proof": False}).proof == "off"
    assert with_overrides(Guardrails(proof="off"), {"proof": True}).proof == "on"
    with pytest.raises(BriefError, match="on, off or require"):
        with_overrides(Guardrails(), {"proof": "always"})


def test_final_checks_are_a_list_of_their_own():
    rules = parse("## Verification commands\n- a\n## Final checks (slow)\n- `b` - why\n```\nc\n```")
    assert (rules.verification, rules.final_checks) == (("a",), ("b", "c"))


def test_a_heading_that_is_nearly_final_checks_gets_a_notice():
    (notice,) = parse("## Final cheks\n- `make e2e`").notices
    assert '"## Final checks"' in notice
