import asyncio
import json
import subprocess
import sys

import anyio
import pytest
from pydantic import BaseModel, field_validator

from leopold_driver.session import (
    NoStructuredReplyError,
    Option,
    Outcome,
    Question,
    Spent,
    TextDelta,
)
from leopold_driver.testing import Call, Hang, Say

pytestmark = pytest.mark.anyio

LOOK = Call("Bash", {"command": "true"})


class Report(BaseModel):
    count: int

    @field_validator("count")
    @classmethod
    def even(cls, count):
        if count % 2:
            raise ValueError("must be even")
        return count


def report(count):
    return Call("StructuredOutput", {"count": count})


def questions(*texts):
    options = [{"label": "A", "description": "first"}, {"label": "B", "description": "second"}]
    asked = [{"question": text, "header": "Fork", "options": options, "multiSelect": False} for text in texts]
    return Call("AskUserQuestion", {"questions": asked})


def test_importing_the_package_loads_nothing_slow():
    code = "import sys, leopold_driver.session; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "leopold_driver.session" in loaded.split()
    assert not {"claude_agent_sdk", "pydantic", "psutil", "anyio"} & set(loaded.split())


async def test_each_turn_has_its_own_text_and_cost_after_a_resume_too(model, start, seen):
    model.script = lambda request: [Say("one " * 100), LOOK, Say("two"), Say("three")]
    async with start(stream=True) as session:
        first, second = await session.ask("remember the heron"), await session.ask("again")
    assert not session.alive
    assert (first.text.strip(), second.text) == (("one " * 100).strip(), "two")
    assert first.cost_usd > 0
    assert second.cost_usd == pytest.approx(2 * first.cost_usd)
    assert [spent.total_usd / first.cost_usd for spent in seen.saw(Spent)] == pytest.approx([1, 2, 3])
    assert "".join(delta.text for delta in seen.saw(TextDelta)) == "one " * 100 + "two"

    async with start(resume=first.session_id) as session:
        third = await session.ask("and now?")
    assert (third.text, third.session_id) == ("three", first.session_id)
    assert third.cost_usd == pytest.approx(first.cost_usd)
    assert "remember the heron" in model.requests[-1].text
    assert "two" in json.dumps(model.requests[-1].body["messages"])


async def test_a_structured_reply_counts_only_if_this_turn_gave_a_valid_one(model, start, seen):
    model.script = lambda request: [report(2), Say("Done!"), Say("Really."), report(3), *[report("x")] * 9]
    async with start(reply_type=Report, tools=(), system_prompt="Count.", project_context=False) as session:
        assert (await session.ask("count")).data == Report(count=2)
        prose = await session.turn("count")
        with pytest.raises(NoStructuredReplyError, match=r"count: .*must be even") as rejected:
            await session.ask("count")
        misshapen = await session.turn("count")
    assert (prose.outcome, prose.text, prose.data) == (Outcome.NO_STRUCTURED_REPLY, "Really.", None)
    assert rejected.value.reply.data is None
    assert misshapen.outcome is Outcome.NO_STRUCTURED_REPLY
    assert not {"Bash", "Read"} & set(model.requests[0].tools)
    assert seen.checked == []


async def test_max_turns_starts_again_with_each_turn(model, start):
    model.script = lambda request: [LOOK, LOOK, LOOK, Say("done")]
    async with start(max_turns=2) as session:
        assert (await session.turn("go")).outcome is Outcome.OUT_OF_TURNS
        assert len(model.requests) == 2
        assert (await session.turn("go on")).outcome is Outcome.ANSWERED


async def test_a_fixed_budget_stops_after_the_request_that_passes_it(model, start):
    model.script = lambda request: LOOK
    async with start(budget_usd=0.000001) as session:
        first, second = await session.turn("go"), await session.turn("go on")
    assert (first.outcome, second.outcome) == (Outcome.OUT_OF_BUDGET, Outcome.OUT_OF_BUDGET)
    assert first.cost_usd > 0
    assert len(model.requests) == 1


@pytest.mark.parametrize("login", ["key", "subscription"])
async def test_a_shared_budget_allows_no_request_once_it_is_spent(model, start, seen, login, subscribe):
    if login == "subscription":
        subscribe()
    last_steps = {
        LOOK.tool: (LOOK, Outcome.OUT_OF_BUDGET),
        "unknown tool": (Call("Nonesuch", {}), Outcome.OUT_OF_BUDGET),
        "prose, which earns a reminder": (Say("Done."), Outcome.OUT_OF_BUDGET),
        "misshapen report": (report("x"), Outcome.OUT_OF_BUDGET),
        "report": (report(2), Outcome.ANSWERED),
    }
    model.script = lambda request: [step for last, _ in last_steps.values() for step in (LOOK, last)]
    allowed = 0
    async with start(reply_type=Report, may_continue=lambda: len(seen.saw(Spent)) < allowed) as session:
        assert (await session.turn("go")).outcome is Outcome.OUT_OF_BUDGET
        for name, (_, outcome) in last_steps.items():
            allowed += 2
            reply = await session.turn("go")
            assert (reply.outcome, len(model.requests), reply.cost_known) == (outcome, allowed, True), name


async def test_questions_are_answered_one_by_one_off_the_clock(model, start):
    model.script = lambda request: [Say("warm"), questions("Tabs?", "Colour?"), Say("done")]
    asked = []

    async def answer(question):
        asked.append(question)
        await anyio.sleep(0.6)  # Two of these pass the deadline.
        return f"ruling {len(asked)}"

    async with start(on_question=answer) as session:
        await session.ask("warm up")
        await session.ask("go", timeout=1.1)
    options = (Option("A", "first"), Option("B", "second"))
    assert asked == [Question("Tabs?", options), Question("Colour?", options)]
    assert "ruling 1" in model.requests[-1].latest
    assert "ruling 2" in model.requests[-1].latest


async def test_a_question_can_end_the_turn_with_no_further_request(model, start):
    model.script = lambda request: [*map(questions, ["Park?", "Costly?", "Slow?", "Broken?"]), Say("done")]
    funded = True

    async def answer(question):
        nonlocal funded
        match question.text:
            case "Costly?":
                funded = False
                return "A"
            case "Slow?":
                await session.interrupt()
                await anyio.sleep_forever()
            case "Broken?":
                raise LookupError
        return None

    async with start(on_question=answer, may_continue=lambda: funded) as session:
        parked = await session.turn("go")
        assert (parked.outcome, parked.cost_known, len(model.requests)) == (Outcome.INTERRUPTED, True, 1)
        assert parked.cost_usd > 0
        assert ((await session.turn("go")).outcome, len(model.requests)) == (Outcome.OUT_OF_BUDGET, 2)
        funded = True
        assert ((await session.turn("go")).outcome, len(model.requests)) == (Outcome.INTERRUPTED, 3)
        with pytest.raises(LookupError):
            await session.turn("go")
        assert ((await session.ask("go")).text, len(model.requests)) == ("done", 5)


async def test_a_turn_that_is_cut_off_leaves_the_session_usable(model, start):
    model.script = lambda request: Say("here") if "there?" in request.latest else Hang()
    async with start() as session:
        await session.interrupt()
        turn = asyncio.create_task(session.turn("go"))
        while not model.requests:
            await anyio.sleep(0.01)
        await session.interrupt()
        interrupted = await turn
        late = await session.turn("go", timeout=0.2)
        at_once = await session.turn("go", timeout=0.001)
        with anyio.move_on_after(0.1):
            await session.turn("go")
        assert (await session.ask("are you there?")).text == "here"
    assert (interrupted.outcome, interrupted.cost_known) == (Outcome.INTERRUPTED, False)
    assert (late.outcome, at_once.outcome) == (Outcome.TIMED_OUT, Outcome.TIMED_OUT)


async def test_a_listener_that_fails_stops_the_spending(model, start, tmp_path):
    model.script = lambda request: Call("Bash", {"command": "touch ran"})

    def record(activity):
        raise OSError("disk full")

    with pytest.raises(OSError, match="disk full"):
        async with start(on_activity=record) as session:
            await session.turn("go")
    assert len(model.requests) == 1
    assert not (tmp_path / "ran").exists()


async def test_a_message_of_5_mb_arrives_whole(model, start):
    big = "word " * 1_000_000 + "end"
    model.script = lambda request: Say(big)
    async with start(tools=(), system_prompt="Echo.", project_context=False) as session:
        assert (await session.ask("Say a lot.")).text == big
