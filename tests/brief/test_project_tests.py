import json

import pytest

from leopold_driver.brief import Brief
from leopold_driver.cli.plan_view import terms
from leopold_driver.errors import BriefError

MAKE = {"Makefile": "test:\n\t./run\n"}
PYTEST = {"tests/test_a.py": "def test_a(): pass\n"}
CASE = "import unittest\nclass A(unittest.TestCase):\n    def test_a(self): pass\n"
PROGRAMS = "make just npm pnpm yarn bun cargo go java gradle uv poetry python3 pytest"


def package(test, scripts=(), **rest):
    return {"package.json": json.dumps({"scripts": {"test": test, **dict(scripts)}, **rest})}


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
        (root / name).chmod(0o755)


@pytest.fixture
def load(tmp_path, monkeypatch):
    write(tmp_path / "bin", dict.fromkeys(PROGRAMS.split(), ""))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))

    def load(files, **overrides):
        write(tmp_path / "project", {".git/HEAD": "", "TODO.md": "- [ ] Work\n", **files})
        return Brief.load(tmp_path / "project/TODO.md", **overrides)

    return load


@pytest.mark.parametrize(
    ("files", "command"),
    [
        (MAKE | package("jest"), "make test"),
        ({"Makefile": "lint test: unit ## Run them\r\n"}, "make test"),
        ({"Makefile": "include a.mk\n", "a.mk": "test: ; ./run\n"}, "make test"),
        (MAKE | {"test/a.c": ""}, "make -B test"),
        ({"Makefile": ".PHONY: a \\\n test\ntest:\n\t./run\n", "test/a.c": ""}, "make test"),
        ({"Makefile": "check:\n\t./run\n"}, "make check"),
        ({"Makefile": "check:\n\t./lint\n", "go.mod": ""}, "go test ./..."),
        ({"justfile": "test *args:\n  ./run\n"}, "just test"),
        (package("echo start && jest --watchAll=false"), "npm test"),
        (package("jest") | {"pnpm-lock.yaml": ""}, "pnpm test"),
        (package("jest") | {"bun.lock": ""}, "bun run test"),
        (package("jest", packageManager="yarn@4.1.0"), "yarn test"),
        (package("vitest"), "CI=true npm test"),
        (package("jest --watch", {"test:ci": "jest"}), "npm run test:ci"),
        ({"Cargo.toml": "[package]"}, "cargo test"),
        ({"Cargo.toml": "[workspace]"}, "cargo test --workspace"),
        ({"build.gradle": "", "gradlew": ""}, "./gradlew test"),
        (PYTEST, "python3 -m pytest"),
        (PYTEST | {".venv/bin/python": "", ".venv/bin/pytest": ""}, ".venv/bin/python -m pytest"),
        (PYTEST | {"poetry.lock": 'name = "pytest"'}, "poetry run python -m pytest"),
        (
            PYTEST
            | {
                "uv.lock": 'name = "pytest"',
                "pyproject.toml": "[project.optional-dependencies]\nt = ['pytest']",
            },
            "uv run --extra t python -m pytest",
        ),
        ({"test_a.py": CASE}, "python3 -m unittest"),
        ({"tests/test_a.py": CASE}, "python3 -m unittest discover -s tests"),
        ({"tests/test_a.py": CASE, "tests/deep/test_b.py": CASE}, "python3 -m pytest"),
        ({"manage.py": "import django", "app/tests.py": CASE}, "python3 manage.py test"),
    ],
)
def test_the_projects_own_test_command_is_the_verification(load, files, command):
    brief = load(files)
    assert brief.guardrails.verification == (command,)
    assert f"`{command}`, from " in brief.notices[0]


@pytest.mark.parametrize(
    "files",
    [
        package('echo "Error: no test specified" && exit 1'),
        {"package.json": "{broken"},
        {"package.json": '{"scripts": {"test": 1}}'},
        {"Makefile": ".PHONY: test\ntest := 1\ntest: A = 1\n# test: a\ntest-all:\n\t./run\n"},
        {"Makefile": "test:\n\t@echo 'none; yet'\n\nall:\n\tcc a.c\n"},
        {"justfile": "test name:\n  ./run\n"},
        {"pyproject.toml": "[tool.pytest.ini_options]", "tests/test_data.py": "ROWS = []"},
        {"setup.py": "", "py/pyvenv.cfg": "", "py/lib/test_a.py": CASE},
    ],
)
def test_what_runs_no_test_is_not_taken(load, files):
    brief = load(files)
    assert (brief.guardrails.verification, brief.notices) == ((), ())


@pytest.mark.parametrize(
    ("files", "why"),
    [
        (package("npm run unit", {"unit": "jest --watchAll"}), "never end"),
        (package("ng test"), "never end"),
        ({"Makefile": "test:\n\tcargo watch -x test\n"}, "never end"),
        (package("jest", devDependencies={"jest": "1"}), "npm install"),
        ({"pom.xml": ""}, "mvn is not installed"),
        (PYTEST | {".venv/bin/python": ""}, "pytest is not installed in .venv"),
    ],
)
def test_a_command_that_cannot_work_is_named_and_not_used(load, files, why):
    brief = load(files)
    assert brief.guardrails.verification == ()
    assert why in brief.notices[0]


def test_a_second_language_is_named(load):
    assert "`go test ./...`, from go.mod, is not used" in load(package("jest") | {"go.mod": ""}).notices[0]


@pytest.mark.parametrize(
    "rest",
    [
        *("\n- none", "\n* None.", "\n- `none`", "\n- _None_", "\n(none)", "\nN/A", "\n```\nnone\n```"),
        *("\n- none - docs only", "\nNone, it is\nall prose.", "\n- none # why", ": none", " (none)"),
    ],
)
def test_a_list_that_says_none_opts_out(load, rest):
    brief = load(MAKE | {"GUARDRAILS.md": f"## Verification commands{rest}\n"})
    assert (brief.guardrails.verification, brief.notices) == ((), ())


@pytest.mark.parametrize(
    "rest", ["", "<!--\n- none\n-->", "None of the tests may be skipped.", "## Final checks\n- none"]
)
def test_an_empty_list_does_not_opt_out(load, rest):
    brief = load(MAKE | {"GUARDRAILS.md": f"## Verification commands\n{rest}\n"})
    assert dict(terms(brief))["Checks"].startswith("make test\n(from Makefile; ")


def test_the_owners_commands_and_the_keyword_beat_the_projects(load):
    for none in ("none", ["none"], [], False):
        assert load(MAKE, verification=none).guardrails.verification == ()
    assert load(MAKE, verification="a, b").guardrails.verification == ("a, b",)
    with pytest.raises(BriefError, match="verification"):
        load(MAKE, verification=3)
    listed = load(MAKE | {"GUARDRAILS.md": "## Verification commands\n- none-such --all"})
    assert (listed.guardrails.verification, listed.notices) == (("none-such --all",), ())


def test_another_workspace_brings_its_own_command(load, tmp_path):
    write(tmp_path / "other", {"go.mod": ""})
    moved = load(MAKE).working_in(tmp_path / "other")
    (notice,) = moved.notices
    assert moved.guardrails.verification == ("go test ./...",)
    assert "make" not in notice
