import asyncio

import anyio
import psutil
import pytest
from fork_rig import other_children
from processes.jobs import Sleepers, either_wrapper, eventually

from leopold_driver.processes import Confinement
from leopold_driver.session import Spent
from leopold_driver.testing import Call, Hang, Say

pytestmark = pytest.mark.anyio


def bash(command, **more):
    return Call("Bash", {"command": command, **more})


def once_there_is(name):
    return f"until [ -e {name} ]; do sleep 0.02; done"


async def test_a_background_tasks_turn_is_paid_for_but_never_taken_for_ours(model, start, tmp_path):
    model.script = lambda request: [
        bash(once_there_is("first"), run_in_background=True),
        Say("started"),
        bash(once_there_is("second")),
        Say("about the task"),
        Say("about your message"),
    ]
    async with start() as session:
        first = await session.ask("go")
        (tmp_path / "first").touch()
        await eventually(lambda: len(model.requests) == 3)
        asking = asyncio.create_task(session.ask("well?"))
        (tmp_path / "second").touch()
        second = await asking
    assert (first.text, second.text) == ("started", "about your message")
    assert second.cost_usd == pytest.approx(first.cost_usd * 3 / 2)


@either_wrapper
async def test_waiting_for_jobs_calls_no_model_and_loses_no_news(model, start, tmp_path, wrapper, mcp_server):
    model.script = lambda request: [
        bash(f"{once_there_is('first')}; exit 7", run_in_background=True),
        bash(f"nohup bash -c '{once_there_is('second')}' >/dev/null 2>&1 &"),
        Say("sleeping"),
        Say("awake"),
    ]
    async with start(confinement=Confinement(wrapper)) as session:
        assert not await session.wait_for_jobs(0.05)
        await session.ask("go")
        asyncio.get_running_loop().call_later(0.05, (tmp_path / "first").touch)
        assert not await session.wait_for_jobs(0.8)
        asyncio.get_running_loop().call_later(0.2, (tmp_path / "second").touch)
        assert await session.wait_for_jobs(30, seen=True)
        assert len(model.requests) == 3
        assert (await session.ask("wake up")).text == "awake"
    assert "exit code 7" in model.requests[-1].latest


async def test_settling_waits_for_a_task_and_the_turn_that_it_sets_off(model, start, tmp_path):
    model.script = lambda request: [
        bash(once_there_is("go"), run_in_background=True),
        Say("started"),
        bash("sleep 0.1; touch late-edit"),
        Say("finished"),
    ]
    async with start() as session:
        await session.ask("go")
        (tmp_path / "go").touch()
        await session.settle(60)
        assert (tmp_path / "late-edit").exists()
        assert len(model.requests) == 4


@either_wrapper
async def test_settling_stops_tasks_and_strays_but_not_mcp_servers(model, start, wrapper, mcp_server):
    ours = Sleepers()
    steps = [
        bash(ours.one, run_in_background=True),
        bash(ours.three),
        Call("Agent", {"description": "Help", "prompt": "You are the helper.", "run_in_background": True}),
        Say("done"),
        Call("mcp__table__ping", {}),
        Say("done again"),
    ]
    model.script = lambda request: [bash(ours.one), Hang()] if "the helper." in request.prompt else steps
    async with start(confinement=Confinement(wrapper)) as session:
        await session.ask("go")
        await ours.reach(5)
        servers = {child for child in psutil.Process().children(True) if "mcp_server" in str(child.cmdline())}
        await session.settle(0.05)
        assert (ours.running(), len(model.requests)) == ([], 5)
        assert [server.is_running() for server in servers] == [True]
        assert (await session.ask("ping it")).text == "done again"
    assert "pong" in model.requests[-1].latest


@either_wrapper
async def test_cancelling_mid_tool_leaves_nothing_but_the_cost_and_a_transcript(model, start, seen, wrapper):
    ours = Sleepers()
    model.script = lambda request: [bash(ours.three), bash(f"trap '' TERM; {ours.one}"), Say("resumed")]
    tasks, ids = asyncio.all_tasks(), []

    async def work():
        async with start(confinement=Confinement(wrapper)) as session:
            ids.append(session.session_id)
            await session.turn("remember the heron")

    async with anyio.create_task_group() as group:
        group.start_soon(work)
        await ours.reach(4)
        group.cancel_scope.cancel()
    assert (ours.running(), other_children(), asyncio.all_tasks() - tasks) == ([], [], set())
    assert len(seen.saw(Spent)) == len(model.requests) == 2

    async with start(resume=ids[0]) as session:
        assert (await session.ask("go on")).text == "resumed"
    assert "remember the heron" in model.requests[-1].text
    assert "trap '' TERM" in str(model.requests[-1].body).replace("\\'", "'")


async def test_cancelling_while_it_starts_leaves_nothing(start):
    tasks = asyncio.all_tasks()
    async with anyio.create_task_group() as group:

        async def work():
            async with start():
                await anyio.sleep_forever()

        group.start_soon(work)
        await eventually(other_children)
        group.cancel_scope.cancel()
    assert (other_children(), asyncio.all_tasks() - tasks) == ([], set())


async def test_a_judge_can_run_inside_a_question(model, start):
    options = [{"label": label, "description": label} for label in "AB"]
    fork = {"question": "Which?", "header": "Fork", "options": options, "multiSelect": False}
    worker = [Call("AskUserQuestion", {"questions": [fork]}), Say("done")]
    model.script = lambda request: worker if "Bash" in request.tools else Say("the second one")

    async def judge(question):
        async with start(tools=(), project_context=False) as session:
            return (await session.ask(question.text)).text

    async with start(on_question=judge) as session:
        await session.ask("go")
    assert "the second one" in model.requests[-1].latest
