import pytest
from fork_rig import run_forked
from typer.testing import CliRunner

from leo_rig import LEO
from leopold_driver.cli.leo.app import build_app
from leopold_driver.leo.config import ConfigError, load_config

CONFIG = """\
agent: {name: ada}
telegram: {bot_token: "${NOT_SET}", chat_id: 1, topics: {alerts: 1, news: 3}}
defaults: {timezone: Asia/Tokyo}
tasks:
  once: {at: 2099-01-01 09:00, prompt: x, enabled: true}
  bad: {schedule: soon, prompt: x}
"""


@pytest.fixture(autouse=True)
def file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "leo.yaml").write_text(CONFIG)
    return tmp_path / "leo.yaml"


def task(*words):
    return CliRunner().invoke(build_app(), ["task", *words], catch_exceptions=False)


def add_by_answers(answers):
    return run_forked([LEO, "task", "add"], stdin=answers)


def test_the_list_survives_a_bad_task_and_an_unset_variable():
    result = task("list")
    assert result.exit_code == 0
    assert "once  enabled  once      sonnet  Thu 2099-01-01 09:00 (Asia/Tokyo)\nbad   broken" in result.output
    assert "leo.yaml:6: schedule" in result.output
    assert "${NOT_SET} is not set" in result.output


def test_a_task_is_added_by_flags_then_switched_and_removed(file, tmp_path):
    task("add", "早报", "--schedule", "@daily", "--prompt-file", "a/b.md", "--prompt", "Read.", "--silent")
    added = load_config().task("早报")
    assert (added.enabled, added.silent, added.prompt_file.read_text()) == (True, True, "Read.\n")
    task("disable", "早报", "-c", str(file))
    assert not load_config().task("早报").enabled
    assert "Next run" in task("-w", str(tmp_path), "enable", "早报").output
    task("remove", "早报")
    assert (file.read_text(), added.prompt_file.exists()) == (CONFIG, True)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--schedule", "@daily", "--prompt-file", "leo.yaml"], "already exists"),
        (["--schedule", "@daily", "--prompt-file", "a.md", "--topic", "sport"], "unknown topic"),
        (["--at", "2020-01-01 09:00"], "already passed"),
    ],
)
def test_a_refused_task_leaves_nothing_behind(file, tmp_path, flags, message):
    with pytest.raises(ConfigError, match=message):
        task("add", "a", "--prompt", "x", *flags)
    assert (file.read_text(), list(tmp_path.iterdir())) == (CONFIG, [file])


def test_add_asks_for_what_is_missing_and_again_after_a_bad_answer(tmp_path):
    done = add_by_answers("once\ndigest\n* * *\n0 8 * * MON\n\nSum up the week.\nopus\n2\ny\n")
    added = load_config().task("digest")
    assert (added.schedule, added.topic, added.silent) == ("0 8 * * MON", "news", True)
    assert added.settings.model == "opus"
    assert (tmp_path / "tasks/digest.md").read_text() == "Sum up the week.\n"
    assert '"* * *" is not a schedule' in done.stdout


def test_add_names_the_missing_flags_when_the_input_ends(file):
    done = add_by_answers("digest\n")
    assert (done.returncode, file.read_text()) == (2, CONFIG)
    assert "give --schedule, --prompt or --prompt-file" in done.stderr
