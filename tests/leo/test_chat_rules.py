"""The chat's decisions that need no process."""

from pathlib import PurePath

import anyio
import pytest
from hypothesis import given
from hypothesis import strategies as st

from leo_rig import Leo
from leopold_driver.leo.agent import prepare_agent
from leopold_driver.leo.assistant import process_pool, setbacks
from leopold_driver.leo.assistant.approvals import CONVERSATION, Approvals, shown_call
from leopold_driver.leo.chat.incoming.attachments import safe_name
from leopold_driver.session import Outcome, Reply
from leopold_driver.session.watch import Watch
from leopold_driver.telegram.formatting import render


@given(st.text() | st.text("./\\ a\0𝒜", max_size=400))
def test_any_file_name_becomes_one_short_part_of_a_path(name):
    safe = safe_name(name)
    assert PurePath("inbox", safe).parts == ("inbox", safe)
    assert not safe.startswith(".")
    assert "\0" not in safe
    assert len(safe.encode()) <= 208


@given(st.text("`*_[]()<>#~| \nab", min_size=1).map(lambda text: f"x{text}x"))
def test_the_owner_sees_a_command_exactly_as_it_would_run(command):
    shown = render(shown_call("Bash", {"command": command}))
    assert shown.text == f"Bash\n{command}"
    assert [entity.kind for entity in shown.entities] == ["pre"]


@pytest.mark.parametrize("outcome", sorted(set(Outcome) - {Outcome.LIMITED}))
def test_only_a_usage_limit_is_tried_without_end(outcome):
    assert setbacks.retry_for(Reply(outcome), [outcome] * 7, fresh=False, now=0, zone="UTC") is None
    assert setbacks.in_words(Reply(outcome))


def test_the_word_for_silence_is_never_sent_and_a_lost_login_asks_for_the_message_again():
    assert "nothing to add" in setbacks.in_words(Reply(Outcome.ANSWERED, "NO_REPLY"))
    assert setbacks.in_words(Reply(Outcome.ANSWERED, "NO_REPLY"), asked=False) == ""
    assert setbacks.in_words(Reply(Outcome.ANSWERED, "Saved.\n\nNO_REPLY")) == "Saved."
    assert "send your message again" in setbacks.in_words(Reply(Outcome.NO_LOGIN))


@pytest.mark.anyio
async def test_a_grant_never_covers_the_whole_shell_the_home_or_a_dotfile(home):
    config, approvals, asked = Leo(home).config, Approvals(), []
    permissions = prepare_agent(config).permissions

    async def choose(text, labels):
        asked.append(text)
        return CONVERSATION

    async def asks(tool, **fields):
        asked.clear()
        assert (
            await approvals.hear(config, tool, fields, permissions.check(tool, fields), choose, None)
        ).allowed
        return bool(asked)

    commands = ("LC_ALL=C ls", "LC_ALL=C ls", "LC_ALL=C pwd", "'*' x")
    assert [await asks("Bash", command=command) for command in commands] == [True, False, True, True]
    expected = {
        **dict.fromkeys(["todo.txt", "more.txt", "../above.txt", "*/x", "notes/a.md"], True),
        **dict.fromkeys(["notes/b.md", "notes/deep/c.md"], False),
        **dict.fromkeys(["notes/.envrc", "notes/.vscode/tasks.json", ".config/a/b"], True),
    }
    assert {name: await asks("Write", file_path=str(home / name)) for name in expected} == expected
    assert approvals.rules == [f"Edit(/{home.resolve()}/notes/**)"]


@pytest.mark.anyio
async def test_a_newcomer_displaces_only_whoever_has_been_idle_for_longest(monkeypatch):
    monkeypatch.setattr(process_pool, "MOST_WARM", 3)
    room = process_pool.ProcessPool(Watch())
    for holder in "abc":
        await room.take(holder)
    for holder in "cb":
        room.mark(holder, idle=True)
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(room.take, "d")
        await anyio.wait_all_tasks_blocked()
        assert [holder for holder in "abc" if room.is_wanted(holder)] == ["c"]
        room.leave("c")
        assert not room.is_wanted("b")
