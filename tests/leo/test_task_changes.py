"""What a change to a task shows, what it writes, and what the ticks after it do."""

import codecs
from datetime import datetime

import pytest

from chat_rig import Talk, chatting
from leo_rig import Leo
from leopold_driver.errors import UsageError
from leopold_driver.leo.memory import history
from leopold_driver.leo.schedule import outlook, tick, ticking
from leopold_driver.leo.setup.readiness import examine_tasks
from leopold_driver.leo.task_changes import Request, carry_out, propose
from leopold_driver.leo.tasks import health, runs
from leopold_driver.testing import Call
from leopold_driver.text import revealed, unseen_in

SEVEN = datetime.fromisoformat("2025-06-04T07:00+09:00").timestamp()  # A Wednesday.
HOUR, DAY = 3600, 86400
YAML = """\
agent: {name: leo, workspace: .}
defaults: {timezone: Asia/Tokyo, allowed_tools: ["Bash(date)"]}
heartbeat:
  interval: 1h   # often enough
tasks:
  # Mornings.
  news:
    schedule: "0 7 * * *"  # before the train
    prompt: |  # keep it short
      Sum up the news.

    enabled: true
  pills: {schedule: "0 9 * * *", message: Take your pills.}
  base: &base {schedule: "0 1 * * 1", prompt_file: HEARTBEAT.md, bypass_permissions: true}
  copy: {<<: *base, allowed_tools: ["Bash(ls)"]}
  once: {at: "2025-06-01 09:00", message: Hello.}
"""


@pytest.fixture
def leo(home, monkeypatch):
    monkeypatch.setattr(ticking, "_start", lambda config, claim, *_: ticking._close(config, claim) or True)
    leo = Leo(home)
    leo.path.write_text(YAML)
    return leo


def change(leo, name="news", /, now=SEVEN - HOUR, skip="", unskip=False, add="", cancel=False, **fields):
    proposal = propose(leo.config, Request(name, fields, add, skip, unskip, cancel), now)
    carry_out(leo.config, proposal, now)
    return proposal.words


def starts(leo, *offsets):
    config = leo.config
    return [offset for offset in offsets if "news" in tick(config, SEVEN + offset)]


def outcomes(leo):
    return [(run.outcome, run.due - SEVEN) for run in runs.recent(leo.config, "news")]


@pytest.mark.parametrize(("mark", "newline"), [(b"", "\n"), (codecs.BOM_UTF8, "\r\n")])
def test_only_what_was_asked_for_changes_in_the_files(leo, mark, newline):
    def saved(text):
        return mark + text.replace("\n", newline).encode()

    leo.path.write_bytes(saved(YAML))
    checklist = leo.workspace / "HEARTBEAT.md"
    checklist.write_bytes(saved("- Tide.\n"))

    words = change(leo, schedule="0 8 * * *", add="Mention the weather.")
    change(leo, "heartbeat", interval="2h", add="- Wind.")

    expected = YAML.replace("0 7 *", "0 8 *").replace("news.\n", "news.\n      Mention the weather.\n")
    assert leo.path.read_bytes() == saved(expected.replace("1h ", '"2h" '))
    assert checklist.read_bytes() == saved("- Tide.\n- Wind.\n")
    assert "Was: At 07:00 every day (Asia/Tokyo)\nNow: At 08:00 every day" in words
    assert "  Sum up the news.\n+ Mention the weather." in words
    assert "Next runs:\n  Wed 2025-06-04 08:00\n  Thu 2025-06-05 08:00" in words


@pytest.mark.parametrize(
    ("name", "asked", "shown"),
    [
        ("news", {"schedule": "*/5 * * * *"}, ["288 paid runs a day (was 1 paid run a day)", "> Bash(date)"]),
        ("copy", {"schedule": "0 1 * * *"}, ["(was 1 paid run a day, on 4 of the next 30", "ANYTHING"]),
        ("copy", {"enabled": True}, ["Resume it.", "ANYTHING"]),
        ("copy", {"allowed_tools": ()}, ["allowed_tools: Bash(date) (was Bash(ls))"]),
        ("pills", {"prompt": "Nag me."}, ["It called no model", "> Bash(date)", "- Take your", "+ Nag me."]),
        ("news", {"model": "opus"}, ["model: opus (was sonnet)"]),
        ("news", {"command": "ls\nNext runs:"}, ["unchecked:\n> ls\n> Next runs:"]),
        ("heartbeat", {"add": "- Wind."}, ["base has the same prompt file", "copy has the", "ANYTHING"]),
    ],
)
def test_whatever_lets_a_task_do_more_is_shown_with_what_it_may_do(leo, name, asked, shown):
    words = change(leo, name, **asked)
    assert [piece for piece in shown if piece not in words] == []


@pytest.mark.parametrize(
    ("name", "asked", "cause"),
    [
        ("base", {"enabled": True}, "anchor"),
        ("once", {"enabled": True}, "time has passed"),
        ("once", {"skip": "next"}, "only once"),
        ("news", {"at": "2025-06-03 09:00"}, "time has passed"),
        ("news", {"until": "2025-06-03"}, "has passed"),
        ("news", {"skip": "2025-06-05 08:00"}, "no run to come"),
        ("news", {"prompt": " "}, "empty"),
        ("news", {"model": "sonet"}, "did you mean"),
        ("news", {"prompt_file": "USER.md", "prompt": "Hi."}, "already exists"),
        ("news", {"prompt_file": "leo.yaml", "add": "Hi."}, "settings"),
        ("news", {"schedule": "0 25 * * *"}, "not a schedule"),
        ("heartbeat", {"schedule": "@daily"}, "start_hour"),
        ("heartbeat", {"enabled": True, "skip": "2025-06-05"}, "more than once"),
        ("pills", {"add": "And water."}, "no prompt"),
    ],
)
def test_a_change_that_is_refused_writes_nothing(leo, name, asked, cause):
    with pytest.raises(UsageError, match=cause):
        change(leo, name, **asked)
    assert leo.path.read_text() == YAML


def test_cancelling_a_task_does_not_wake_the_section_that_it_hid(leo):
    leo.path.write_text(YAML.replace("  once:", "  heartbeat:"))
    with pytest.raises(UsageError, match="another heartbeat"):
        change(leo, "heartbeat", cancel=True)


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("leo.yaml", "Bash(date)", "Bash"),
        ("leo.yaml", "0 1 * * 1", "0 2 * * 1"),
        ("HEARTBEAT.md", "tide", "moon"),
    ],
)
def test_nothing_is_written_if_what_was_shown_no_longer_holds(leo, file, old, new):
    proposal = propose(leo.config, Request("heartbeat" if "Bash" in old else "copy", add_to_prompt="- Wind."))
    leo.write(file, leo.read(file).replace(old, new))
    with pytest.raises(UsageError, match="nothing was done"):
        carry_out(leo.config, proposal)
    assert "Wind" not in leo.read("HEARTBEAT.md")


def test_a_change_to_another_task_meanwhile_is_kept(leo):
    proposal = propose(leo.config, Request("news", {"enabled": False}))
    change(leo, "pills", cancel=True)
    carry_out(leo.config, proposal)
    assert "pills" not in leo.config.tasks
    assert not leo.config.task("news").enabled


def test_a_changed_prompt_file_is_in_the_memorys_history(leo):
    change(leo, "heartbeat", prompt="- Wind.")
    assert len(history.changes(leo.config)) == 1


def test_text_cannot_hide():
    assert revealed("a\u200bb\U000e0041\u202e\r\u2028") == "a<U+200B>b<U+E0041><U+202E><U+000D><U+2028>"
    assert revealed("a" + " " * 500 + "b") == "a <500 spaces> b"
    assert revealed("❤️\ufe0f\ufe01") == "❤️<U+FE0F><U+FE01>"
    ordinary = "👩\u200d💻 é 歯 می\u200cروم\n\tx"
    assert revealed(ordinary) == ordinary
    assert unseen_in(f"{ordinary} 1\ufe0f\u20e3 a\u200d\u3164") == ["\u200d", "\u3164"]


def test_a_skip_leaves_out_one_run_and_says_so(leo):
    assert "Skip Thu 2025-06-05 07:00." in change(leo, skip="2025-06-05")
    assert outlook(leo.config, leo.config.task("news"), SEVEN + 1) == (
        "next run Fri 2025-06-06 07:00; skipping Thu 2025-06-05 07:00"
    )
    assert starts(leo, 0, DAY, DAY + 60, 2 * DAY) == [0, 2 * DAY]
    assert outcomes(leo) == [("skipped", DAY)]
    assert leo.path.read_text() == YAML


def test_a_skip_that_is_slept_through_is_not_missed(leo):
    change(leo, skip="next")
    assert starts(leo, -60, 5 * HOUR) == []
    assert outcomes(leo) == [("skipped", 0)]


def test_a_skip_can_be_taken_back_but_not_made_too_late(leo):
    change(leo, skip="next")
    assert "Drop the skip of Wed" in change(leo, unskip=True)
    proposal = propose(leo.config, Request("news", skip="next"), SEVEN - 1)
    with pytest.raises(UsageError, match="passed before the answer"):
        carry_out(leo.config, proposal, SEVEN + 1)
    assert starts(leo, 1) == [1]


def test_a_task_moved_to_later_on_a_day_when_it_has_run_does_not_run_twice(leo):
    assert starts(leo, 0) == [0]
    assert "due once today already" in change(leo, now=SEVEN + 600, schedule="0 8 * * *")
    assert starts(leo, HOUR, DAY, DAY + HOUR) == [DAY + HOUR]


@pytest.mark.parametrize("late", [30, 600])
def test_a_task_moved_to_a_time_just_gone_does_not_catch_up(leo, late):
    starts(leo, -2 * HOUR)
    change(leo, now=SEVEN - HOUR + late, schedule="0 6 * * *")
    assert starts(leo, -HOUR + late + 1, 0, DAY - HOUR) == [DAY - HOUR]
    assert outcomes(leo) == []


def test_a_task_ends_after_its_last_day_and_makes_up_nothing_when_given_longer(leo):
    change(leo, until="2025-06-05")
    assert starts(leo, 0, DAY, 2 * DAY, 3 * DAY) == [0, DAY]
    assert outlook(leo.config, leo.config.task("news"), SEVEN + 2 * DAY) == "ended"
    leo.path.write_text(leo.path.read_text().replace("2025-06-05", "2025-07-01"))
    assert starts(leo, 3 * DAY + 600, 4 * DAY) == [4 * DAY]
    assert outcomes(leo) == []


def test_a_task_that_has_ended_is_not_failing(leo):
    runs.record_unstarted(leo.config, "news", runs.Ending.FAILED, SEVEN, "No network.")
    assert health.trouble(leo.config, "news")
    change(leo, until="2025-06-05")
    assert not health.trouble(leo.config, "news")
    assert "Ended: news" in [finding.detail for finding in examine_tasks(leo.config)]
    assert ["news", "ended"] in [line.split()[:2] for line in leo.command("task", "list").stdout.splitlines()]


def test_the_terminal_shows_the_change_and_asks(leo):
    assert "Pause it." in leo.command("task", "edit", "news", "--pause").stdout
    assert leo.path.read_text() == YAML
    leo.command("task", "edit", "news", "--pause", stdin="y\n")
    assert not leo.config.task("news").enabled
    leo.command("task", "edit", "news", "--resume", "--yes")
    assert leo.path.read_text() == YAML


def test_the_owner_changes_and_cancels_their_own_task_from_the_phone(home, telegram, model):
    leo, talk = Leo.with_bot(home, telegram), Talk(telegram, model)
    with chatting(leo):
        talk.say(
            "Have it check the weather too. No, cancel it",
            Call("mcp__leopold__change_task", {"name": "heartbeat", "add_to_prompt": "- ``` **Weather**."}),
            Call("mcp__leopold__cancel_task", {"name": "heartbeat"}),
            ending := talk.ending(),
        )
        question = talk.buttons("+ - ``` **Weather**.")
        assert "Weather" not in leo.read("HEARTBEAT.md")
        telegram.press(question, "Allow")
        telegram.press(talk.buttons("Cancel heartbeat for good"), "Allow")
        telegram.wait_for_text(ending.text)
    assert leo.read("HEARTBEAT.md").endswith("tide.\n- ``` **Weather**.\n")
    assert not leo.config.tasks


def test_a_pause_until_a_day_is_not_taken_for_an_end(leo):
    with pytest.raises(UsageError, match="does not end a pause"):
        change(leo, enabled=False, until="2025-06-09")


def test_lines_that_end_in_a_bare_cr_stay_so_and_a_stray_one_is_named(leo):
    fields = {"model": "haiku", "add": "And the weather."}
    change(leo, **fields)
    expected = leo.path.read_bytes().replace(b"\n", b"\r")
    leo.path.write_bytes(YAML.replace("\n", "\r").encode())
    change(leo, **fields)
    assert leo.path.read_bytes() == expected
    leo.path.write_bytes(YAML.replace("true\n  pills", "true\r  pills").encode())
    with pytest.raises(UsageError, match=r":12: a carriage return"):
        change(leo, model="haiku")
