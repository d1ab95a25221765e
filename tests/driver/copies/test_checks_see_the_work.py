"""No tick rests on a check that did not see the item's code."""

import os
import shlex
import shutil
import socketserver
import sys
import threading

import pytest
from driver.copies.owner_rig import (
    both_locks,
    drive_while,
    editable_venv,
    files_of,
    notices,
    report_of,
    tools,
)
from git_rig import needs_kernel, sh

from leopold_driver.driver.journal.folder import state_root
from rig import Project, states, wait_for

BREAK_THEN_BUILD = tools("echo 'OK = False' > src/app.py", "echo 'MORE = 1' >> src/app.py")
APP = {".gitignore": ".venv/\nnode_modules/\n__pycache__/\n", "src/app.py": "OK = True\n"}


def assert_checked_in_the_copy(here):
    """The first item breaks the code and the second does not, and no check had to see the checkout."""
    assert states(here.drive()) == ["failed", "verified"]
    assert [event.item for event in here.heard("delivering")] == [2]
    assert here.read("src/app.py") == "OK = True\nMORE = 1\n"
    assert not notices(here)


def test_checks_see_the_copy_through_the_projects_own_editable_install(project):
    here = project(BREAK_THEN_BUILD, "- lock: hooks", APP, verify=[".venv/bin/run-tests"])
    pointer = editable_venv(here.root / ".venv", here.root / "src")

    assert_checked_in_the_copy(here)
    assert pointer.read_text() == f"{here.root}/src\n"


@pytest.mark.parametrize("way", ["absolute path", "outside environment", "PYTHONPATH"])
def test_with_no_kernel_layer_what_names_the_checkout_reaches_the_copy(project, tmp_path, monkeypatch, way):
    source = tmp_path / "my project/src"
    check = f"{sys.executable} -SBc 'import app; assert app.OK'"
    if way == "absolute path":
        check = f"cd {shlex.quote(str(source))} && {check}"
    elif way == "PYTHONPATH":
        monkeypatch.setenv("PYTHONPATH", str(source))
    else:
        editable_venv(tmp_path / "env", source)
        monkeypatch.setenv("PATH", f"{tmp_path}/env/bin:{os.environ['PATH']}")
        check = "run-tests"

    assert_checked_in_the_copy(project(BREAK_THEN_BUILD, "- lock: hooks", APP, verify=[check]))


@pytest.mark.skipif(not shutil.which("node"), reason="node is not installed")
def test_a_workspace_package_is_loaded_from_the_copy(project):
    plan = tools("echo 'exports.ok = false' > packages/app/index.js")
    files = APP | {"packages/app/index.js": "exports.ok = true\n"}
    here = project(plan, "- lock: hooks", files, verify=["""node -e 'process.exit(+!require("app").ok)'"""])
    sh("mkdir node_modules; ln -s ../packages/app node_modules/app", here.root)

    assert states(here.drive()) == ["failed"]
    assert not here.heard("delivering")


@pytest.mark.skipif(not (shutil.which("cmake") and shutil.which("make")), reason="cmake is not installed")
def test_a_configured_cmake_folder_builds_the_copy(project):
    lists = """
    cmake_minimum_required(VERSION 3.10)
    project(app NONE)
    add_custom_target(check ALL grep -q True ${CMAKE_SOURCE_DIR}/src/app.py VERBATIM)
    """
    files = APP | {".gitignore": "build/\n", "CMakeLists.txt": lists}
    here = project(BREAK_THEN_BUILD, "- lock: hooks", files, verify=["cmake --build build"])
    sh("cmake -B build", here.root)

    assert_checked_in_the_copy(here)
    assert str(state_root()) not in here.read("build/CMakeCache.txt")


@pytest.mark.parametrize(
    ("way", "lock"),
    [
        ("activated", "hooks"),
        ("by its path", "hooks"),
        pytest.param("by its path", "auto", marks=needs_kernel),
    ],
)
def test_in_a_linked_worktree_checks_do_not_test_the_main_checkout(project, tmp_path, monkeypatch, way, lock):
    main = project("", files=APP)
    main.git("worktree", "add", "-q", "../linked")
    editable_venv(main.root / ".venv", main.root / "src")
    check = shlex.quote(f"{main.root}/.venv/bin/run-tests")
    if way == "activated":
        monkeypatch.setenv("PATH", f"{main.root}/.venv/bin:{os.environ['PATH']}")
        check = "run-tests"
    here = Project(tmp_path / "linked", BREAK_THEN_BUILD, f"- lock: {lock}", verify=[check], git=False)

    assert states(here.drive()) == ["failed", "verified"]
    assert main.read("src/app.py") == "OK = True\n"


@pytest.mark.parametrize("inside", [True, False], ids=["in the project", "outside it"])
def test_an_install_made_in_the_copy_does_not_repoint_the_owners_environment(
    project, tmp_path, monkeypatch, inside
):
    install = 'for file in "$VIRTUAL_ENV"/lib/*/site-packages/*.pth; do echo "$PWD/src" > "$file"; done'
    plan = tools("sh install.sh; false", "sh install.sh")
    here = project(plan, "- lock: hooks", APP | {"install.sh": install})
    environment = (here.root if inside else tmp_path) / ".venv"
    pointer = editable_venv(environment, here.root / "src")
    monkeypatch.setenv("VIRTUAL_ENV", str(environment))

    assert states(here.drive()) == ["failed", "verified"]
    assert pointer.read_text() == f"{here.root}/src\n"


class Container(socketserver.TCPServer):
    """Stands for a container that mounts the checkout: it serves the code there, whoever asks."""

    def __init__(self, source):
        super().__init__(("127.0.0.1", 0), None)
        self.source = source
        self.served = []
        self.before_answer = lambda code: None
        self.check = f"bash -c 'grep -q True < /dev/tcp/127.0.0.1/{self.server_address[1]}'"

    def finish_request(self, request, client_address):
        code = self.source.read_text()
        self.served.append(code)
        self.before_answer(code)
        request.sendall(code.encode())


@pytest.fixture
def container(tmp_path):
    with Container(tmp_path / "my project/src/app.py") as server:
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        yield server
        server.shutdown()
        thread.join()


def test_a_blind_check_is_named_and_counts_only_once_it_has_seen_the_work(project, container):
    here = project(BREAK_THEN_BUILD, "", APP, verify=[container.check])

    def owner_writes(code):
        if "False" in code:
            here.write("notes", "mine\n")

    container.before_answer = owner_writes

    assert states(here.drive()) == ["failed", "verified"]

    assert container.check in notices(here)
    assert here.read("src/app.py") == container.served[-1] == "OK = True\nMORE = 1\n"
    assert here.read("notes") == "mine\n"
    assert "+OK = False" in here.leopold("diff", "1").stdout


def test_an_items_own_blind_check_earns_no_tick(project, container):
    here = project(tools("echo 'OK = False' > src/app.py") + f"  @check {container.check}\n", "", APP)

    assert states(here.drive()) == ["failed"]
    assert here.read("src/app.py") == "OK = True\n"


def test_a_kill_during_the_checks_in_the_checkout_leaves_neither_a_tick_nor_the_work(project, container):
    plan = tools("echo 'OK = False' > src/app.py; touch added")
    here = project(plan, "- lock: hooks", APP, verify=[container.check])
    before, killed = files_of(here.root), threading.Event()
    container.before_answer = lambda code: "False" in code and killed.wait(60)
    with here.start() as drive:
        wait_for(lambda: "OK = False\n" in container.served)
        drive.kill()
    killed.set()
    here.write("notes", "mine\n")

    assert "[x]" not in here.plan
    assert states(here.drive()) == ["failed"]
    assert files_of(here.root) == before | {"notes": b"mine\n"}


def test_what_setup_commands_make_serves_every_item_unspoiled_and_never_reaches_the_checkout(project):
    setup = "- `echo ready > made.cfg; echo noise >> README.md`"
    guardrails = f"## Setup commands\n{setup}"
    here = project(tools("echo spoiled > made.cfg; false", "cp made.cfg one", "cp made.cfg two"), guardrails)

    assert states(here.drive()) == ["failed", "verified", "verified"]
    assert files_of(here.root) == {"README.md": b"A project.\n", "one": b"ready\n", "two": b"ready\n"}


def test_a_setup_command_that_fails_stops_the_drive_in_the_checkouts_words(project):
    here = project(tools("touch made"), '- lock: hooks\n\n## Setup commands\n- `echo "no $PWD/tool"; exit 4`')

    result = here.drive()

    assert (states(result), result.stop_reason, here.has("made")) == (["open"], "error", False)
    assert f"no {here.root}/tool" in result.detail
    assert str(state_root()) not in report_of(here)


def test_in_place_a_container_sees_the_work_at_once(project, container):
    here = project(BREAK_THEN_BUILD, "- lock: hooks\n- in_place: on", APP, verify=[container.check])

    assert states(here.drive()) == ["failed", "verified"]
    assert container.served == ["OK = True\n", *["OK = False\n"] * 2, "OK = True\nMORE = 1\n"]
    assert here.read("src/app.py") == "OK = True\nMORE = 1\n"


def test_in_place_an_interrupted_items_edits_stay_and_it_reopens_on_top_of_them(project):
    here = project(tools("echo half >> log; test -f go || sleep 60"), "- in_place: on")
    here.write("../stop.sh", "until test -f log; do sleep 0.02; done; touch .leopold/STOP")

    result = drive_while(here, ("attempt_started", 1, "sh ../stop.sh > /dev/null 2>&1 &"))

    assert (states(result), here.read("log")) == (["open"], "half\n")
    (here.brief / "STOP").unlink()
    here.write("go", "")
    assert states(here.drive()) == ["verified"]
    assert here.read("log") == "half\nhalf\n"


@both_locks
def test_a_link_to_another_checkouts_packages_loads_this_ones(project, tmp_path, lock):
    check = "grep -q good node_modules/a/code"
    files = {"packages/a/code": "good\n"}
    here = project(
        tools("echo bad > packages/a/code", "touch fine"), f"- lock: {lock}", files, verify=[check]
    )
    sh("mkdir -p main/node_modules; cp -R 'my project/packages' main", tmp_path)
    (tmp_path / "main/node_modules/a").symlink_to("../packages/a")
    (here.root / "node_modules").symlink_to(tmp_path / "main/node_modules")

    assert states(here.drive()) == ["failed", "verified"]
    assert (here.root / "node_modules").is_symlink()


def test_an_environment_that_only_the_check_names_imports_the_copy(project, tmp_path):
    check = f"grep -q OK src/app.py && {tmp_path}/outside/bin/run-tests"
    here = project(tools("echo 'OK = False' > src/app.py"), "- lock: hooks", APP, verify=[check])
    editable_venv(tmp_path / "outside", here.root / "src")

    assert states(here.drive()) == ["failed"]
