import json
from dataclasses import asdict, replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from leopold_driver.brief import Decision, append_decision, last_decision_number, read_decisions

DECISION = Decision(
    1,
    "--json's shape",
    "Add it",
    1.7e9,
    "worker",
    "List<T> or map?",
    False,
    "Be plain",
    "A list",
    "a < b",
    "Swap",
    True,
)


def test_a_decision_is_logged_once_and_reads_back(tmp_path):
    path = tmp_path / "DECISIONS.md"
    assert (last_decision_number(path), read_decisions(path)) == (0, ())
    second = replace(DECISION, number=7, by="owner", reversible=None, clause="", review=False)
    for decision in (DECISION, second, replace(DECISION, why="again")):
        append_decision(path, Decision(**json.loads(json.dumps(asdict(decision)))))
    assert (last_decision_number(path), read_decisions(path)) == (7, (DECISION, second))
    assert "\n## D1 — --json's shape\n" in path.read_text()


@pytest.mark.parametrize(
    "earlier",
    [
        b"\xef\xbb\xbf# Log\r\n\r\nno end",
        b"<!--\r\n## D1 - a\r\n-->\r\n",
        b"```\r\n## D4\r\n",
        b"<!-- open\r\n",
        b"caf\xe9\r\n",
    ],
)
def test_appending_keeps_earlier_bytes_and_line_ends_and_passes_over_examples(tmp_path, earlier):
    path = tmp_path / "DECISIONS.md"
    path.write_bytes(earlier)
    assert last_decision_number(path) == 0
    append_decision(path, DECISION)
    assert path.read_bytes().startswith(earlier)
    assert b"\n" not in path.read_bytes().replace(b"\r\n", b"")
    assert read_decisions(path) == (DECISION,)


@settings(max_examples=60, deadline=None)
@given(
    st.lists(
        st.sampled_from(
            ["\n", "\r", "\u2028", "## D9 — x", "- **By:** owner", "<!--", "-->", "```", "&lt;", "<b>"]
        )
    )
)
def test_model_text_forges_nothing(tmp_path_factory, pieces):
    path = tmp_path_factory.getbasetemp() / "forged.md"
    path.unlink(missing_ok=True)
    text = "".join(pieces)
    append_decision(path, replace(DECISION, title=text, fork=text, clause=text, why=text, item=text))
    (logged,) = read_decisions(path)
    assert (logged.number, logged.by, logged.why) == (1, "worker", " ".join(text.split()))
    assert "<!--" not in path.read_text()


def test_logs_in_other_layouts_are_read(tmp_path):
    path = tmp_path / "DECISIONS.md"
    path.write_text(
        "**Fork:** Tabs?\n**Decision:** No,\nspaces.\n\n---\n\n**Fork:** Colour?\n**Decision:** Red\n\n"
        "### d3: Cache\nFork:   which\nClass:  Reversible (cheap)\nTime: noon\n"
    )
    assert [(d.number, d.title, d.decision, d.reversible) for d in read_decisions(path)] == [
        (0, "Tabs?", "No, spaces.", None),
        (0, "Colour?", "Red", None),
        (3, "Cache", "", True),
    ]
