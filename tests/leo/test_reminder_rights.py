import anyio
import pydantic
import pytest

from leo_rig import Leo
from leopold_driver.errors import UsageError
from leopold_driver.leo.agent import prepare_agent
from leopold_driver.leo.config import edit
from leopold_driver.leo.delivery import address_of
from leopold_driver.leo.permissions.audience import OWNER_ALONE, Audience
from leopold_driver.leo.reminders import reminder_tools
from leopold_driver.telegram import Address

GROUP = Audience("-1005", False, "the whole group")
PILLS = {"title": "Pills", "message": "Take your pills.", "schedule": "0 8 * * *"}
DISK = {"title": "Disk", "prompt": "Is the disk full?", "schedule": "0 8 * * *"}


@pytest.fixture
def leo(home):
    bot = {"bot_token": "1:a-token-for-tests", "chat_id": "77"}
    return Leo(home, bot, sections={"defaults": {"allowed_tools": ["Bash(date)"]}})


def call(leo, tool_name, /, audience=OWNER_ALONE, ask=pytest.fail, **fields):
    tools = reminder_tools(lambda: leo.config, Address(audience.chat_id or "77"), audience, ask)
    tool = next(tool for tool in tools if tool.name == tool_name)
    return anyio.run(tool.run, tool.input_type(**fields))


def rules_of(leo, name, audience):
    return prepare_agent(leo.config, leo.config.task(name), audience).settings.allowed_tools


def answering(is_allowed, asked):
    async def ask(question):
        asked.append(question)
        return is_allowed

    return ask


def test_a_plain_reminder_is_a_message(leo):
    call(leo, "add_reminder", **PILLS)
    task = leo.config.task("chat-reminder-pills")
    assert (task.message, task.calls_model) == ("Take your pills.", False)
    assert "set already" in call(leo, "add_reminder", **PILLS)
    assert "Take your pills." in call(leo, "list_reminders")


@pytest.mark.parametrize("key", ["command", "precheck", "allowed_tools", "bypass_permissions"])
def test_the_agent_cannot_give_a_task_what_runs_unjudged(leo, key):
    with pytest.raises(pydantic.ValidationError):
        call(leo, "add_reminder", **DISK, **{key: "true"})


@pytest.mark.parametrize("change", [{"prompt": "Hi."}, {"message": " "}, {"tools": ["Bash(df:*)"]}])
def test_a_message_stands_alone(leo, change):
    with pytest.raises(UsageError, match="`message`"):
        call(leo, "add_reminder", **PILLS | change)


def test_a_task_gets_its_tools_only_by_the_owners_word(leo):
    asked, disk = [], DISK | {"tools": ["bash(df:*)", "Bash(date)"]}
    with pytest.raises(UsageError, match="did not allow"):
        call(leo, "add_reminder", ask=answering(False, asked), **disk)
    assert list(leo.config.tasks) == ["heartbeat"]

    call(leo, "add_reminder", ask=answering(True, asked), **disk)
    assert rules_of(leo, "chat-reminder-disk", OWNER_ALONE) == ("Bash(date)", "Bash(df:*)")
    assert rules_of(leo, "chat-reminder-disk", GROUP) == ("Bash(df:*)",)
    assert "```\nBash(df:*)\n```" in asked[1]
    assert "Is the disk full?" in asked[1]
    assert "set already" in call(leo, "add_reminder", **disk)


def test_a_group_is_granted_a_rule_that_is_in_defaults_too(leo):
    asked = []
    call(leo, "add_reminder", GROUP, **DISK)
    call(leo, "add_reminder", GROUP, answering(True, asked), **DISK, tools=["Bash(date)"])
    assert "Bash(date)" in asked[0]
    assert rules_of(leo, "chat-reminder-disk-1005", GROUP) == ()
    assert rules_of(leo, "chat-reminder-disk-1005-2", GROUP) == ("Bash(date)",)


@pytest.mark.parametrize("rule", ["Bash", "Bash(*)", "Bash(:*)", "Read", "Read(~/**)", "Edit(//**)", "*"])
def test_a_wide_rule_is_not_even_asked_for(leo, rule):
    with pytest.raises(UsageError, match="too wide"):
        call(leo, "add_reminder", **DISK, tools=[rule])


def test_a_group_sees_and_changes_only_its_own_reminders(leo):
    call(leo, "add_reminder", **PILLS)
    assert call(leo, "list_reminders", GROUP) == "This chat has no reminders."
    for name in ("chat-reminder-pills", "heartbeat"):
        for tool in ("read_task", "change_task", "cancel_task"):
            with pytest.raises(UsageError, match="no reminder or task of that name"):
                call(leo, tool, GROUP, name=name)

    call(leo, "add_reminder", GROUP, **PILLS | {"message": "Worm the dog."})
    (line,) = call(leo, "list_reminders", GROUP).splitlines()
    assert "Worm the dog." in line
    with pytest.raises(UsageError, match="did not allow"):
        call(leo, "cancel_task", GROUP, answering(False, []), name="chat-reminder-pills-1005")
    call(leo, "cancel_task", GROUP, answering(True, []), name="chat-reminder-pills-1005")
    assert list(leo.config.tasks) == ["heartbeat", "chat-reminder-pills"]


@pytest.mark.parametrize(
    "key", ["command", "precheck", "workspace", "chat_id", "prompt_file", "permission_mode"]
)
def test_the_agent_cannot_ask_for_a_change_to_what_no_button_should_grant(leo, key):
    with pytest.raises(pydantic.ValidationError):
        call(leo, "change_task", name="heartbeat", **{key: "x"})


def test_a_change_of_tools_keeps_to_the_limits_of_a_new_reminder(leo):
    call(leo, "add_reminder", **DISK)
    name, asked = "chat-reminder-disk", []
    with pytest.raises(UsageError, match="too wide"):
        call(leo, "change_task", name=name, tools=["Bash"])
    with pytest.raises(UsageError, match="1440 paid runs"):
        call(leo, "change_task", name=name, schedule="* * * * *")
    with pytest.raises(UsageError, match="too long"):
        call(leo, "change_task", name=name, prompt="Look. " * 3000)

    call(leo, "change_task", ask=answering(True, asked), name=name, tools=["Bash(df:*)"])
    assert "> Bash(date)\n> Bash(df:*)" in asked[0]
    assert rules_of(leo, name, OWNER_ALONE) == ("Bash(date)", "Bash(df:*)")


def test_a_group_is_not_told_the_owners_defaults(leo):
    call(leo, "add_reminder", GROUP, **DISK)
    said = call(leo, "read_task", GROUP, name="chat-reminder-disk-1005")
    assert "Is the disk full?" in said
    assert "Bash(date)" not in said


def test_a_reminder_from_before_the_bot_goes_to_the_owner_and_not_to_the_group(home):
    leo = Leo(home, {"bot_token": "1:made-up", "chat_id": "7", "group_id": "-1009"})
    edit.add_task(leo.path, "chat-reminder-pills", {"schedule": "0 9 * * *", "message": "Now."})
    config = leo.config
    assert [address_of(config.telegram, task).chat_id for task in config.tasks.values()] == ["-1009", "7"]
