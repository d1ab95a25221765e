"""The macOS kernel layer: its profile, its probe against stand-ins, and on a Mac the real thing."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from leopold_driver.gate.lock import seatbelt
from leopold_driver.gate.lock.kernel import Mount


def rules(*mounts: Mount) -> list[str]:
    """The profile's lines, with each parameter filled in."""
    _, _, profile, *definitions, _ = seatbelt.wrapper(mounts)
    paths = dict(definition.split("=", 1) for definition in definitions[1::2])
    return re.sub(r'\(param "(\w+)"\)', lambda found: paths[found[1]], profile).splitlines()


def test_inner_rules_follow_outer_ones_and_devices_stay_writable(tmp_path: Path) -> None:
    root, keys = Path("/"), tmp_path / "keys"
    profile = rules(Mount(root, root), Mount(tmp_path, tmp_path, True), Mount(keys, keys, hidden=True))
    assert [rule for rule in profile if "file-write*" in rule or "deny file-read" in rule] == [
        "(deny file-write* (subpath /))",
        f"(allow file-write* (subpath {tmp_path}))",
        f"(deny file-read-data (subpath {keys}))",
        f"(deny file-write* (subpath {keys}))",
        '(allow file-write* (subpath "/dev"))',
    ]


def test_a_path_cannot_add_to_the_profile(tmp_path: Path) -> None:
    odd = tmp_path / 'a=b")) (allow file-write*) ;\n'
    words = seatbelt.wrapper([Mount(odd, odd)])
    assert "a=b" not in words[2]
    assert f"PLACE0={odd}" in words


def test_a_link_is_followed_and_nothing_on_the_way_can_be_renamed(tmp_path: Path) -> None:
    link, real = tmp_path / "link", tmp_path / "private" / "real"
    link.symlink_to(real)
    profile = rules(Mount(link, link))
    assert f"(deny file-write* (subpath {real}))" in profile
    for place in (link, real, real.parent, tmp_path):
        assert f"(deny file-write-unlink (literal {place}))" in profile


def test_a_writable_file_can_be_replaced(tmp_path: Path) -> None:
    assert not [rule for rule in rules(Mount(tmp_path / "a", tmp_path / "a", True)) if "deny" in rule]


def test_a_folder_cannot_be_shown_at_another_path(tmp_path: Path) -> None:
    with pytest.raises(ValueError, match="cannot show"):
        seatbelt.wrapper([Mount(tmp_path / "copy", tmp_path / "checkout", writable=True)])


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ('exec "$@"', "let a write through"),
        ('"$@"; rm "$4/kept/written"', "let a hidden file be read"),
        ("exit 0", "refused a write"),
        ("echo 'sandbox-exec: sandbox_apply: Operation not permitted' >&2; exit 71", "another sandbox"),
        ("echo 'unbound variable' >&2; exit 65", "unbound variable"),
        ('"$@" > /dev/null; rm "$4/kept/written"', None),
    ],
)
def test_the_probe_believes_only_what_it_sees(
    script: str, reason: str | None, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    stand_in = tmp_path / "sandbox-exec"
    stand_in.write_text(f'#!/bin/sh\nwhile [ "$1" != -- ]; do shift; done; shift\n{script}\n')
    stand_in.chmod(0o755)
    monkeypatch.setattr(seatbelt, "PROGRAM", str(stand_in))
    if reason:
        assert reason in str(seatbelt.obstacle())
    else:
        assert seatbelt.obstacle() is None


def test_a_missing_program_is_an_obstacle(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(seatbelt, "PROGRAM", str(tmp_path / "none"))
    assert "does not run" in str(seatbelt.obstacle())


@pytest.mark.parametrize(
    ("output", "settings"),
    [
        ("sandbox-exec: sandbox_apply: Operation not permitted", ["lock: hooks"]),
        ("rm: /Users/ann/Documents/a: Operation not permitted", ["writable"]),
        ("Error: EPERM: operation not permitted, mkdir '/Users/ann/out'", ["writable"]),
        ("bash: kill: (1) - Operation not permitted", []),
        ("cat: /Users/ann/.ssh/id_rsa: Operation not permitted", []),
        ("1 failed", []),
    ],
)
def test_advice_names_the_setting_that_would_help(output: str, settings: list[str]) -> None:
    assert re.findall(r"`(lock: hooks|writable)`", seatbelt.advice(output)) == settings


@pytest.mark.skipif(sys.platform != "darwin", reason="needs sandbox-exec")
def test_the_real_sandbox_holds(tmp_path: Path) -> None:
    assert seatbelt.obstacle() is None
    root, git = Path("/"), tmp_path / "project" / ".git"
    git.mkdir(parents=True)
    wrapper = seatbelt.wrapper([Mount(root, root), Mount(tmp_path, tmp_path, True), Mount(git, git)])

    def run(*argv: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run([*wrapper, *argv], cwd=tmp_path, capture_output=True, text=True, check=False)

    assert run("sh", "-c", "echo > /dev/null && touch project/new && /bin/ps").returncode == 0
    assert "`writable`" in seatbelt.advice(run("touch", "project/.git/config").stderr)
    run("touch", "project/.GIT/config")
    assert run("mv", "project", "moved").returncode != 0
    assert list(git.iterdir()) == []
    assert "`lock: hooks`" in seatbelt.advice(run(*seatbelt.wrapper([]), "true").stderr)
