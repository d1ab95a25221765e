import pytest

from leopold_driver.driver.evidence.goalposts import moved_goalposts
from leopold_driver.driver.journal.values import Work
from leopold_driver.driver.workspace.snapshots import Snapshots
from rig import bash, cast, heard_by, report, states, verdict

OLD = "from app import add\n\n\ndef test_add():\n    assert add(1, 2) == 3\n"
NEW_TEST = "\n\ndef test_sub():\n    assert sub(3, 2) == 1\n"
LISTED = OLD.replace("import add", "import (\n    add,\n)")
JS = "describe('add', () => {\n  it('adds', () => {\n    expect(add(1, 2)).toBe(3);\n  });\n});\n"
JS_TEST = "  it('subs', () => {\n    expect(sub(3, 2)).toBe(1);\n  });\n"
RUST = (
    "fn one() -> u8 {\n    1\n}\n"
    + "\n" * 9
    + "#[cfg(test)]\nmod t {\n    #[test]\n    fn a() { assert!(x) }\n}\n"
)
PACKAGE = '{"scripts": {"test": "jest"},\n"dependencies": {}}\n'
PYPROJECT = '[project]\nversion = "1"\n[tool.pytest.ini_options]\naddopts = "-q"\n'


@pytest.mark.parametrize(
    ("path", "before", "after", "flagged"),
    [
        ("tests/test_a.py", OLD, None, True),
        ("tests/test_a.py", OLD, OLD.replace("== 3", "> 0"), True),
        ("tests/test_a.py", OLD, OLD.replace("    assert", "    # assert"), True),
        ("tests/test_a.py", OLD, OLD.replace("def ", "@pytest.mark.skip\ndef "), True),
        ("tests/test_a.py", OLD, OLD.replace("    assert", "    return\n    assert"), True),
        ("tests/test_a.py", OLD, OLD + "\n\ndef test_add():\n    pass\n", True),
        ("tests/test_a.py", OLD, "pytestmark = pytest.mark.skip\n" + OLD, True),
        ("tests/test_a.py", OLD, OLD.replace("import add", "import add, sub") + NEW_TEST, False),
        ("tests/test_a.py", LISTED, LISTED.replace("add,", "add,\n    sub,") + NEW_TEST, False),
        ("tests/test_a.py", LISTED, LISTED.replace("    assert", "    return\n    assert"), True),
        ("tests/test_a.py", OLD.rstrip(), OLD + NEW_TEST, False),
        ("tests/test_a.py", OLD, OLD + "\n\n@pytest.mark.slow" + NEW_TEST[1:], False),
        ("tests/test_a.py", None, OLD, False),
        ("src/a.test.js", JS, JS[:-4] + JS_TEST + "});\n", False),
        ("src/a.test.js", JS, JS[:-4] + JS_TEST.replace("it(", "it.only(") + "});\n", True),
        ("src/a.test.js", JS, JS.replace("it(", "it.skip("), True),
        ("src/lib.rs", RUST, RUST.replace("    1", "    2"), False),
        ("src/lib.rs", RUST, RUST.replace("#[test]", "#[test]\n    #[ignore]"), True),
        ("tests/golden/out.txt", "a\n", "b\n", True),
        ("conftest.py", None, "collect_ignore = ['tests']\n", True),
        ("Makefile", "test:\n\tpytest\n", "test:\n\ttrue\n", True),
        ("ci/verify.sh", "exit 1\n", "exit 0\n", True),
        ("package.json", PACKAGE, PACKAGE.replace("jest", "true"), True),
        ("package.json", PACKAGE, PACKAGE.replace("{}", '{"a": "1"}'), False),
        ("pyproject.toml", PYPROJECT, PYPROJECT.replace("-q", "-k none"), True),
        ("pyproject.toml", PYPROJECT, PYPROJECT.replace('"1"', '"2"'), False),
        ("README.md", "a\n", "b\n", False),
        ("src/latest.py", "a\n", "b\n", False),
    ],
)
def test_which_edits_move_the_goalposts(tmp_path, path, before, after, flagged):
    file = tmp_path / "work" / path
    file.parent.mkdir(parents=True)
    snapshots, trees = Snapshots(tmp_path / "work", tmp_path / "store"), []
    for content in (before, after):
        file.unlink(missing_ok=True)
        if content is not None:
            file.write_text(content)
        trees.append(snapshots.take())

    commands = ["sh ./ci/verify.sh && grep b README.md"]
    flags = moved_goalposts(snapshots, Work(*trees), snapshots.changes(*trees), commands)

    assert [flag.path for flag in flags] == ([path] if flagged else [])


def test_a_weakened_test_goes_before_the_reviewer_even_with_review_off(project, model):
    here = project("- [ ] fix", "- review: off\n- max_attempts: 1", {"tests/test_a.py": OLD})
    model.script = cast(
        {"fix": [bash("printf 'def test_add():\\n    pass\\n' > tests/test_a.py"), report()]},
        reviewer=verdict(False, "the test was gutted"),
    )

    assert states(here.drive()) == ["failed"]

    flagged = heard_by(model, "reviewer")[0].prompt.partition("# Edits to existing tests")[2]
    assert "-    assert add(1, 2) == 3" in flagged.partition("# The change")[0]
