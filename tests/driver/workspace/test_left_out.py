import errno
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from leopold_driver.driver.workspace.copy import builds, trees
from leopold_driver.driver.workspace.copy.left_out import LeftOutFiles
from leopold_driver.driver.workspace.snapshots import LeftOut

VENV = {".venv": LeftOut.DEPENDENCIES}
MODULES = {"node_modules": LeftOut.DEPENDENCIES}
BUILD = {"build": LeftOut.CONFIGURED_BUILD}
BIG = {"data/big.bin": LeftOut.TOO_BIG}
SITE = ".venv/lib/python{}.{}/site-packages".format(*sys.version_info)
FINDER = """import sys, importlib.util
MAPPING = {{'flat': {place!r}}}
class Finder:
    def find_spec(name, path=None, target=None):
        if name in MAPPING:
            return importlib.util.spec_from_file_location(name, MAPPING[name] + '/__init__.py')
sys.meta_path.append(Finder)
"""


@pytest.fixture
def checkout(tmp_path):
    (tmp_path / "project").mkdir()
    return tmp_path / "project"


@pytest.fixture
def copy(tmp_path):
    (tmp_path / "Jo's state" / "copy").mkdir(parents=True)
    return tmp_path / "Jo's state" / "copy"


@pytest.fixture
def keep(tmp_path):
    return tmp_path / "keep"


@pytest.fixture
def files(checkout, copy):
    return LeftOutFiles(checkout, copy, mounted=False, wanted=lambda path: path.startswith("data/"))


@pytest.fixture
def mounted(checkout, copy):
    return LeftOutFiles(checkout, copy, mounted=True, wanted=lambda path: False)


def write(root, path, text=""):
    """Replaces the file, as installers do."""
    file = root / path
    file.parent.mkdir(parents=True, exist_ok=True)
    file.unlink(missing_ok=True)
    file.write_text(text)
    return file


def run(root, command):
    ran = subprocess.run(["bash", "-c", command], cwd=root, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    return ran.stdout.strip()


def make_venv(root):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", root / ".venv"], check=True)
    write(root, f"{SITE}/nested.pth", f"{root}/src\nimport __editable___flat_finder\n")
    write(root, f"{SITE}/__editable___flat_finder.py", FINDER.format(place=f"{root}/flat"))
    write(root, f"{SITE}/flat-1.dist-info/direct_url.json", json.dumps({"url": root.as_uri()}))
    shebang = f"#!{root}/.venv/bin/python\n"
    if " " in str(root):
        shebang = f"#!/bin/sh\n'''exec' \"{root}/.venv/bin/python\" \"$0\" \"$@\"\n' '''\n"
    write(root, ".venv/bin/check", f"{shebang}import flat, nested\nprint(flat.AT, nested.AT)\n").chmod(0o755)


def write_sources(checkout, copy):
    for root, name in ((checkout, "checkout"), (copy, "copy")):
        write(root, "flat/__init__.py", f"AT = {name!r}")
        write(root, "src/nested.py", f"AT = {name!r}")


def test_a_lent_venv_runs_the_copys_code_and_the_owners_still_runs_theirs(files, checkout, copy):
    write_sources(checkout, copy)
    make_venv(checkout)
    unchecked = "--invalidation-mode unchecked-hash"
    run(checkout, f".venv/bin/python -m compileall {unchecked} {SITE}")

    files.lend(VENV)

    assert run(copy, ".venv/bin/check") == "copy copy"
    assert run(checkout, ".venv/bin/check") == "checkout checkout"
    assert json.loads((copy / SITE / "flat-1.dist-info/direct_url.json").read_text())["url"] == copy.as_uri()
    assert run(copy, "source .venv/bin/activate && command -v python") == f"{copy}/.venv/bin/python"


def test_a_venv_that_an_item_made_runs_the_checkouts_code_once_handed_over(files, checkout, copy, keep):
    write_sources(checkout, copy)
    files.lend({})
    make_venv(copy)

    assert files.hand_over(VENV, keep) == []

    assert run(copy, ".venv/bin/check") == "copy copy"
    shutil.rmtree(copy)
    assert run(checkout, "source .venv/bin/activate && check") == "checkout checkout"


def test_links_and_shims_lead_to_the_copys_packages(files, checkout, copy, tmp_path):
    for root in (checkout, copy):
        write(root, "packages/lib/index.js", str(root))
    write(tmp_path, "beside/index.js", "beside")
    shim = f'#!/bin/sh\n# it\'s a shim\nexport NODE_PATH="{checkout}/node_modules:$X"\necho "$NODE_PATH"'
    write(checkout, "node_modules/.bin/tool", shim).chmod(0o755)
    (checkout / "node_modules/relative").symlink_to("../packages/lib")
    (checkout / "node_modules/absolute").symlink_to(checkout / "packages/lib")
    (checkout / "node_modules/outside").symlink_to("../../beside")

    files.lend(MODULES)

    assert (copy / "node_modules/relative/index.js").read_text() == str(copy)
    assert (copy / "node_modules/absolute/index.js").read_text() == str(copy)
    assert (copy / "node_modules/outside/index.js").read_text() == "beside"
    assert run(copy, "node_modules/.bin/tool") == f"{copy}/node_modules:"


@pytest.mark.parametrize(
    "path",
    [
        "node_modules/.package-lock.json",
        "node_modules/.cache/babel/a.json",
        "node_modules/.pnpm/lock.yaml",
        "node_modules/.pnpm/client@1/node_modules/.prisma/client/index.js",
        f"{SITE}/easy-install.pth",
        "vendor/composer/autoload_psr4.php",
        ".pixi/envs/default/bin/pytest",
        "__pypackages__/3.11/lib/project.pth",
    ],
)
def test_a_file_that_tools_rewrite_in_place_is_not_the_owners(files, checkout, copy, path):
    write(checkout, path, "the owner's")
    files.lend({path.split("/")[0]: LeftOut.DEPENDENCIES})

    with open(copy / path, "r+") as file:
        file.write("the item's")

    assert (checkout / path).read_text() == "the owner's"


def test_dependencies_are_lent_again_only_when_the_owner_has_changed_them(files, checkout, copy, keep):
    write(checkout, "node_modules/a/lib/a.js", "1")
    files.lend(MODULES)
    scratch = write(copy, "node_modules/.cache/warm")
    write(checkout, "node_modules/a/__pycache__/a.pyc")

    files.hand_over(MODULES, keep)
    files.discard(MODULES)
    files.lend(MODULES)
    assert scratch.exists()
    assert not (checkout / "node_modules/.cache").exists()

    write(checkout, "node_modules/a/lib/a.js", "22")
    files.lend(MODULES)
    assert (copy / "node_modules/a/lib/a.js").read_text() == "22"

    files.lend({})
    assert not (copy / "node_modules").exists()


@pytest.mark.parametrize("can_exchange", [True, False])
def test_what_each_landed_item_installs_reaches_the_checkout(
    files, checkout, copy, keep, monkeypatch, can_exchange
):
    if not can_exchange:
        monkeypatch.setattr(trees, "_exchange", lambda first, second: False)
    write(checkout, "node_modules/a/index.js")
    for package in "bc":
        files.lend(MODULES)
        write(copy, f"node_modules/{package}/index.js")
        assert files.hand_over(MODULES, keep) == []

    assert sorted(os.listdir(checkout / "node_modules")) == ["a", "b", "c"]
    assert os.listdir(checkout) == ["node_modules"]


@pytest.mark.parametrize("was_there", [True, False])
def test_the_owners_install_meanwhile_stays_and_they_are_told(files, checkout, copy, keep, was_there):
    if was_there:
        write(checkout, "node_modules/owners/index.js", "old")
    files.lend(MODULES)
    write(copy, "node_modules/items/index.js")
    write(checkout, "node_modules/owners/index.js", "newer")

    [note] = files.hand_over(MODULES, keep)
    files.lend(MODULES)

    assert f"{checkout}/node_modules" in note
    for root in (checkout, copy):
        assert os.listdir(root / "node_modules") == ["owners"]
        assert (root / "node_modules/owners/index.js").read_text() == "newer"


def test_a_kill_in_mid_hand_over_leaves_the_owners_folder_whole(files, checkout, copy, keep):
    write(checkout, "node_modules/a/index.js")
    run(checkout, "git init -q && echo node_modules > .git/info/exclude")
    script = """
import os, sys
from pathlib import Path
from leopold_driver.driver.workspace.copy.left_out import LeftOut, LeftOutFiles
checkout, copy = map(Path, sys.argv[1:])
files = LeftOutFiles(checkout, copy, mounted=False, wanted=bool)
files.lend({"node_modules": LeftOut.DEPENDENCIES})
(copy / "node_modules/last").symlink_to("a")
os.symlink = lambda *arguments: os._exit(9)
files.hand_over({}, copy)
"""
    environment = {**os.environ, "PYTHONPATH": str(Path(trees.__file__).parents[4])}
    assert subprocess.run([sys.executable, "-c", script, checkout, copy], env=environment).returncode == 9

    assert os.listdir(checkout / "node_modules") == ["a"]
    assert run(checkout, "git status --porcelain") == ""
    files.lend(MODULES)
    assert sorted(os.listdir(checkout)) == [".git", "node_modules"]


def test_an_item_that_does_not_land_leaves_nothing_behind(files, checkout, copy):
    write(checkout, "node_modules/a/lib/a.js", "whole")
    write(checkout, "data/big.bin", "whole")
    files.lend(MODULES | BIG)
    write(copy, "node_modules/a/lib/a.js", "hacked")
    (copy / "data/big.bin").write_text("spoilt")
    write(copy, "dist/app.js")

    files.discard(MODULES | BIG | {"dist": LeftOut.CACHE})
    files.lend(MODULES | BIG)

    assert not (copy / "dist").exists()
    for root in (checkout, copy):
        assert (root / "node_modules/a/lib/a.js").read_text() == "whole"
        assert (root / "data/big.bin").read_text() == "whole"


def test_nothing_is_removed_through_a_link_to_the_checkout(files, checkout, copy):
    owners = write(checkout, "data/big.bin", "whole")
    files.lend(BIG)
    shutil.rmtree(copy / "data")
    (copy / "data").symlink_to(checkout / "data")

    files.discard({})
    files.lend(BIG)

    assert owners.read_text() == "whole"
    assert not (copy / "data/big.bin").samefile(owners)


def test_what_setup_made_is_never_handed_over_removed_or_mounted_over(mounted, checkout, copy, keep):
    mounted.lend({})
    own = write(copy, "node_modules/a/index.js")
    mounted.adopt(MODULES)

    mounted.hand_over(MODULES, keep)
    assert os.listdir(checkout) == []
    write(checkout, "node_modules/b/index.js")
    mounted.discard(MODULES)
    mounted.lend(MODULES)

    assert own.exists()
    assert os.listdir(copy / "node_modules") == ["a"]


def test_what_setup_changed_is_not_taken_for_the_first_items_work(files, checkout, copy, keep):
    write(checkout, "node_modules/a/index.js")
    files.lend(MODULES)
    write(copy, "node_modules/setup/index.js")
    files.adopt(MODULES)

    files.hand_over(MODULES, keep)

    assert os.listdir(checkout / "node_modules") == ["a"]


def test_under_a_mount_dependencies_are_the_copys_own_and_big_files_read_only(mounted, checkout, copy, keep):
    write(checkout, "data/big.bin", "big")
    write(checkout, "target/debug/app")
    mounted.lend(BIG | {"target": LeftOut.CACHE})
    write(copy, "node_modules/a/index.js")

    assert mounted.hand_over(BIG | MODULES, keep) == []
    mounted.lend(BIG | MODULES | {"target": LeftOut.CACHE})

    assert (checkout / "node_modules/a/index.js").exists()
    assert mounted.read_only == [checkout / "data/big.bin"]
    assert mounted.absent == []
    assert sorted(os.listdir(copy)) == ["data", "node_modules"]
    assert os.listdir(copy / "node_modules") == ["a"]
    assert (copy / "data/big.bin").read_text() == ""


def test_big_files_go_to_the_checkout_only_where_the_owner_has_none(files, checkout, copy, keep):
    write(checkout, "data/big.bin", "the owner's")
    write(checkout, "dump.sql", "the owner's")
    write(keep, "dump.sql", "an earlier item's")
    known = BIG | {"dump.sql": LeftOut.TOO_BIG}
    files.lend(known)
    assert files.absent == ["dump.sql"]
    for path in ("data/big.bin", "dump.sql", "models/new/weights"):
        write(copy, path, "the item's")

    notes = files.hand_over(known | {"models/new": LeftOut.TOO_BIG}, keep)

    assert [(checkout / path).read_text() for path in known] == ["the owner's"] * 2
    for place in (keep / "data/big.bin", keep / "dump.sql.2", checkout / "models/new/weights"):
        assert place.read_text() == "the item's"
    assert (keep / "dump.sql").read_text() == "an earlier item's"
    assert f"{keep}/dump.sql.2" in notes[1]
    assert len(notes) == 3


def test_a_copy_on_another_device_lends_and_hands_over(files, checkout, copy, keep, monkeypatch):
    def within_a_device(call):
        def refusing(source, target):
            if Path(source).is_relative_to(copy) != Path(target).is_relative_to(copy):
                raise OSError(errno.EXDEV, "Invalid cross-device link")
            return call(source, target)

        return refusing

    monkeypatch.setattr(os, "link", within_a_device(os.link))
    monkeypatch.setattr(Path, "rename", within_a_device(Path.rename))
    write(checkout, "node_modules/a/index.js", "a")
    files.lend(MODULES)
    write(copy, "data/big.bin", "big")

    files.hand_over(MODULES | BIG, keep)

    assert (copy / "node_modules/a/index.js").read_text() == "a"
    assert os.listdir(checkout / "data") == ["big.bin"]
    assert os.listdir(copy / "data") == []


def test_only_build_output_that_the_owner_lacks_is_handed_over(files, checkout, copy, keep):
    write(checkout, "out/app", "the owner's")
    made = ["dist", "out", "target", ".mypy_cache"]
    for folder in made:
        write(copy, f"{folder}/app", "the item's")

    assert files.hand_over(dict.fromkeys(made, LeftOut.CACHE), keep) == []

    assert sorted(os.listdir(checkout)) == ["dist", "out"]
    assert (checkout / "out/app").read_text() == "the owner's"


@pytest.mark.parametrize(("generator", "tool"), [("Unix Makefiles", "make"), ("Ninja", "ninja")])
def test_a_cmake_build_folder_builds_the_copys_sources(files, checkout, copy, keep, generator, tool):
    if not (shutil.which("cmake") and shutil.which(tool)):
        pytest.skip(f"needs cmake and {tool}")
    rules = """cmake_minimum_required(VERSION 3.16)
project(p NONE)
add_custom_command(OUTPUT product DEPENDS source COMMAND cp ${CMAKE_SOURCE_DIR}/source product VERBATIM)
add_custom_target(everything ALL DEPENDS product)
"""
    for root in (copy, checkout):
        write(root, "CMakeLists.txt", rules)
        write(root, "source", root.name)
    run(checkout, f"cmake -B build -G '{generator}' && cmake --build build")

    files.lend(BUILD)
    run(copy, "cmake --build build")
    files.hand_over(BUILD, keep)

    assert (copy / "build/product").read_text() == "copy"
    assert (checkout / "build/product").read_text() == "project"


def test_a_build_folder_is_dated_long_ago_or_named_as_absent(files, mounted, checkout, copy, monkeypatch):
    write(checkout, "build/meson-private/coredata.dat", "configured")
    files.lend(BUILD)
    assert files.absent == ["build"]

    mounted.lend(BUILD)
    assert (copy / "build/meson-private/coredata.dat").stat().st_mtime < 1e9

    monkeypatch.setattr(builds, "MOST_BUILD_BYTES", 10)
    write(checkout, "build/meson-private/coredata.dat", "configured again")
    mounted.lend(BUILD)
    assert mounted.absent == ["build"]
    assert not (copy / "build").exists()


def test_a_file_that_cannot_be_read_is_named_as_absent(files, checkout, monkeypatch):
    def refuse(source, target):
        raise PermissionError(errno.EACCES, "Permission denied")

    monkeypatch.setattr(trees, "_clone", refuse)
    write(checkout, "data/big.bin")

    files.lend(BIG)

    assert files.absent == ["data/big.bin"]
