from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from leopold_driver.leo.config import ConfigError, load_config
from leopold_driver.leo.config.edit import add_task, remove_task, set_enabled, set_values

FIELDS = {"schedule": "*/5 * * * *", "prompt": "no"}
WRITTEN = """\
# 我的助手 😀
telegram: {bot_token: '1:a', chat_id: 007}
tasks:
    # Mornings.
    news:
        enabled:   off   # for now
        schedule: 0 8 * * *
        prompt: |
            Read the news.
        # model: opus

# The end.
defaults:
    model: haiku
"""
LAYOUTS = [
    WRITTEN,
    "\ufeff" + WRITTEN.replace("\n", "\r\n"),
    'tasks: {news: {schedule: "@daily", prompt: x,},}',
    '{"tasks": {"news": {"schedule": "@daily", "prompt": "x"}}}\n',
    'x-a: &a {schedule: "@daily", prompt: x}\ntasks:\n  news: *a\n',
    "---\ntasks:\n  news:\n    schedule: 0 8 * * *\n    prompt: x\n    enabled:\n...\n",
    "tasks:\n  news:\n    schedule: 0 8 * * *\n    prompt: x\n    channels:\n    - a",
]


@pytest.fixture
def file(tmp_path):
    file = tmp_path / "leo.yaml"
    file.write_bytes(WRITTEN.encode())
    return file


def test_an_edit_changes_only_its_own_bytes(file):
    set_enabled(file, "news", True)
    assert file.read_text() == WRITTEN.replace("off  ", "true  ")
    add_task(file, "off", {**FIELDS, "model": None})
    added = '    "off":\n        schedule: "*/5 * * * *"\n        prompt: "no"\n'
    assert file.read_text() == WRITTEN.replace("off  ", "true  ").replace("opus\n", f"opus\n{added}")


@pytest.mark.parametrize("text", LAYOUTS, ids=range(len(LAYOUTS)))
def test_every_layout_can_be_edited(file, text):
    file.write_bytes(text.encode())
    add_task(file, "早报", FIELDS)
    set_enabled(file, "news", True)
    set_values(file, {"agent.name": "ada"})
    config = load_config(file)
    assert (config.name, list(config.tasks), config.task("news").enabled) == ("ada", ["news", "早报"], True)
    remove_task(file, "news")
    remove_task(file, "早报")
    add_task(file, "again", FIELDS)
    assert list(load_config(file).tasks) == ["again"]
    assert file.read_bytes().count(b"\r\n") == (file.read_bytes().count(b"\n") if "\r" in text else 0)


def test_any_prompt_reads_back_and_removing_it_restores_the_file(file):
    @settings(max_examples=25)
    @given(st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1))
    def check(prompt):
        add_task(file, "new", {**FIELDS, "prompt": prompt})
        assert load_config(file).task("new").prompt == prompt
        remove_task(file, "new")
        assert file.read_text() == WRITTEN

    check()


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda file: add_task(file, "news", FIELDS), "already a task"),
        (lambda file: add_task(file, "NEWS", FIELDS), "already named"),
        (lambda file: add_task(file, "../x", FIELDS), "cannot name a task"),
        (lambda file: add_task(file, "a", {**FIELDS, "timezone": "Mars"}), "unknown time zone"),
        (lambda file: add_task(file, "a", {**FIELDS, "prompt": "x" * 2**20}), "1 MiB"),
        (lambda file: add_task(file, "a", {**FIELDS, "prompt": "caf\udce9"}), "UTF-8"),
        (lambda file: remove_task(file, "new"), 'did you mean "news"'),
        (lambda file: set_values(file, {"telegram.chat_id": "me"}), "not a chat's id"),
    ],
)
def test_a_refused_edit_writes_nothing(file, edit, message):
    with pytest.raises(ConfigError, match=message):
        edit(file)
    assert file.read_text() == WRITTEN


def test_an_edit_never_reaches_another_task_through_an_anchor(file):
    file.write_text('tasks:\n  a: &a {schedule: "@daily", prompt: x}\n  b: {<<: *a}\n')
    with pytest.raises(ConfigError, match="by hand"):
        set_enabled(file, "a", True)
    set_enabled(file, "b", True)
    assert [task.enabled for task in load_config(file).tasks.values()] == [False, True]


def test_a_broken_task_can_be_disabled_and_removed_but_not_enabled(file):
    file.write_text("heartbeat: {interval: 1h}\ntasks:\n  bad: {schedule: never, prompt: x}\n")
    set_enabled(file, "heartbeat", True)
    set_enabled(file, "bad", False)
    with pytest.raises(ConfigError, match="not a schedule"):
        set_enabled(file, "bad", True)
    remove_task(file, "bad")
    assert file.read_text() == "heartbeat: {interval: 1h, enabled: true}\ntasks:\n"


def test_a_file_with_a_token_becomes_private_and_a_link_stays_a_link(file, tmp_path):
    file.chmod(0o644)
    (link := tmp_path / "link.yaml").symlink_to(file)
    set_enabled(link, "news", True)
    assert (link.is_symlink(), file.stat().st_mode & 0o777) == (True, 0o600)


def test_a_missing_file_is_made(tmp_path):
    file = tmp_path / "new/leo.yaml"
    set_values(file, {"telegram.bot_token": "1:a", "telegram.chat_id": "5", "telegram.topics": {"on": 2}})
    assert file.read_text() == 'telegram:\n  bot_token: "1:a"\n  chat_id: "5"\n  topics:\n    "on": 2\n'


def test_edits_at_once_lose_nothing(file):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda number: add_task(file, f"t{number}", FIELDS), range(16)))
    assert len(load_config(file).tasks) == 17
