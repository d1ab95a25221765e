from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from leopold_driver.brief import parse_plan, read_plan, set_boxes
from leopold_driver.brief.markdown import read_text
from leopold_driver.errors import BriefError

PLAN = """\
# Plan
## Phase 1
- [ ] Add `--json` to
      the CLI
      @check pytest -k 'a*b' tests/__init__.py
      @scenario given no rows,
      it prints []
  - [ ] (after: 5) inner
    - @check `make inner`
  - [x] inner, done
    @check false
- [ ] (after: 2) Document it
## Phase 2
- [X] Old work
  - [ ] @tool `make docs`
- [ ] @human Announce
"""


def parse(text, **options):
    return parse_plan(text, Path("PLAN.md"), **options)


def test_an_item_holds_its_wrapped_lines_markers_and_open_inner_boxes():
    plan = parse(PLAN)
    first, second, old, tool, human = plan.items
    assert [item.number for item in plan.items] == [1, 4, 5, 6, 7]
    assert (first.text, first.line, first.headings) == ("Add `--json` to the CLI", 3, ("Plan", "Phase 1"))
    assert first.checks == ("pytest -k 'a*b' tests/__init__.py", "make inner")
    assert first.scenarios == ("given no rows, it prints []",)
    assert first.body == "\n".join(PLAN.split("\n")[2:11])
    assert first.inner == (plan.boxes[1].key, plan.boxes[2].key)
    assert (first.after, second.after, second.text) == ((old.key,), (first.key,), "Document it")
    assert (old.ticked, tool.tool, tool.headings) == (True, "make docs", ("Plan", "Phase 2"))
    assert (human.human, tool.human, tool.body) == (True, False, "- [ ] @tool `make docs`")
    assert [plan.numbered(n) for n in (0, 3, 6, 8)] == [None, first, tool, None]
    assert (plan.find(tool.key), plan.find("gone")) == (tool, None)


@pytest.mark.parametrize(
    "saved", ["\ufeff" + PLAN, PLAN.replace("\n", "\r\n"), PLAN.replace("\n", "\r"), PLAN.rstrip()]
)
def test_how_the_file_was_saved_makes_no_difference(tmp_path, saved):
    (tmp_path / "PLAN.md").write_bytes(saved.encode())
    assert parse(read_text(tmp_path / "PLAN.md")) == parse(PLAN)


@pytest.mark.parametrize(
    "box", ["* [ ] ", "+   [ ]  ", "1. [ ] ", "7) [ ] ", "> - [ ] ", "-\t[\xa0] ", "- [ ]"]
)
def test_any_list_marker_makes_a_box(box):
    assert [(item.text, item.ticked) for item in parse(f"{box}Work").items] == [("Work", False)]


def test_boxes_in_code_comments_and_links_are_text():
    text = "```\n- [ ] a\n```\n<!--\n- [ ] b\n-->\n- [x](url)\n- [ ] c <!-- why\n      @check no\n      -->\n"
    assert [(item.text, item.checks) for item in parse(text).boxes] == [("c", ())]


def test_front_matter_is_not_a_heading():
    assert parse("---\ntitle: x\n---\n- [ ] a\n").items[0].headings == ()


def test_a_key_outlives_ticks_moves_and_wrapping_and_tells_twins_apart():
    before = parse("- [ ] other\n- [ ] (after: 1) one two\n- [ ] one two\n").items
    after = parse("1. [x] new\n2. [x] other\n3. [x] (after: 2) one\n   two\n4. [ ] one two\n").items
    assert [(i.key, i.fingerprint) for i in before] == [(i.key, i.fingerprint) for i in after[1:]]
    assert before[1].key != before[2].key


@pytest.mark.parametrize(("old", "new"), [("inner, done", "inner, dome"), ("make inner", "makeinner")])
def test_the_fingerprint_follows_any_wording_in_the_body(old, new):
    before, after = parse(PLAN).items[0], parse(PLAN.replace(old, new)).items[0]
    assert before.key == after.key
    assert before.fingerprint != after.fingerprint


@pytest.mark.parametrize(
    "command",
    [
        r"grep -q '\*_a_\*' < in && ls **/*.py",
        "test `id -u` != 0",
        "grep '<!-- a -->' x",
        "echo '(after: 9)'  &amp;",
    ],
)
@pytest.mark.parametrize(
    "layout",
    [
        "  @check {}",
        "@CHECK: {}",
        "      - @check {}",
        "\n      @check {}",
        "\t- **@check** {}",
        "  @check `` {} ``",
    ],
)
def test_a_check_reaches_the_shell_as_written(layout, command):
    assert parse(f"- [ ] Work\n{layout.format(command)}\n").items[0].checks == (command,)


@pytest.mark.parametrize(
    ("lines", "command"),
    [
        ("a \\\n  b", "a \\\nb"),
        ("a &&\n  b", "a && b"),
        ("`a\n  b`", "a b"),
        ("a\n     b", "a b"),
        ("a\n  Prose", "a"),
    ],
)
def test_a_wrapped_check_is_kept_whole(lines, command):
    assert parse(f"- [ ] Work\n  @check {lines}\n").items[0].checks == (command,)


@pytest.mark.parametrize(
    "text",
    [
        "@types/node bump",
        "@pytest.fixture it",
        "@alice asks",
        "ask @chuck",
        "`@check` and `(after: 9)`",
        "a @tool b",
        "x (after 3 tries)",
    ],
)
def test_other_at_words_are_text(text):
    item = parse(f"> Use @on, or\n> @check lines\n\n- [ ] {text}\n").items[0]
    assert (item.text, item.checks, item.tool, item.after) == (text, (), None, ())


@pytest.mark.parametrize(
    "marker", ["(after: 1, 2)", "(After: #1 and #2)", "(after: 1-2)", "(after 1) (after: 2)"]
)
def test_after_is_read_as_people_write_it(marker):
    a, b, c = parse(f"- [ ] a\n- [ ] b\n- [ ] @tool make {marker}\n").items
    assert (c.after, c.tool) == ((a.key, b.key), "make")


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("Just prose", None, "no task boxes"),
        ("- [ ] a\n- [ ]", 2, "no text"),
        ("- [ ] a\n  @check", 2, "nothing after it"),
        ("- [ ] a\n  @chek x", 2, 'did you mean "@check"'),
        ("- [ ] a @chekc x", 1, 'did you mean "@check"'),
        ("- [ ] a\n  b @check x", 2, "must begin a line"),
        ("- [ ] a\n  _@check x_", 2, "must begin a line"),
        ("- [ ] a\n  @scenario b @check x", 2, "must begin a line"),
        ("- [ ] @tool make @check x", 1, "must begin a line"),
        ("- [ ] a\n  @check `x` && `y`", 2, "one pair of backticks"),
        ("- [ ] a\n- @check x", 2, "outside every item"),
        ("- [ ] a\n\n@check x", 3, "outside every item"),
        ("- [ ] a\n      @on fail -> 1", 2, "TypeScript"),
        ("- [ ] a\n  - [ ] @human b", 2, "item of its own"),
        ("- [ ] a\n-[ ] b", 2, "does not read this as a box"),
        ("- [x] a\n\n\u200b- [ ] b", 3, "does not read this as a box"),
        ("- [ ] a\n- [] b", 2, "does not read this as a box"),
        ("- [x] a\n      - [ ] b", 2, "does not read this as a box"),
        ("- [x] a\n\n<details>\n- [ ] b", 4, "does not read this as a box"),
        ("- [x] a\n```\n- [ ] b\n", 2, "never closed"),
        ("- [x] a\n<!--\n- [ ] b\n", 2, "never closed"),
        ("- [ ] a\n- [ ] (afer: 1) b", 2, "write it as in"),
        ("- [ ] (after: lunch) a", 1, "numbers of boxes"),
        ("- [ ] a\n- [ ] (after: 3) b", 2, "names no box"),
        ("- [ ] (after: 1) a", 1, "cycle"),
        ("- [ ] (after: 3) a\n  - [ ] b\n- [ ] (after: 2) c", 1, "1 after 3 after 1"),
        ("- [ ] a\n" * 5001, None, "5,000"),
        ("".join(f"{'  ' * depth}- [ ] a\n" for depth in range(40)), 31, "nested"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_mistake_is_refused_with_its_line_and_cause(text, line, cause):
    with pytest.raises(BriefError, match=cause) as refusal:
        parse(text)
    assert (refusal.value.path, refusal.value.line) == (Path("PLAN.md"), line)


@pytest.mark.parametrize("text", ["- [ ] a\n  ```\n  @check x\n  ```", "- [x] a\n\n@check x"])
def test_a_check_in_a_fence_or_after_a_finished_item_gets_a_notice(text):
    plan = parse(text)
    assert [item.checks for item in plan.boxes] == [()]
    assert [notice.split()[0] for notice in plan.notices] == ["PLAN.md:3:"]


@pytest.mark.parametrize("above", ["- [ ] a", "- [x] a"])
@pytest.mark.parametrize(
    ("rest", "cause"),
    [
        *(
            (f"\n- [{mark}] b", "is not a box")
            for mark in ("~", "-", "/", " x", "x ", "✓", "✔\ufe0f", "o", "WIP")
        ),
        ("\n  - [~] b", "is not a box"),
        ("\n1. **[?]** b", "is not a box"),
        ("\n## [~] b", "is not a box"),
        ("# H\n    - [ ] b", "indented so far"),
        ("\n      - [ ] b", "indented so far"),
        ("\n-      [ ] b", "indented so far"),
        ("  more\n        - [ ] b", "does not read"),
        *(
            (f"\n{box} b", "does not read")
            for box in ("  - []", "- **[ ]**", "a. [ ]", "- ⬜", "| 1 | [ ] |")
        ),
        ("# H\n@check x", "outside every item"),
        ("# H\n`@check x`", "outside every item"),
    ],
)
def test_a_line_that_may_hide_work_is_refused_unless_the_read_is_lenient(above, rest, cause):
    text = f"{above}\n{rest}\n"
    with pytest.raises(BriefError, match=f"PLAN.md:3: .*{cause}"):
        parse(text)
    assert [problem.line for problem in parse(text, strict=False).unread] == [3]


@pytest.mark.parametrize(
    "line", ["- [1] Knuth", "- [P] b", "- [~](url) b", "- `[~]` b", "<!-- - [~] b -->", "~~~\n- [~] b\n~~~"]
)
def test_labels_links_and_examples_are_not_odd_boxes(line):
    assert [item.text for item in parse(f"- [ ] a\n\n{line}\n").boxes] == ["a"]


@pytest.mark.parametrize(
    "line",
    ["`@check x y`", "\n  `@check x y`", "- `@check x y` - why", "**`@CHECK: x y`**", "`` @check `x y` ``"],
)
def test_a_check_in_backticks_on_a_line_of_its_own_is_a_check(line):
    assert parse(f"- [ ] a\n  {line}\n").items[0].checks == ("x y",)


def test_a_check_in_backticks_keeps_the_key_and_fingerprint_that_stored_runs_have():
    item = parse("- [ ] a\n  `@check x`\n  @check y\n").items[0]
    assert (item.key, item.fingerprint, item.checks) == ("5b3ff446cd3a", "ce5b4b57879a", ("y", "x"))


@pytest.mark.parametrize(
    "line",
    [
        *(
            "`@check` x",
            "`@check x` and `y`",
            "`@chek x`",
            "\\@check x",
        ),
        *("`@tool x`", "**@tool x**", "@tol x", "`@human`", "b @huamn", "`@scenario x`", "`(after: 1)`"),
    ],
)
def test_a_doubtful_marker_is_refused_while_its_box_is_open(line):
    with pytest.raises(BriefError, match=r"PLAN\.md:2: .*marker"):
        parse(f"- [ ] a\n  {line}\n")
    assert parse(f"- [x] a\n  {line}\n").items[0].ticked


def test_a_lenient_read_lets_shifted_numbers_through():
    a, b = parse("- [ ] (after: 2, 9) a\n- [ ] (after: 1, 2) b", strict=False).items
    assert (a.after, b.after) == ((b.key,), (a.key,))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("- [ ] é".encode("cp1252"), "UTF-8"),
        ("- [ ] a".encode("utf-16-le"), "UTF-8"),
        (b"a" * 1_000_001, "1 MB"),
        (b"\x1b[32m- [ ] a\n- [ ] b", "md:1: .*colour codes"),
    ],
    ids=["cp1252", "utf-16", "huge", "colours"],
)
def test_an_unreadable_file_is_refused(tmp_path, content, cause):
    (tmp_path / "PLAN.md").write_bytes(content)
    with pytest.raises(BriefError, match=cause):
        read_plan(tmp_path / "PLAN.md")


@settings(max_examples=60, deadline=None)
@given(
    texts=st.lists(st.text("ab[]x é\u2028\x0c", max_size=8), min_size=1, max_size=5),
    bullet=st.sampled_from(["- ", "> * ", "1. "]),
    end=st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
    bom=st.sampled_from(["", "\ufeff"]),
    chosen=st.integers(0, 4),
)
def test_ticking_changes_one_character(tmp_path_factory, texts, bullet, end, bom, chosen):
    def saved(ticked):
        lines = [f"{bullet}[{'x' if n == ticked else ' '}] t{text}" for n, text in enumerate(texts)]
        return (bom + end.join(lines)).encode()

    chosen %= len(texts)
    path = tmp_path_factory.getbasetemp() / "ticking.md"
    path.write_bytes(saved(None))
    keys = [read_plan(path).boxes[chosen].key]
    for ticked, expected in [(True, chosen), (True, chosen), (False, None)]:
        assert set_boxes(path, keys, ticked)
        assert path.read_bytes() == saved(expected)


def test_ticking_finds_its_boxes_among_the_owners_edits_even_broken_ones(tmp_path):
    path = tmp_path / "PLAN.md"
    item = parse("- [ ] a\n  - [ ] b\n  - [ ] c\n").items[0]
    path.write_text("- [ ] new @chek\n- [ ] a\n  - [ ] b\n")
    assert not set_boxes(path, ["gone", item.key], True)
    assert "[x]" not in path.read_text()
    assert set_boxes(path, [item.key, *item.inner], True)
    assert path.read_text() == "- [ ] new @chek\n- [x] a\n  - [x] b\n"


@settings(max_examples=200, deadline=None)
@given(
    st.lists(
        st.sampled_from(
            [
                "- [ ] a",
                "\n",
                "  ",
                "@check",
                "@tool",
                "@human",
                " b",
                "`",
                "<!--",
                "-->",
                "(after: 1)",
                "> ",
                "\\",
            ]
        )
    )
)
def test_any_text_is_read_or_refused_with_a_cause(pieces):
    try:
        plan = parse("".join(pieces))
    except BriefError:
        return
    assert len({box.key for box in plan.boxes}) == len(plan.boxes) > 0


def test_a_ticked_box_within_a_finished_item_is_inside_it_and_an_open_one_is_an_item():
    plan = parse("- [x] outer\n  - [x] ticked with it\n  - [ ] added later\n- [x] alone\n")
    assert [item.inside for item in plan.items] == [False, True, False, False]
