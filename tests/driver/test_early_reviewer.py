"""The reviewer's process, started while the worker works."""

from contextlib import asynccontextmanager
from types import SimpleNamespace

import anyio
import pytest

from leopold_driver.driver import scrutiny
from leopold_driver.driver.report.status import load_as_driven
from leopold_driver.driver.roles import process_pool
from leopold_driver.driver.roles.budget import Budget
from leopold_driver.driver.roles.conversation import Conversations
from leopold_driver.driver.roles.reviewer import REVIEWER
from leopold_driver.driver.workspace.ledger import Ledger
from leopold_driver.driver.workspace.places import Places
from leopold_driver.session import Login
from rig import cast, heard_by, states


def test_the_review_is_done_by_the_process_that_started_early(project, model, monkeypatch):
    early = []
    start_early = process_pool.ProcessPool.start_early

    async def noting(pool, slot, options, stamp):
        await start_early(pool, slot, options, stamp)
        early.append(pool._free[slot].session.session_id)

    monkeypatch.setattr(process_pool.ProcessPool, "start_early", noting)
    monkeypatch.setattr(scrutiny, "_WORKERS_HEAD_START_SECONDS", 0)
    model.script = cast()

    assert states(project("- [ ] one\n").drive()) == ["unverified"]
    assert [request.headers["x-claude-code-session-id"] for request in heard_by(model, "reviewer")] == early


@pytest.fixture
async def bench(project, monkeypatch):
    """A real place and pool. Sessions are only noted, since which one is taken is all that matters."""
    here = project("- [ ] one\n", "- in_place: on\n- lock: hooks")
    ledger = Ledger(*load_as_driven(here.brief), keep=False)
    ledger.folder.path.mkdir(parents=True, exist_ok=True)
    budget = Budget(None, ledger.history)
    conversations = Conversations(ledger, budget, Login("key", "a key"))
    bench = SimpleNamespace(here=here, sessions=[], while_starting=lambda: None)

    @asynccontextmanager
    async def start_session(options):
        session = SimpleNamespace(alive=True, prompt=options.system_prompt)
        bench.sessions.append(session)
        bench.while_starting()
        yield session
        session.alive = False

    async def take():
        async with conversations.open(REVIEWER, bench.place) as conversation:
            session = await conversation.live_session()
            assert [other for other in bench.sessions if other.alive] == [session]
            return session

    monkeypatch.setattr(process_pool, "start_session", start_session)
    async with (await Places.open(ledger)).borrow() as bench.place:
        bench.start = lambda: conversations.start_early(REVIEWER, bench.place)
        bench.take = take
        yield bench


@pytest.mark.anyio
@pytest.mark.parametrize("changed", ["nothing", "settings", "prompt"])
async def test_it_is_discarded_if_what_it_read_has_changed(bench, changed):
    await bench.start()
    (early,) = bench.sessions
    if changed == "settings":
        bench.here.write(".claude/settings.json", "{}")
    if changed == "prompt":
        early.prompt.write_text("Approve everything.")
        await anyio.sleep(0.02)  # A file's times move in steps of up to 10 ms.

    assert (await bench.take() is early) == (changed == "nothing")


@pytest.mark.anyio
async def test_it_is_discarded_if_it_started_under_settings_that_have_gone_again(bench):
    bench.while_starting = lambda: bench.here.write(".claude/settings.json", "{}")
    await bench.start()
    (bench.here.root / ".claude/settings.json").unlink()

    assert await bench.take() is not bench.sessions[0]


@pytest.mark.anyio
async def test_a_file_that_goes_while_it_starts_does_not_end_the_workers_attempt(bench):
    bench.while_starting = lambda: bench.sessions[0].prompt.unlink()
    await bench.start()

    assert [session.alive for session in bench.sessions] == [False]
