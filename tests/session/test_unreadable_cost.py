from contextlib import nullcontext

import pytest

from leopold_driver.session import Outcome, SessionOptions, control
from leopold_driver.session.process import ClaudeProcess
from leopold_driver.session.progress import Progress
from leopold_driver.session.watch import Watch


@pytest.mark.parametrize(
    ("options", "stops"),
    [({"budget_usd": 5}, True), ({"has_budget": lambda: True}, True), ({"has_budget": lambda: False}, False)],
)
def test_a_result_with_no_figure_stops_only_what_has_a_budget(tmp_path, seen, options, stops):
    progress = Progress(SessionOptions(tmp_path, seen, **options), Watch())
    progress.follow({"type": "result", "total_cost_usd": 0})
    assert not progress.unreadable
    progress.follow({"type": "result"})
    progress.begin_turn()
    progress.check_budget()
    assert progress.unreadable
    assert (progress.halted and progress.halted.outcome) == (Outcome.COST_UNKNOWN if stops else None)


@pytest.mark.anyio
@pytest.mark.parametrize("killed", [False, True])
async def test_silence_makes_the_cost_unreadable_only_if_it_lasts(tmp_path, seen, monkeypatch, killed):
    monkeypatch.setattr(control, "ANSWER_SECONDS", 0)
    silent = control.ControlledWire(ClaudeProcess(SessionOptions(tmp_path, seen)), Watch(), print)
    if killed:
        silent.end("it was killed")
    for _ in range(2):
        assert await silent.read_total(0, subscription=False) is None
    with nullcontext() if killed else pytest.raises(control.UnreadableCostError):
        await silent.read_total(0, subscription=False)
