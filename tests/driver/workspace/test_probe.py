import pytest

from leopold_driver.driver.workspace.probe import to_spoil


def test_sources_are_spoiled_and_what_tests_them_is_not():
    sources = ["src/app.py", "src/latest.py", "web/menu.tsx", "src/lib.rs", "main.go"]
    tests = ["tests/data.py", "test_app.py", "web/menu.test.tsx", "main_test.go"]
    others = ["conftest.py", "noxfile.py", "jest.config.js", "ci/run.sh", "pyproject.toml", "README.md"]

    assert to_spoil([*sources, *tests, *others], ["make test"]) == sources


@pytest.mark.parametrize(
    "command",
    [
        "python ci/check.py",
        "./ci/check.py -q",
        "make && .venv/bin/python3 -u 'ci/check.py'",
        "uv run ci/check.py",
    ],
)
def test_a_script_that_a_command_starts_is_not_spoiled_and_a_file_that_it_reads_is(command):
    assert to_spoil(["ci/check.py", "app.py"], [f"{command} app.py"]) == ["app.py"]
