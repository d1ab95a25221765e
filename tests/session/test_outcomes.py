import pickle
import shlex
import time
import uuid

import anyio
import psutil
import pytest

from leopold_driver.processes import Confinement
from leopold_driver.session import (
    NoLoginError,
    Outcome,
    Reply,
    SessionOptions,
    error_for,
    start_session,
)
from leopold_driver.session.binary import claude_command, find_binary
from leopold_driver.testing import Call, Drop, Fail, Hang, Say

pytestmark = pytest.mark.anyio

BAD_KEY = Fail(401, "authentication_error", "invalid x-api-key")


def limit_headers(**fields):
    fields = {"status": "rejected", "representative_claim": "five_hour", **fields}
    return {f"anthropic-ratelimit-unified-{name.replace('_', '-')}": value for name, value in fields.items()}


async def test_each_api_fault_has_its_outcome_and_prose_has_none(model, start, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_MAX_RETRIES", "0")
    refused = "invalid_request_error"
    cases = [
        (BAD_KEY, Outcome.NO_LOGIN, "Invalid API key"),
        (Fail(400, refused, "Your credit balance is too low"), Outcome.NO_CREDIT, "Credit balance"),
        (Fail(404, "not_found_error", "model: nonesuch"), Outcome.INVALID_REQUEST, "nonesuch"),
        (Fail(400, refused, "a field is odd"), Outcome.INVALID_REQUEST, "a field is odd"),
        (Fail(429, "rate_limit_error"), Outcome.OVERLOADED, "429"),
        (Fail(500), Outcome.OVERLOADED, "500"),
        (Fail(529, "overloaded_error"), Outcome.OVERLOADED, "529"),
        (Drop(), Outcome.OVERLOADED, "API Error"),
        (Say("API Error: 429. Usage limit reached. Invalid API key."), Outcome.ANSWERED, ""),
        (Fail(400, refused, "prompt is too long: 300000 tokens > 200000"), Outcome.CONTEXT_FULL, "too long"),
    ]
    async with start(model="nonesuch") as session:
        for step, outcome, detail in cases:
            model.script = lambda request, step=step: step
            reply = await session.turn("go")
            assert (reply.outcome, reply.cost_known) == (outcome, True), reply
            assert detail in reply.detail


@pytest.mark.parametrize(("retries", "detail"), [(None, "Invalid API key"), ("10", "401")])
async def test_a_bad_key_is_not_retried_for_long(model, start, monkeypatch, retries, detail):
    if retries:
        monkeypatch.setenv("CLAUDE_CODE_MAX_RETRIES", retries)
    model.script = lambda request: BAD_KEY
    async with start() as session:
        with pytest.raises(NoLoginError, match=detail) as raised:
            await session.ask("go")
    assert raised.value.reply.cost_known
    assert len(model.requests) <= 3


async def test_no_login_says_what_to_do(model, start):
    async with start(confinement=Confinement(unset=("ANTHROPIC_API_*",))) as session:
        with pytest.raises(NoLoginError, match="ANTHROPIC_API_KEY"):
            await session.ask("go")
    assert model.requests == []


async def test_a_subscription_limit_says_when_it_resets(model, start, subscribe, monkeypatch):
    subscribe()
    monkeypatch.setenv("CLAUDE_CODE_MAX_RETRIES", "0")
    reset = int(time.time()) + 3600
    limited = Fail(429, "rate_limit_error", headers=limit_headers(reset=reset))
    async with start() as session:
        for step, expected in [
            (Fail(429, "rate_limit_error"), (Outcome.OVERLOADED, None)),
            (limited, (Outcome.LIMITED, reset)),
            (limited, (Outcome.LIMITED, reset)),
            (Say("back"), (Outcome.ANSWERED, None)),
        ]:
            model.script = lambda request, step=step: step
            reply = await session.turn("go")
            assert (reply.outcome, reply.resets_at) == expected


@pytest.mark.parametrize("allowed", [True, False])
async def test_paid_overage_goes_on_only_if_allowed(model, start, subscribe, allowed):
    subscribe()
    reset = int(time.time()) + 3600
    headers = limit_headers(reset=reset, overage_status="allowed")
    model.script = lambda request: [Call("Bash", {"command": "true"}, headers=headers), Say("done")]
    async with start(allow_overage=allowed) as session:
        replies = [await session.turn("go"), await session.turn("go on")]
    expected = (Outcome.ANSWERED, None) if allowed else (Outcome.LIMITED, reset)
    assert [(reply.outcome, reply.resets_at) for reply in replies] == [expected] * 2
    assert len(model.requests) == (3 if allowed else 1)
    assert replies[0].cost_usd > 0


@pytest.mark.parametrize("fault", ["folder", "wrapper", "resume"])
async def test_a_session_that_cannot_start_has_crashed_and_says_why(tmp_path, seen, fault):
    missing = str(uuid.uuid4())
    options = SessionOptions(
        tmp_path / missing if fault == "folder" else tmp_path,
        seen,
        resume=missing if fault == "resume" else None,
        confinement=Confinement((missing,) if fault == "wrapper" else ()),
    )
    async with start_session(options) as session:
        reply = await session.turn("go")
        await session.settle(30)
        assert (reply.outcome, reply.cost_known, session.alive) == (Outcome.CRASHED, True, False)
    assert missing in reply.detail


@pytest.mark.parametrize(("blow", "outcome"), [("kill", Outcome.CRASHED), ("suspend", Outcome.TIMED_OUT)])
async def test_a_process_that_dies_or_freezes_keeps_its_known_cost(model, start, blow, outcome, monkeypatch):
    monkeypatch.setattr("leopold_driver.session.live.STOP_SECONDS", 0.2)

    def script(request):
        yield Say("warm")
        yield Call("Bash", {"command": "true"})
        getattr(claude, blow)()
        yield Hang()

    model.script = script
    async with start() as session:
        price = (await session.ask("warm up")).cost_usd
        (claude,) = [child for child in psutil.Process().children(recursive=True) if child.name() == "claude"]
        reply = await session.turn("go", timeout=1)
        assert (reply.outcome, reply.cost_known, session.alive) == (outcome, False, False)
        assert reply.cost_usd == pytest.approx(price)
        with anyio.fail_after(10):
            assert (await session.turn("go")).outcome is Outcome.CRASHED
    assert not claude.is_running()


@pytest.mark.parametrize("outcome", [outcome for outcome in Outcome if outcome is not Outcome.ANSWERED])
def test_each_unanswered_outcome_has_an_error_of_its_own(outcome):
    error = pickle.loads(pickle.dumps(error_for(Reply(outcome, detail="the real message."))))
    assert (error.outcome, error.reply.outcome) == (outcome, outcome)
    remedy = vars(type(error))["remedy"].replace("{claude}", claude_command())
    assert str(error).endswith(f"(the real message). {remedy}")


def test_the_login_remedy_names_a_claude_that_the_user_has(tmp_path, monkeypatch):
    error = error_for(Reply(Outcome.NO_LOGIN))
    monkeypatch.setenv("PATH", str(tmp_path))
    assert f"Run `{shlex.quote(find_binary())} auth login`" in str(error)
    (tmp_path / "claude").touch(0o755)
    assert "Run `claude auth login`" in str(error)
