"""Leopold on the phone."""

import json
import string

import anyio
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from chat_rig import chatting
from leo_rig import Leo
from leopold_driver import Brief
from leopold_driver.brief import read_decisions
from leopold_driver.driver.journal.file import Journal
from leopold_driver.driver.journal.folder import StateFolder
from leopold_driver.driver.journal.records import ItemSetAside, RunStarted
from leopold_driver.driver.notify import news_of
from leopold_driver.driver.states import State
from leopold_driver.errors import UsageError
from leopold_driver.leo import drives
from leopold_driver.leo.drives import news
from leopold_driver.leo.drives.wording import literal
from leopold_driver.telegram import Chunk
from leopold_driver.telegram.formatting import render
from rig import ask, bash, cast, heard_by, in_turn, report, ruling, states, wait_for


@pytest.fixture
def leo(home, telegram):
    return Leo.with_bot(home, telegram)


def send(leo, fields):
    anyio.run(news.send_news, leo.config, news.parse_news(json.dumps(fields)))


def park(here, *options):
    """Park item 1 in the journal as a drive does, and give the news of it."""
    brief = Brief.load(here.brief)
    item, folder = brief.plan.items[0], StateFolder(brief.plan_path)
    folder.inbox.mkdir(parents=True, exist_ok=True)
    is_first, journal = not folder.journal.exists(), Journal(folder.journal)
    if is_first:
        journal.append(RunStarted(str(brief.plan_path), str(brief.workspace)))
    event = ItemSetAside(
        State.PARKED, "Which?", item.text, item.fingerprint, "Which?", options, item=1, key=item.key
    )
    journal.append(event)
    return news_of(event, brief)


def test_a_parked_item_is_answered_by_button_and_finished_by_the_running_driver(
    leo, telegram, model, project, tmp_path, monkeypatch
):
    # The second item keeps the drive running, and leaves a leo.yaml where `leo notify` starts.
    decoy = f"telegram: {{bot_token: '{telegram.token}', chat_id: 666, api_url: '{telegram.api_url}'}}"
    plan = f"- [ ] Store\n- [ ] @tool until test -e {tmp_path}/go; do sleep 0.05; done\n"
    here = project(plan, "- notify: leo\n- review: off", {"leo.yaml": decoy})
    store = in_turn([ask("Drop the table?", "Keep it", "Drop it")], [bash("echo kept > store"), report()])
    model.script = cast({"Store": store}, judge=ruling(clause="", reversible=False, clear=False))
    news.receive_news_here(leo.config)
    with monkeypatch.context() as shell:
        shell.setenv("XDG_STATE_HOME", str(tmp_path / "the shell's state"))
        driver = here.start()

    with driver, chatting(leo):
        try:
            question = telegram.wait_for_text("item 1 needs you")
            telegram.press(question, "Drop it", sender=telegram.stranger_id)
            telegram.press(question, "Keep it")
            telegram.wait_for_text("The running drive took it")
            telegram.press(question, "Drop it")
            telegram.wait_for_text("answered already: Keep it")
        finally:
            (tmp_path / "go").touch()
        assert driver.wait() == 0, driver.stdout.read()
        telegram.wait_for_text("leopold report")

    assert f"leopold answer '{here.brief}' 1" in question.text
    assert here.plan.count("[x]") == 2
    assert here.read("store") == "kept\n"
    assert "Keep it" in heard_by(model, "worker")[-1].prompt
    assert [past.decision for past in read_decisions(here.brief / "DECISIONS.md")] == ["Keep it"]
    assert {sent.chat_id for sent in telegram.sent} == {telegram.group_id}
    assert not any(fields.get("chat_id") == "666" for _, fields in telegram.calls)


def test_a_reply_finds_its_item_by_key_and_an_old_button_answers_no_newer_question(leo, telegram, project):
    here = project("- [ ] Store\n")
    for question in [park(here, "Keep", "Drop")] * 2 + [park(here, "Keep", "Drop")]:
        send(leo, question)
    old, new = telegram.sent
    here.write(".leopold/PLAN.md", "- [ ] Added since\n- [ ] Store\n")

    assert "out of date" in drives.press(leo.config, old.buttons["Drop"])
    assert here.decisions == ""
    said = drives.answer(drives.question_in(leo.config, new.chat_id, new.message_id), "Archive it first")

    assert "item 2 has your answer" in said
    assert f"leopold drive '{here.brief}'" in said
    assert "Archive it first" in here.decisions
    assert drives.question_in(leo.config, new.chat_id, new.message_id + 1) is None
    for data in ("d:", "d:nothing:0", new.buttons["Keep"][:-1] + "9"):
        assert "too old" in drives.press(leo.config, data)


def test_only_done_ticks_a_human_item(leo, telegram, project):
    here = project("- [ ] @human Sign\n")
    here.drive()
    send(leo, news_of(here.heard("item_set_aside")[0], Brief.load(here.brief)))
    (question,) = telegram.sent

    asked = drives.question_in(leo.config, question.chat_id, question.message_id)
    assert "Not ticked" in drives.answer(asked, "not done yet")
    assert "[x]" not in here.plan
    assert "is ticked" in drives.press(leo.config, question.buttons["Done"])
    assert "[x]" in here.plan


def test_the_overview_puts_running_drives_first_and_its_button_stops_only_that_drive(leo, project, tmp_path):
    assert drives.overview(leo.config) == ("There are no drives yet.", [])
    here = project(f"- [ ] @tool touch {tmp_path}/began; sleep 100\n")

    def while_driving(act):
        (tmp_path / "began").unlink(missing_ok=True)
        with here.start() as driver:
            try:
                wait_for((tmp_path / "began").exists)
                return act(driver)
            finally:
                driver.terminate()

    def first(driver):
        park(type(here)(tmp_path / "later", "- [ ] Store\n", git=False))
        text, (button,) = drives.overview(leo.config)
        assert text.index("my project**: running") < text.index("parked")
        assert "Stopped" in drives.press(leo.config, button.data)
        assert driver.wait() == 4
        return button

    def second(driver):
        assert "had ended already" in drives.press(leo.config, button.data)
        assert driver.poll() is None

    button = while_driving(first)
    while_driving(second)


@given(st.lists(st.text(string.punctuation + "a1 ", min_size=1, max_size=12).map(str.rstrip).filter(bool)))
@example(["~/.leopold/PLAN.md C:\\x", "1. one", "    - [ ] &amp; <http://a.b>", "==="])
def test_a_drives_words_arrive_as_they_are(lines):
    assert render(literal("\n".join(lines))) == Chunk("\n".join(lines))


def test_long_options_are_given_whole_and_the_token_is_not(leo, telegram, project):
    options = [f"{'Keep the very long table of customers ' * 3}{end}" for end in ("here", "there")]
    send(leo, park(project("- [ ] Store\n", git=False), *options) | {"body": f"It has {telegram.token}."})

    (question,) = telegram.sent
    assert [label[:7] for label in question.buttons] == ["1) Keep", "2) Keep"]
    assert f"2) {options[1]}" in question.text
    assert "It has [redacted]." in question.text


@pytest.mark.parametrize(
    "payload", ["", "[]", '{"title": " "}', '{"title": "a", "options": [1]}', "[" * 9999]
)
def test_malformed_news_is_refused(payload):
    with pytest.raises(UsageError, match="should be"):
        news.parse_news(payload)


def test_news_goes_to_the_chats_leo_or_the_usual_one_and_never_to_the_folders(leo, home, monkeypatch):
    monkeypatch.chdir(leo.workspace)
    with pytest.raises(UsageError, match="no Leo to send with"):
        news.config_for_drives()
    usual = leo.write(home / "leo/leo.yaml", "agent: {name: usual}\n")
    assert news.config_for_drives().path == usual
    news.receive_news_here(leo.config)
    assert news.config_for_drives().path == leo.path
    leo.path.unlink()
    assert news.config_for_drives().path == usual


def test_a_drive_says_why_leo_could_not_send(project):
    here = project("- [ ] @tool true\n", "- notify: leo")
    assert states(here.drive()) == ["verified"]
    assert any("no Leo to send with" in str(event) for event in here.events)
