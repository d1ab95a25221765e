import itertools

import pytest

from leopold_driver.testing import Call
from rig import ask, bash, cast, conversations, heard_by, report, states


def test_a_model_that_never_stops_meets_a_cap_by_default(project, model):
    here = project("- [ ] repeats\n- [ ] asks\n- [ ] sleeps\n", "- max_attempts: 1")
    # A call that Claude Code turns away by itself is the quickest to repeat.
    parts = {"repeats": Call("Nonesuch", {}), "asks": ask(), "sleeps": report("sleeping", sleep_seconds=0)}
    model.script = cast({item: itertools.repeat(step) for item, step in parts.items()})

    assert states(here.drive()) == ["failed", "parked", "failed"]
    assert [len(heard_by(model, "worker", item)) for item in parts] == [100, 13, 11]
    assert (conversations(model, "judge"), here.decisions.count("## D")) == (1, 1)


def test_every_role_counts_against_the_budget_and_going_on_needs_more(project, model):
    here = project("- [ ] a\n      @check test -f a\n", "- max_attempts: 1")
    model.script = cast({"a": itertools.repeat(bash("true"))})

    def drive(requests, **more):
        """The roles that were heard under a budget that this many requests use up."""
        model.requests.clear()
        result = here.drive(budget_usd=price * (requests - 0.5), **more)
        assert result.cost_usd == pytest.approx(price * requests)
        return result.stop_reason, [request.role for request in model.requests]

    first = here.drive(budget_usd=0.0001)
    price = first.cost_usd
    assert (first.stop_reason, len(model.requests)) == ("budget", 1)
    assert "--new-run" in first.detail
    assert drive(1) == ("budget", [])
    assert drive(1, new_run=True) == ("budget", ["worker"])

    model.script = cast({"a": [ask(), bash("touch a"), report()]})
    assert drive(3) == ("budget", ["worker", "judge"])
    assert drive(6) == ("budget", ["worker"] * 3)
    assert drive(7) == ("finished", ["reviewer"])
    assert here.decisions.count("## D") == 1
