import pytest

from leopold_driver.brief.keys import BY_NAME
from leopold_driver.durations import seconds_in
from leopold_driver.leo.config.times import parse_duration


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("2 hours", 7200),
        ("1H 30 min", 5400),
        ("1h30m", 5400),
        (".5d", 43200),
        ("1500ms", 1.5),
        ("2 hrs.", 7200),
    ],
)
def test_a_brief_and_leo_read_a_length_of_time_alike(text, seconds):
    assert BY_NAME["item_timeout"].parse(text) == seconds
    assert parse_duration(text) == seconds


@pytest.mark.parametrize(
    "text", ["", "90", "h", "1h30", "2 months", "-5m", "1,5h", "1:30", "about 2h", "1e3s"]
)
def test_what_is_not_wholly_numbers_with_units_is_no_length_of_time(text):
    assert seconds_in(text) is None
