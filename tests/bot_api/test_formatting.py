import re

import pytest
from bot_api.rules import check_text
from hypothesis import given, settings
from hypothesis import strategies as st

from leopold_driver.telegram.client import _styled
from leopold_driver.telegram.formatting import chunks, unstyled
from leopold_driver.telegram.splitting import split
from leopold_driver.telegram.values import Chunk

FAMILY = "👨‍👩‍👧‍👦"
MARKS = [
    *("*", "**", "_", "__", "~~", "`", "\n```\n", "\n```", "\n", "\n\n", " ", "|", "||", "\n|-|-|\n", "\\"),
    *("\n# ", "\n> ", "\n- ", "\n  - ", "\n    ", "[", "](", ")", "![", "]: ", ' "', "<", ">", "<!--", "$"),
    *("](https://example.com/", "\n---\n", "\r\n", "😀", "\x00", "\ud83d"),
]


def styled(markdown):
    (chunk,) = chunks(markdown)
    return chunk.text, [(each.kind, chunk.text[each.start : each.end]) for each in chunk.entities]


def assert_sendable(found):
    for chunk in found:
        assert chunk.text.strip()
        check_text(chunk.text, _styled(chunk)["entities"] or [])


@pytest.mark.parametrize(
    "text",
    [
        "List<String> and Map<K, List<V>>",
        '<div class="x">\nhello\n</div>\n\n<!-- note -->',
        "a || b || c",
        "call __init__ in snake_case_name",
        "$x_1$ and $y_2$ cost $400-600K at S&P",
        "2*3*4 and x**2 + y**2",
        "src/**/a.py, tests/**/b.py and src/*/*.py",
        r"C:\repo\.git and \\server\share",
        "**never closed",
        "[1]: https://example.com/source",
        "| a | b |\n|---|---|\n| 1 | 2 | extra |",
        ">" * 50 + " deep",
        "*" * 1000 + "banner" + "*" * 1000,
        "#",
    ],
    ids=lambda text: text[:20],
)
def test_text_that_only_looks_like_markup_arrives_as_written(text):
    assert styled(text)[0] == text


@pytest.mark.parametrize(
    ("markdown", "text", "entities"),
    [
        (
            "# Day\r\n\r\n*a* ~~b~~",
            "Day\n\na b",
            [("bold", "Day"), ("italic", "a"), ("strikethrough", "b")],
        ),
        ("**$5**/month &amp; \\*", "$5/month & *", [("bold", "$5")]),
        ("```py\nif a:\n    b\n```", "if a:\n    b", [("pre", "if a:\n    b")]),
        ("> one\n>> two", "one\n\ntwo", [("blockquote", "one\n\ntwo")]),
        ("3. a\n7. b\n   - `c`", "3. a\n7. b\n    • c", [("code", "c")]),
        ("[`doc`](https://example.com/a_b)", "doc", [("text_link", "doc")]),
        ("[notes](/home/x.md) [x](javascript:go)", "notes (/home/x.md) x (javascript:go)", []),
        ("[app](http://localhost:80) <https://a.example>", "app (http://localhost:80) https://a.example", []),
        ("a|bb\n-|-\nccc|d", "a   | bb\n----+---\nccc | d", [("pre", "a   | bb\n----+---\nccc | d")]),
    ],
)
def test_markdown_becomes_entities(markdown, text, entities):
    assert styled(markdown) == (text, entities)


@settings(max_examples=150)
@given(st.lists(st.tuples(st.lists(st.sampled_from(MARKS), max_size=3), st.booleans()), max_size=25))
def test_no_word_is_dropped_whatever_markup_surrounds_it(pieces):
    source = "".join("".join(marks) + f"w{at}x" * word for at, (marks, word) in enumerate(pieces))
    found = chunks(source)
    shown = " ".join(
        unstyled(chunk).text + "".join(each.language for each in chunk.entities) for chunk in found
    )
    assert sorted(re.findall(r"w\d+x", shown)) == sorted(re.findall(r"w\d+x", source))
    assert_sendable(found)


RUNS = [
    ("😀" * 20, "😀" * 20),
    ("**b** ", "b"),
    ("***i*** ", "i"),
    ("word " * 8, "word" * 8),
    (f"[l](https://example.com/{'p' * 150}) ", "l"),
    ("\n\n```\n" + "code\n" * 9 + "```\n\n", "code" * 9),
]


@settings(max_examples=15)
@given(st.lists(st.tuples(st.sampled_from(RUNS), st.sampled_from([1, 60, 130])), min_size=1, max_size=4))
def test_long_text_is_split_within_every_limit_and_keeps_its_order(runs):
    found = chunks(" ".join(source * times for (source, _), times in runs))
    assert_sendable(found)
    shown = "".join("".join(chunk.text.split()) for chunk in found)
    assert shown == "".join(text * times for (_, text), times in runs)


@pytest.mark.parametrize("emoji", ["😀", FAMILY, "🇧🇷", "👍🏽", "1️⃣", "e\u0301"])
def test_a_cut_never_falls_inside_an_emoji(emoji):
    for lead in range(4084, 4097):
        found = split(Chunk("a" * lead + emoji * 14))
        assert [chunk.text.lstrip("a").replace(emoji, "") for chunk in found] == ["", ""]


def test_a_text_of_exactly_the_limit_is_one_message():
    assert [len(chunks("😀" * count)) for count in (2048, 2049)] == [1, 2]


def test_a_long_code_block_stays_code_and_keeps_its_indentation():
    found = chunks("```py\n" + "    x = 1\n" * 900 + "```")
    assert [(each.start, each.end, each.language) for chunk in found for each in chunk.entities] == [
        (0, len(chunk.text), "py") for chunk in found
    ]
    assert "\n".join(chunk.text for chunk in found) == "\n".join(["    x = 1"] * 900)


def test_no_style_is_lost_to_the_cap_on_entities():
    assert [len(chunk.entities) for chunk in chunks("**b** " * 250)] == [100, 100, 50]
