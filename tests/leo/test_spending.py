import json
import math
import time
from dataclasses import replace
from datetime import date, datetime
from zoneinfo import ZoneInfo

import pytest

from leo_rig import Leo
from leopold_driver.leo.config.edit import set_values
from leopold_driver.leo.config.values import Budget
from leopold_driver.leo.spending import Allowance, ledger, raising, record, usage
from leopold_driver.leo.spending.caps import Cap, caps_of, span_of
from leopold_driver.leo.tasks import runs
from leopold_driver.telegram import Outbox

BOT = {"bot_token": "1:a-token-for-tests", "chat_id": "77", "group_id": "-1005"}


@pytest.fixture
def leo(home):
    return Leo(home, BOT, sections={"defaults": {"timezone": "Asia/Tokyo"}}, enabled=True)


def moment(text, zone="Asia/Tokyo"):
    return datetime.fromisoformat(text).replace(tzinfo=ZoneInfo(zone)).timestamp()


def notices(config):
    return Outbox(config.database).since(0)


@pytest.mark.parametrize(
    ("budget", "is_billed", "caps"),
    [
        (Budget(), True, [Cap("day", 10)]),
        (Budget(), False, []),
        (Budget(math.inf), True, []),
        (Budget(3), False, [Cap("day", 3)]),
        (Budget(None, 50), True, [Cap("month", 50), Cap("day", 10)]),
    ],
)
def test_only_a_bill_has_a_cap_unasked(budget, is_billed, caps):
    assert caps_of(budget, is_billed=is_billed) == caps


def test_days_and_months_follow_the_zones_clock():
    began, ends = span_of("day", moment("2030-03-31 12:00", "Europe/Paris"), "Europe/Paris")
    assert ends - began == 23 * 3600
    december = span_of("month", moment("2030-12-31 23:59"), "Asia/Tokyo")
    assert december == (moment("2030-12-01"), moment("2031-01-01"))


def test_the_owner_is_told_once_at_80_percent_and_once_at_the_cap_in_their_own_chat(leo):
    config = leo.config
    ledger.add(config, ledger.Charge(span_of("day", time.time(), config.timezone)[0] - 1, "chat", 99))
    record(config, "heartbeat", 7.9)
    assert (Allowance(config).has_room(), notices(config)) == (True, [])
    record(config, "chat", 0.1)
    assert len(notices(config)) == 1
    record(config, "chat", 1)
    assert (Allowance(config).has_room(), Allowance(config).refusal()) == (True, "")
    record(config, "chat", 1)
    assert not Allowance(config).has_room()
    assert "/budget 20" in Allowance(config).refusal()

    low, spent = notices(config)
    assert "80%" in low.text
    assert "used up" in spent.text
    assert low.address.chat_id == spent.address.chat_id == "77"


def test_without_telegram_a_refusal_names_no_command_of_the_chat(leo):
    config = replace(leo.config, telegram=None)
    record(config, "chat", 99)
    assert Allowance(config).refusal().endswith("To raise it, set `budget.daily_usd` in leo.yaml.")


def test_a_cap_that_is_lowered_below_what_was_spent_is_told_of(leo):
    record(leo.config, "chat", 3)
    set_values(leo.path, {"budget.monthly_usd": 2})
    assert not Allowance(leo.config).has_room()
    (notice,) = notices(leo.config)
    assert "/budget month 6" in notice.text


def test_what_runs_cost_before_there_was_a_ledger_counts_once(leo):
    config = leo.config
    old, current = runs.begin(config, "old", None), runs.begin(config, "current", None)
    runs.note_spend(config, old, 4, 1)
    runs.finish(config, old, runs.Ending.SILENT)
    runs.note_spend(config, current, 1, 1)
    record(config, "current", 1)
    runs.finish(config, current, runs.Ending.SILENT)

    shown = json.loads(leo.command("usage", "--json").stdout)
    assert [shown[key] for key in ("today_usd", "week_usd", "month_usd")] == [5, 5, 5]
    assert [(each["task"], each["today_usd"]) for each in shown["by_task"]] == [("old", 4), ("current", 1)]
    assert (shown["budget"], shown["cost_is_estimate"]) == ({"daily_usd": 10, "monthly_usd": None}, False)


def test_a_week_reaches_into_the_last_month(leo):
    config = leo.config
    for when, usd in (("02-23 23:59", 8), ("02-24 00:00", 4), ("03-01 23:59", 2), ("03-02 00:00", 1)):
        ledger.add(config, ledger.Charge(moment(f"2030-{when}"), "chat", usd))
    spent = usage.usage_of(config, moment("2030-03-02 08:00"))
    assert spent.totals == usage.Totals(today_usd=1, week_usd=7, month_usd=3)
    assert spent.by_day == {date(2030, 3, 2): 1, date(2030, 3, 1): 2, date(2030, 2, 24): 4}


@pytest.mark.parametrize("words", ["", "0", "-5", "nan", "inf", "1e9", "20 or 30", "week 5", "1,000"])
def test_what_is_no_amount_is_no_cap(words):
    assert raising.cap_in(words) is None


def test_a_cap_from_the_chat_is_saved_and_an_old_button_never_lowers_it(leo):
    raising.set_to(leo.config, raising.cap_in("Month $12.50"))
    raising.raise_to(leo.config, Cap("day", 20))
    raising.raise_to(leo.config, Cap("day", 15))
    assert leo.config.budget == Budget(20, 12.5)
    raising.set_to(leo.config, raising.cap_in("none"))
    raising.raise_to(leo.config, Cap("day", 40))
    assert leo.config.budget == Budget(math.inf, 12.5)
