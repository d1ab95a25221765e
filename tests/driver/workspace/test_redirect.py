import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from leopold_driver.driver.workspace.copy.redirect import (
    as_in_checkout,
    editable_environment,
    redirect_command,
    redirect_environment,
    repair_environments,
)

CHECKOUT, COPY = Path("/a/project"), Path("/state/App Support/copy-1")


def double_quoted(text):
    return '"' + "".join("\\" * (letter in '\\"$`') + letter for letter in text) + '"'


QUOTINGS = [
    shlex.quote,
    double_quoted,
    lambda text: "'" + text.replace("'", "'\\''") + "'",
    lambda text: "".join("\\" * (not letter.isalnum() and letter != "/") + letter for letter in text),
    lambda text: "$'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'",
]
SETTINGS = [
    lambda command: command,
    lambda command: f'printf %s "$({command})"',
    lambda command: f"( true && {command} ) # it's done",
    lambda command: f"bash -ec {shlex.quote(command)}",
    lambda command: f"eval {double_quoted(command)}",
]
names = st.text("ab é'\"$`\\;&(*#!~", min_size=1, max_size=6)
quotings = st.sampled_from(QUOTINGS)


def bash(command):
    return subprocess.run(["bash", "-c", command], capture_output=True, encoding="utf-8", check=True).stdout


@settings(max_examples=100)
@given(names, names, quotings, quotings, st.integers(1, 20), st.sampled_from(SETTINGS), st.booleans())
def test_bash_receives_the_copys_path_however_the_checkouts_was_quoted(
    old, new, first, second, cut, setting, as_option
):
    checkout, copy = Path(f"/owner/{old}"), Path(f"/state/{new}")
    option = "--root=" * as_option
    path = f"{option}{checkout}/x y"
    word = first(path[:cut]) + second(path[cut:])
    command = setting(f"printf '%s|' {word} {first(str(checkout))} {second(f'{checkout}-old')}")

    assert bash(redirect_command(command, checkout, copy)) == f"{option}{copy}/x y|{copy}|{checkout}-old|"


@pytest.mark.parametrize("written", ["~/project", "$HOME/project", '"${HOME}/project"', '"$HOME"/project'])
def test_a_path_from_the_home_folder_is_redirected(home, written):
    assert bash(redirect_command(f"printf %s {written}/t", home / "project", COPY)) == f"{COPY}/t"


@pytest.mark.parametrize(
    "command",
    [
        "ls /a/project-old /a/project.bak /a/projects /backup/a/project ./a/project a/project",
        'ls $(pwd)/a/project "$ROOT"/a/project ${ROOT}/a/project https://example.invalid/a/project',
        "true # /a/project",
    ],
)
def test_other_places_are_left_alone(command):
    assert redirect_command(command, CHECKOUT, COPY) == command


def test_options_defaults_and_lists_are_redirected():
    command = "printf '%s|' -I/a/project/h ${NOT_SET:-/a/project} /a/project:/a/project/src"

    assert bash(redirect_command(command, CHECKOUT, COPY)) == f"-I{COPY}/h|{COPY}|{COPY}:{COPY}/src|"


def test_a_symlinked_parent_is_followed_and_a_sibling_is_not_mistaken(tmp_path):
    (tmp_path / "real" / "project copy").mkdir(parents=True)
    (tmp_path / "link").symlink_to("real")
    command = f"printf '%s|' {tmp_path}/link/project/t '{tmp_path}/real/project copy'"

    printed = bash(redirect_command(command, tmp_path / "real" / "project", COPY))

    assert printed == f"{COPY}/t|{tmp_path}/real/project copy|"


def test_a_copy_inside_the_checkout_is_not_redirected_twice():
    copy = CHECKOUT / "state" / "copy"

    assert redirect_command(f"ls {copy}/x {CHECKOUT}/x", CHECKOUT, copy) == f"ls {copy}/x {copy}/x"


def test_variables_that_name_the_checkout_name_the_copy():
    environ = {
        "PATH": "/a/project/.venv/bin:/a/project-old/bin",
        "DATABASE_URL": "sqlite:////a/project/dev.db",
        "CFLAGS": "-O2 -I/a/project/include",
        "CLAUDE_CONFIG_DIR": "/a/project/.config",
        "CARGO_TARGET_DIR": "/shared/target",
        "EDITOR": "vi",
    }

    assert redirect_environment(environ, CHECKOUT, COPY) == {
        "PATH": f"{COPY}/.venv/bin:/a/project-old/bin",
        "DATABASE_URL": f"sqlite:///{COPY}/dev.db",
        "CFLAGS": f"-O2 -I'{COPY}'/include",
        "CARGO_TARGET_DIR": f"{COPY}/target",
    }


def test_a_target_folder_shared_by_cargos_own_settings_becomes_the_copys(home):
    (home / ".cargo").mkdir()
    (home / ".cargo" / "config.toml").write_text('[build]\ntarget-dir = "/shared"\n')

    assert redirect_environment({"HOME": str(home)}, CHECKOUT, COPY) == {"CARGO_TARGET_DIR": f"{COPY}/target"}


def test_the_owner_is_shown_the_checkouts_paths():
    text = f'File "{COPY}/a.py", at {COPY.as_uri()}/b.js, in \x1b[31m{COPY}. Not {COPY}0.'

    assert as_in_checkout(text, CHECKOUT, COPY) == (
        f'File "/a/project/a.py", at file:///a/project/b.js, in \x1b[31m/a/project. Not {COPY}0.'
    )


POINTERS = {
    "lib.pth": lambda root: f"{root}/src\n",
    "lib.egg-link": lambda root: f"{root}/src\n.",
    "__editable___lib_finder.py": lambda root: f"MAPPING: dict[str, str] = { {'lib': f'{root}/src/lib'} }\n",
}


def site_in(prefix):
    site = prefix / "lib" / "python{}.{}".format(*sys.version_info) / "site-packages"
    site.mkdir(parents=True, exist_ok=True)
    return site


@pytest.mark.parametrize("pointer", POINTERS)
@pytest.mark.parametrize(
    ("prefix", "variable", "value"),
    [
        ("env", "CONDA_PREFIX", "env"),
        ("env", "PATH", "env/bin"),
        (".pyenv/versions/3.12", "PATH", ".pyenv/shims"),
        (".local", "HOME", ""),
    ],
)
def test_an_outside_editable_install_puts_the_copy_on_the_path(home, pointer, prefix, variable, value):
    site = site_in(home / prefix)
    (site / pointer).write_text(POINTERS[pointer](CHECKOUT))
    (site / "other.pth").write_text("/a/project-old/src\nimport os\n")
    environ = {variable: str(home / value), "PYTHONPATH": "/first"}

    assert redirect_environment(environ, CHECKOUT, COPY) == {"PYTHONPATH": f"/first:{COPY}/src"}


def test_an_install_of_the_main_worktree_imports_the_linked_ones_code(tmp_path):
    main, linked = tmp_path / "main", tmp_path / "linked"
    bash(f"git init -q {main} && cd {main} && git commit -qm a --allow-empty && git worktree add -q {linked}")
    (site_in(main / ".venv") / "lib.pth").write_text(f"{main}/src\n")
    environ = {"VIRTUAL_ENV": f"{main}/.venv"}

    assert redirect_environment(environ, linked, COPY) == {"PYTHONPATH": f"{COPY}/src"}
    assert editable_environment(environ, linked, linked) == {"PYTHONPATH": f"{linked}/src"}


def test_an_install_from_the_copy_is_pointed_back_though_the_copy_is_gone(tmp_path):
    site = site_in(tmp_path / "env")
    for name, content in POINTERS.items():
        (site / name).write_text(content(COPY))
    (site / "other.pth").write_text(f"{COPY}0\n")
    os.link(site / "lib.pth", tmp_path / "in uv's cache")
    origin = site / "lib-1.dist-info" / "direct_url.json"
    compiled = site / "__pycache__" / "__editable___lib_finder.cpython-311.pyc"
    for file in (origin, compiled):
        file.parent.mkdir()
        file.write_text(json.dumps({"url": COPY.as_uri()}))

    repair_environments({"VIRTUAL_ENV": str(tmp_path / "env")}, CHECKOUT, COPY)

    for name, content in POINTERS.items():
        assert (site / name).read_text() == content(CHECKOUT)
    assert json.loads(origin.read_text()) == {"url": "file:///a/project"}
    assert not compiled.exists()
    assert (site / "other.pth").read_text() == f"{COPY}0\n"
    assert (tmp_path / "in uv's cache").read_text() == f"{COPY}/src\n"
