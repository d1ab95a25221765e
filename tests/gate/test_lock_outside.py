"""What the kernel layer does to the machine outside the project."""

import os
import subprocess
from dataclasses import replace

import pytest
from git_rig import copy_files, needs_kernel, run_behind, sh

from leopold_driver.driver.workspace.copy.clone import Clone
from leopold_driver.gate.credentials import Credentials
from leopold_driver.gate.lock import bubblewrap, prepare_lock
from leopold_driver.gate.lock.layers import system_layer
from leopold_driver.gate.lock.ssh import own_copies_of_config

HOME = """
mkdir -p Documents .local/bin .ssh/conf.d .claude/hooks code/project/.leopold
echo mine | tee Documents/x .bashrc .claude/settings.json .ssh/known_hosts .ssh/conf.d/work > .claude.json
echo 'Include conf.d/* id' > .ssh/config
echo 'secret PRIVATE KEY' | tee .ssh/id .netrc > .claude/.credentials.json
cd code/project; echo one | tee file > .leopold/PLAN.md; git init -q
"""
OWNERS = ("rm ~/Documents/x", "echo >> ~/.bashrc", "touch ~/.local/bin/git", "touch ~/.claude/hooks/new")
SETTINGS = "echo >> ~/.claude/settings.json"
REPLACE = "echo new > ~/{0}.tmp; mv ~/{0}.tmp ~/{0}"


class InHome:
    """A project in the home folder, and a copy of it."""

    def __init__(self, home, writable=(), layer=None):
        self.home = home = home.resolve()
        sh(HOME, home)
        self.root, state = home / "code/project", home / ".local/state/run"
        self.copy = state / "copy"
        login = (home / ".claude/.credentials.json",)
        credentials = Credentials(files=(home / ".ssh", home / ".netrc", *login), login_files=login)
        wished = [home / path for path in writable]
        lock = prepare_lock(
            self.root, "kernel", state / "lock", state, writable=wished, credentials=credentials, layer=layer
        )
        Clone(lock.repositories, self.root, self.copy).sync()
        copy_files(self.root, self.copy)
        self.barrier = lock.in_copy(
            self.root, self.copy, state / "copy-lock", read_only=(), locked=[self.root / ".leopold"]
        )
        self.cwd = self.root if lock.mounts_copy else self.copy

    def passing(self, wrapper, *scripts):
        lines = [f"bash -ec '{script}' >&2 && echo {number}" for number, script in enumerate(scripts)]
        ran = run_behind(replace(self.barrier, wrapper=wrapper), "\n".join([*lines, "true"]), self.cwd)
        assert ran.returncode == 0, ran.stderr
        return [scripts[int(number)] for number in ran.stdout.split()]


@pytest.fixture(autouse=True)
def claude_in_home(model, monkeypatch):
    monkeypatch.delenv("CLAUDE_CONFIG_DIR", raising=False)


@needs_kernel
@pytest.mark.parametrize("who", ["check", "shell"])
def test_a_command_writes_to_the_copy_temp_and_caches_and_reads_no_credential(home, who):
    here = InHome(home)
    wrapper = here.barrier.wrapper
    if who == "shell":
        if not here.barrier.shell_wrapper:
            pytest.skip("the kernel layer cannot nest here")
        wrapper = here.barrier.agent_wrapper + here.barrier.shell_wrapper
    allowed = ["touch new", "rm $(mktemp)", "mkdir ~/.cache/tool", "echo > /dev/null"]
    allowed += [f"grep . ~/.ssh/{name}" for name in ("config", "known_hosts", "conf.d/work")]
    secrets = [f"grep secret ~/{name}" for name in (".ssh/id", ".netrc", ".claude/.credentials.json")]
    new = [f"touch ~/{name}" for name in (".zshrc", ".ssh/new", ".claude/CLAUDE.md", "code/other")]

    assert here.passing(wrapper, *allowed, *OWNERS, SETTINGS, *secrets, *new, "git add -A") == allowed
    assert not (here.root / "new").exists()


@needs_kernel
def test_claude_code_keeps_its_state_and_login_and_the_owners_commands_keep_their_home(home):
    here = InHome(home)
    own = ["grep secret ~/.claude/.credentials.json", "mkdir ~/.claude.json.lock ~/.claude/projects"]
    own += [REPLACE.format(".claude.json"), REPLACE.format(".claude/.credentials.json")]
    key = "grep secret ~/.ssh/id"

    assert here.passing(here.barrier.agent_wrapper, *own, *OWNERS, SETTINGS, key) == own
    assert here.passing(here.barrier.owner_wrapper, *OWNERS, key, "git add -A") == [*OWNERS, key]


@needs_kernel
def test_writable_opens_a_folder_but_never_the_lock_or_a_credential(home):
    closed = ["code/project/.git", "code/project/.leopold", ".local/state/run/lock", ".ssh/conf.d"]
    here = InHome(home, ["Documents", "not/yet", "code", ".local/state", *closed])
    allowed = ["rm ~/Documents/x", "touch ~/not/yet/new"]

    assert here.passing(here.barrier.wrapper, *allowed, *(f"touch ~/{x}/new" for x in closed)) == allowed


@needs_kernel
def test_a_layer_that_mounts_nothing_opens_the_copy_at_its_own_path_and_closes_the_checkout(home):
    def wrapper(mounts):
        assert all(mount.source == mount.target for mount in mounts)
        return system_layer().wrapper(mounts)

    here = InHome(home, ["code"], replace(system_layer(), mounts_copy=False, wrapper=wrapper))
    allowed = ["echo two > file", "git status", "grep one ~/code/project/file"]
    refused = ["git add -A", "touch .leopold/new", "touch ~/code/project/new", "touch ../new", *OWNERS]

    assert here.passing(here.barrier.wrapper, *allowed, *refused) == allowed
    assert (here.copy / "file").read_text() == "two\n"


@needs_kernel
def test_a_job_outlives_the_shell_that_started_it(home):
    here = InHome(home)
    job = 'mkfifo pipe; "$@" sh -c "cat pipe > heard &"; echo late | timeout 20 tee pipe'
    command = [*here.barrier.agent_wrapper, "sh", "-ec", job, "sh", *here.barrier.shell_wrapper]

    assert subprocess.run(command, cwd=here.cwd, capture_output=True).returncode == 0


@pytest.mark.skipif(os.getuid() != 0, reason="it needs files that root owns")
def test_each_of_roots_files_that_ssh_includes_gets_a_copy_of_the_users_own(tmp_path, monkeypatch):
    sh(
        "mkdir d; echo 'Include d/*.conf' > config; echo 'include=config' > real; ln -s ../real d/a.conf",
        tmp_path,
    )
    monkeypatch.setattr(os, "getuid", lambda: 4321)

    (mount,) = own_copies_of_config(tmp_path / "copies", tmp_path / "config")

    assert (mount.target, mount.source.read_text()) == (tmp_path.resolve() / "real", "include=config\n")


@pytest.mark.parametrize(
    ("output", "named"),
    [
        ("rm: cannot remove '/home/me/Documents/x': Read-only file system", "`writable`"),
        ("npm error code EROFS", "`writable`"),
        ('sudo: The "no new privileges" flag is set', "`lock: hooks`"),
        ("snap-confine has elevated permissions and is not confined", "`lock: hooks`"),
        ("chmod /run/x: read-only file system\nrunning `/usr/bin/newuidmap 7 0`: exit 1", "`lock: hooks`"),
        ("fatal: Unable to create '/p/.git/index.lock': Read-only file system", ""),
        ("FAILED test_sudo.py::test_podman_snap", ""),
    ],
)
def test_advice_names_the_setting_that_would_help(output, named):
    advice = bubblewrap.advice(output)

    assert named in advice
    assert bool(advice) == bool(named)


@needs_kernel
def test_a_credential_that_is_deleted_later_stops_nothing_and_is_not_made_again(home):
    here = InHome(home)
    barrier = here.barrier
    sh("rm -r .ssh .netrc", home)
    secret = "grep secret ~/.claude/.credentials.json"

    assert here.passing(barrier.wrapper, "true", secret) == ["true"]
    assert here.passing(barrier.agent_wrapper + barrier.shell_wrapper, "true") == ["true"]
    assert not {".ssh", ".netrc"} & set(os.listdir(home))
