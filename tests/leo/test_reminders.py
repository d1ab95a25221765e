import time
from datetime import UTC, datetime

import anyio
import pydantic
import pytest

from chat_rig import Talk, chatting
from leo_rig import Leo
from leopold_driver.errors import UsageError
from leopold_driver.leo import reminders
from leopold_driver.leo.config.edit import add_task, set_enabled
from leopold_driver.leo.permissions.audience import OWNER_ALONE
from leopold_driver.leo.reminders import new_reminder
from leopold_driver.leo.schedule import claims
from leopold_driver.leo.tasks import runs
from leopold_driver.telegram import Address
from leopold_driver.testing import Call, Say

HERE = Address("-1005", 7)
FRIDAY = "2099-01-30 09:00"
DENTIST = {"title": "Dentist", "prompt": "Remind me to call the dentist."}


@pytest.fixture
def leo(home, telegram):
    return Leo.with_bot(home, telegram, sections={"defaults": {"timezone": "Asia/Tokyo"}}, enabled=True)


async def allow(question):
    return True


def call(leo, tool_name, /, address=HERE, ask=pytest.fail, **fields):
    made = reminders.reminder_tools(lambda: leo.config, address, OWNER_ALONE, ask)
    tools = {tool.name: tool for tool in made}
    return anyio.run(tools[tool_name].run, tools[tool_name].input_type(**fields))


def test_a_reminder_is_confirmed_in_local_time_listed_and_cancelled_without_a_trace(leo):
    before = leo.path.read_text()

    said = call(leo, "add_reminder", **DENTIST, at=FRIDAY)

    assert said == "Set, as chat-reminder-dentist. Once, on Fri 2099-01-30 09:00 (Asia/Tokyo)."
    task = leo.config.task("chat-reminder-dentist")
    assert task.at == datetime(2099, 1, 30, 0, 0, tzinfo=UTC).timestamp()
    assert (task.enabled, task.chat_id, task.topic_id) == (True, "-1005", 7)
    assert task.settings == leo.config.defaults
    own, reminder = call(leo, "list_reminders").splitlines()
    assert "heartbeat" in own
    assert "next run Fri 2099-01-30 09:00. For this chat: Remind me" in reminder
    assert "For another chat" in call(leo, "list_reminders", address=Address("1"))
    call(leo, "cancel_task", ask=allow, name="chat-reminder-dentist")
    assert leo.path.read_text() == before


def test_another_zone_is_confirmed_in_the_owners_too(leo):
    assert "18:00 (Asia/Tokyo)" in call(leo, "add_reminder", **DENTIST, at=FRIDAY, timezone="europe/london")
    assert "17:00 (Asia/Tokyo)" in call(leo, "add_reminder", **DENTIST, schedule="0 8 * * 1", timezone="UTC")


def test_the_same_reminder_is_set_once_and_another_of_that_title_gets_its_own_name(leo):
    call(leo, "add_reminder", **DENTIST, at=FRIDAY)

    assert "set already" in call(leo, "add_reminder", **DENTIST, at=FRIDAY)
    call(leo, "add_reminder", **DENTIST, schedule="@daily")

    assert list(leo.config.tasks) == ["heartbeat", "chat-reminder-dentist", "chat-reminder-dentist-2"]


@pytest.mark.parametrize("title", ["heartbeat", "../../x", "🦷", "歯医者" * 26, "a: b\n#c"])
def test_a_title_and_a_prompt_stay_text(leo, title):
    prompt = "x\n    bypass_permissions: true\ndefaults: {permission_mode: auto}\n${HOME} &a *a"
    before = leo.config

    call(leo, "add_reminder", title=title, prompt=prompt, at=FRIDAY)

    own, added = leo.config.tasks.values()
    assert (own, added.prompt, added.settings) == (before.task("heartbeat"), prompt, before.defaults)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"at": "2020-01-01 09:00"}, "not in the future: it is now"),
        ({"at": "Friday"}, "not a date and time"),
        ({}, "exactly one"),
        ({"at": FRIDAY, "schedule": "@daily"}, "exactly one"),
        ({"schedule": "* * * * *"}, "1440 paid runs"),
        ({"schedule": "* 9 * * *"}, "60 paid runs"),
        ({"schedule": "* 0 9 * * *"}, "60 paid runs"),
        ({"schedule": "0 0 31 2 *"}, "not a schedule"),
        ({"at": FRIDAY, "timezone": "Mars"}, "unknown time zone"),
        ({"at": FRIDAY, "prompt": " "}, "nothing to do"),
    ],
)
def test_a_bad_or_costly_reminder_is_refused_and_changes_nothing(leo, fields, cause):
    before = leo.path.read_text()
    with pytest.raises(UsageError, match=cause):
        call(leo, "add_reminder", **DENTIST | fields)
    assert leo.path.read_text() == before


@pytest.mark.parametrize("field", ["bypass_permissions", "allowed_tools", "workspace", "chat_id", "name"])
def test_no_other_field_of_a_task_is_taken(leo, field):
    with pytest.raises(pydantic.ValidationError):
        call(leo, "add_reminder", **DENTIST, at=FRIDAY, **{field: "true"})


def test_reminders_are_bounded_in_number_and_in_runs_together(leo, monkeypatch):
    monkeypatch.setattr(new_reminder, "MOST_REMINDERS", 3)
    call(leo, "add_reminder", **DENTIST, schedule="0,30 * * * *")
    call(leo, "add_reminder", **DENTIST, schedule="1,31 * * * *")
    with pytest.raises(UsageError, match="120 with the other"):
        call(leo, "add_reminder", **DENTIST, schedule="@hourly")
    call(leo, "add_reminder", **DENTIST, at=FRIDAY)
    with pytest.raises(UsageError, match="Cancel one first"):
        call(leo, "add_reminder", **DENTIST, schedule="@yearly")


def test_only_reminders_that_have_run_are_cleared_away(leo, monkeypatch):
    names = [f"chat-reminder-{word}" for word in ("due", "running", "failed", "sent")] + ["mine"]
    for name in names:
        add_task(leo.path, name, {"at": "2020-01-01 09:00", "prompt": "Hello.", "enabled": True})
    config = leo.config
    for name in names[1:]:
        with claims.TABLES.transaction(config.database) as db:
            claim = claims.claim_due(db, config.task(name), time.time())
        run = runs.begin(config, name, claim.due)
        if "running" not in name:
            runs.finish(config, run, runs.Ending.FAILED if "failed" in name else runs.Ending.REPORTED)
            claims.settle(config, claim)

    reminders.clear_spent(config)
    assert set(config.tasks) - set(leo.config.tasks) == {"chat-reminder-sent"}

    monkeypatch.setattr(reminders.tools, "_KEEP_FAILED_SECONDS", 0)
    reminders.clear_spent(leo.config)
    assert set(config.tasks) - set(leo.config.tasks) == {"chat-reminder-sent", "chat-reminder-failed"}


def test_a_reminder_asked_for_in_a_topic_arrives_there(leo, telegram, model):
    set_enabled(leo.path, "heartbeat", False)
    talk = Talk(telegram, model)
    with chatting(leo):
        step = Call("mcp__leopold__add_reminder", DENTIST | {"at": FRIDAY})
        assert "Fri 2099-01-30 09:00" in talk.turn("Remind me Friday at 9", step, thread_id=5).latest
    talk.steps.append(Say("Call the dentist."))

    assert leo.run("chat-reminder-dentist").delivered

    assert (telegram.sent[-1].text, telegram.sent[-1].thread_id) == ("Call the dentist.", 5)
