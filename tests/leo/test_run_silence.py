import pytest
from hypothesis import given
from hypothesis import strategies as st

from leopold_driver.leo.tasks.answer import answer_in
from leopold_driver.leo.tasks.silence import for_person, is_empty_checklist, is_silent
from leopold_driver.session import Outcome, Reply

WORDS = st.sampled_from(["NO_REPLY", "HEARTBEAT_OK", "no_reply", r"NO\_REPLY"])
DECORATION = st.text("*_`\"'[]().!>#- \r\n✅", max_size=6)


@given(DECORATION, WORDS, DECORATION)
def test_the_word_is_silence_however_it_is_decorated(before, word, after):
    assert is_silent(before + word + after)


@given(WORDS, st.sampled_from(["Disk full", "磁盘已满", "3", "Not all good"]), DECORATION)
def test_a_report_beside_the_word_is_a_report(word, report, between):
    assert not is_silent(f"{word}{between} {report}")
    assert not is_silent(f"{report} {between}{word}")


def test_blank_and_stock_replies_are_silence_but_plain_words_are_not():
    assert all(map(is_silent, [" ", "```text\nNO_REPLY\n```", "<b>NO_REPLY</b>", "All clear.\n\nNO_REPLY"]))
    assert not any(map(is_silent, ["No reply", "👍", "All clear."]))


@given(WORDS, DECORATION, DECORATION)
def test_the_word_never_reaches_a_person(word, before, after):
    shown = for_person(f"Gale. {before.replace('_', '')}{word}{after.replace('_', '')} Reef now.")
    assert word not in shown
    assert shown.startswith("Gale.")
    assert shown.endswith("Reef now.")


def test_the_word_takes_its_wrapping_with_it_and_nothing_else():
    strays = ("Gale. NO_REPLY", "**HEARTBEAT_OK**\r\nGale.", "Gale. _NO_REPLY_", "Gale.\n```\nNO_REPLY\n```")
    assert {for_person(stray) for stray in strays} == {"Gale."}
    for whole in ("Mail from no_reply@example.com", "Set SEND_NO_REPLY", "    code\n"):
        assert for_person(whole) == whole


@pytest.mark.parametrize("text", ["", "# Checks\r\n\r\n- [ ]\r\n* \r\n1.\r\n---", "<!-- Add\nchecks -->\n"])
def test_a_checklist_with_no_words_in_it_is_empty(text):
    assert is_empty_checklist(text)
    assert not is_empty_checklist(f"{text}\n- [ ] Check the tide")
    assert not is_empty_checklist(f"{text}\n#general needs a summary")


def test_an_answer_that_sounds_like_narration_beats_a_nod():
    said = "Looking at your calendar, you are free at 3."

    assert answer_in(Reply(Outcome.ANSWERED, "ok", earlier=(said,))) == said


def test_an_address_keeps_the_word_for_silence():
    assert for_person("See https://x.example/no_reply/a") == "See https://x.example/no_reply/a"
