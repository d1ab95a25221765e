"""Who pays, and what that means for the budget."""

import json
import os

import pytest

from leopold_driver import Brief, UsageError
from leopold_driver.brief import guardrails, parse_guardrails
from leopold_driver.driver.journal.moved import find_state
from leopold_driver.driver.report.status import as_resumed
from leopold_driver.leo.agent import prepare_agent
from leopold_driver.leo.config import load_config
from leopold_driver.leo.setup.cost import forecast
from leopold_driver.session import find_login
from leopold_driver.testing import Call
from rig import cast


@pytest.fixture
def subscription(model, subscribe, monkeypatch):
    """A subscription with a key beside it."""
    key = os.environ["ANTHROPIC_API_KEY"]
    subscribe()
    monkeypatch.setenv("ANTHROPIC_API_KEY", key)


def answer_about_key(home, answer):
    responses = {answer: [os.environ["ANTHROPIC_API_KEY"][-20:]]}
    (home / ".claude.json").write_text(json.dumps({"customApiKeyResponses": responses}))


@pytest.mark.parametrize(
    ("wanted", "answer", "more", "payer"),
    [
        ("auto", "rejected", {}, "subscription"),
        ("auto", "approved", {}, "key"),
        ("auto", "rejected", {"ANTHROPIC_AUTH_TOKEN": "made-up"}, "key"),
        ("auto", "rejected", {"CLAUDE_CODE_USE_VERTEX": "1"}, "cloud"),
        ("key", "rejected", {}, "key"),
        ("subscription", "approved", {"ANTHROPIC_AUTH_TOKEN": "made-up"}, "subscription"),
    ],
)
def test_a_key_pays_beside_a_subscription_only_if_that_was_meant(
    home, subscription, wanted, answer, more, payer
):
    answer_about_key(home, answer)

    assert find_login(wanted, home, os.environ | more).payer == payer


def test_a_login_that_is_insisted_on_and_missing_is_refused(home):
    assert find_login("auto", home).payer == "key"
    with pytest.raises(UsageError, match="no subscription login"):
        find_login("subscription", home)
    with pytest.raises(UsageError, match="there is no key"):
        find_login("key", home, os.environ | {"ANTHROPIC_API_KEY": ""})


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_key_in_the_settings_is_found_however_they_were_saved(home, monkeypatch, encoding):
    settings = {"env": {"ANTHROPIC_API_KEY": os.environ["ANTHROPIC_API_KEY"]}}
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    (home / ".claude").mkdir()
    (home / ".claude/settings.json").write_text(json.dumps(settings), encoding=encoding)

    assert find_login("key", home).payer == "key"


def test_a_forgotten_key_is_not_billed_even_from_the_projects_settings(project, model, subscription):
    settings = json.dumps({"env": {"ANTHROPIC_API_KEY": "made-up-in-settings"}})
    here = project("- [ ] build\n", files={".claude/settings.json": settings})
    model.script = cast()

    assert here.drive().cost_is_estimate

    paid_with = {(one.headers.get("x-api-key"), one.headers.get("authorization")) for one in model.requests}
    assert paid_with == {(None, "Bearer made-up-token")}
    assert "your subscription" in here.read(".leopold/REPORT.md")
    report = here.read(".leopold/REPORT.md")
    assert report.count("$0.") == report.count("an estimated $0.") > 1
    here.leopold("report", "--html", "page.html")
    assert "Estimated cost by item" in here.read("page.html")


def test_where_a_key_pays_the_run_stops_at_the_default_budget(project, model, monkeypatch):
    monkeypatch.setattr(guardrails, "DEFAULT_BUDGET_USD", 0.02)
    here = project("- [ ] build\n")
    model.script = lambda request: Call("Bash", {"command": "true"})

    result = here.drive()

    assert result.stop_reason == "budget"
    assert "of a budget of $0.02" in result.detail
    assert not result.cost_is_estimate


@pytest.mark.parametrize(
    ("written", "billed", "subscribed"),
    [("", 50, None), ("- budget_usd: none", None, None), ("- budget_usd: 7", 7, 7)],
)
def test_only_a_bill_has_a_default_budget_and_none_lifts_it(project, written, billed, subscribed):
    rules = Brief.load(project("- [ ] build\n", written, git=False).brief).guardrails

    assert (rules.budget(is_billed=True), rules.budget(is_billed=False)) == (billed, subscribed)


def test_a_resumed_run_keeps_a_flags_budget_until_a_flag_lifts_it(project):
    here = project("- [ ] @human decide\n", "- budget_usd: none")
    here.drive(budget_usd=7)

    def resumed(**flags):
        brief = Brief.load(here.brief, **flags)
        return as_resumed(brief, find_state(brief.plan_path).history(), new_run=False).guardrails

    assert resumed().budget(is_billed=True) == 7
    assert resumed(budget_usd="none").budget(is_billed=True) is None


def test_leo_takes_its_login_from_its_config(home):
    (home / "leo.yaml").write_text("login: subscription\nagent: {name: leo}\nlogging: {level: 1}\n")
    (home / ".claude/agents").mkdir(parents=True)
    (home / ".claude/agents/leo.md").write_text("Be brief.\n")

    assert prepare_agent(load_config(home / "leo.yaml")).options.login == "subscription"


def test_leos_set_up_names_the_login_that_will_pay(home, subscription):
    (home / "leo.yaml").write_text("agent: {name: leo}\n")

    assert "paid for by your subscription" in forecast(load_config(home / "leo.yaml"))


def test_none_in_the_file_lifts_the_amount_that_stood_there(project):
    here = project("- [ ] @human decide\n", "- budget_usd: 7")
    here.drive()
    here.write(".leopold/GUARDRAILS.md", "- budget_usd: none\n")
    brief = Brief.load(here.brief)

    resumed = as_resumed(brief, find_state(brief.plan_path).history(), new_run=False)

    assert resumed.guardrails.budget(is_billed=True) is None


@pytest.mark.parametrize(
    "prose",
    [
        "Credentials: never print them",
        "Credentials: ~/.aws is off limits",
        "credentials: ~/.aws is off limits",
        "Credentials: ~/.aws",
        "Login: use the test account",
    ],
)
def test_prose_that_begins_like_a_key_exposes_nothing_and_reaches_the_agent(home, prose):
    rules = parse_guardrails(f"- {prose}\n", home / "GUARDRAILS.md")

    assert (rules.credentials, rules.login) == (("hide",), "auto")
    assert prose in rules.text


def test_a_misspelt_login_is_refused(project):
    with pytest.raises(UsageError, match="expected auto, subscription or key"):
        Brief.load(project("- [ ] build\n", "- login: subscripton", git=False).brief)
