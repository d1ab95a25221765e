import os
import shutil

import pytest
from driver.pr_rig import BRANCH, Gh, Night
from fork_rig import run_forked
from git_rig import needs_lfs, sh

from leopold_driver.driver.control.pr.forge import hosted_at
from leopold_driver.driver.journal import records as r
from leopold_driver.errors import LeopoldError, UsageError
from rig import LEOPOLD


@pytest.fixture(autouse=True)
def gh(tmp_path, monkeypatch):
    return Gh(tmp_path / "bin", monkeypatch)


@pytest.fixture
def night(tmp_path):
    night = Night(tmp_path)
    night.land(1)
    return night


def refs(bare):
    return sh("git for-each-ref --format='%(refname:short)'", bare).split()


def test_only_the_branch_is_pushed_whatever_the_settings_and_a_draft_is_opened(night, gh):
    night.sh(f"""
        git tag -am v1 v1 {BRANCH}; git branch other; git commit -q --allow-empty -m Mine
        git config push.default matching; git config push.followTags true
        git config push.autoSetupRemote true; git config push.recurseSubmodules only
        git config remote.origin.mirror true; git config remote.origin.push '+refs/heads/*:refs/heads/x/*'
        for hook in pre-push reference-transaction; do
            printf '#!/bin/sh\\ntouch hooked' > .git/hooks/$hook; chmod +x .git/hooks/$hook
        done
    """)
    config = (night.root / ".git/config").read_bytes()

    with night.folder.claim(night.root, "drive"):
        said = night.publish()

    assert refs(night.remote) == [BRANCH, "main"]
    assert sh(f"git rev-parse {BRANCH} main", night.remote).split() == [night.tip, night.base]
    assert (night.root / ".git/config").read_bytes() == config
    assert not (night.root / "hooked").exists()
    assert gh.calls[-1][:3] == ["pr", "create", "--draft"]
    options = [gh.option(name) for name in ("--repo", "--base", "--head", "--title")]
    assert options == ["github.com/acme/till", "main", BRANCH, "Add a total"]
    assert "still at work" in gh.body
    assert said.endswith("/pull/7")


def test_no_config_hook_runs(night):
    night.sh(
        "git config hook.mark.event reference-transaction; git config hook.mark.command 'touch hooked #'"
    )
    night.sh("git branch probe")
    if not (night.root / "hooked").exists():
        pytest.skip("this git has no hooks in config")
    (night.root / "hooked").unlink()

    night.publish()

    assert not (night.root / "hooked").exists()


def test_a_dry_run_prints_the_text_and_reaches_nobody(night, gh):
    ran = run_forked([LEOPOLD, "pr", night.root, "--dry-run"])

    assert ran.stdout == f"Add a total\n\n{night.text()}"
    assert (refs(night.remote), gh.calls) == (["main"], [])


def test_an_open_request_keeps_its_title_and_what_people_wrote(night, gh):
    gh.has_open(f"Closes #4\n{night.text()}\nThanks, @ann".replace("\n", "\r\n"))
    second = night.land(2)

    night.publish()

    assert gh.calls[-1][:3] == ["pr", "edit", "7"]
    assert "--title" not in gh.calls[-1]
    assert gh.body.startswith("Closes #4\r\n")
    assert gh.body.endswith("\r\nThanks, @ann")
    assert second[:7] in gh.body
    assert "Still to do" not in gh.body


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("upstream", ""),
        ("upstream", "git config branch.main.remote upstream"),
        ("project", "git config branch.main.remote project; git config remote.pushDefault origin"),
    ],
)
def test_from_a_fork_the_request_goes_to_the_project(night, gh, name, settings):
    project = night.add_remote(name, "git@github.com:bakers/till.git")
    night.sh(f"git push -q {name} main; {settings}")
    gh.has_open("From another fork", owner="stranger")

    night.publish()

    assert (refs(night.remote), refs(project)) == ([BRANCH, "main"], ["main"])
    assert (gh.option("--repo"), gh.option("--head")) == ("github.com/bakers/till", f"acme:{BRANCH}")


def test_commits_on_the_remote_branch_are_never_overwritten(night, gh):
    night.sh(f"git commit -q --allow-empty -m Theirs; git push -q origin HEAD:refs/heads/{BRANCH}")
    night.sh("git config remote.origin.push '+refs/heads/*:refs/heads/*'")

    with pytest.raises(LeopoldError, match=f"git pull --no-rebase origin {BRANCH}"):
        night.publish()

    assert sh(f"git log -1 --format=%s {BRANCH}", night.remote) == "Theirs\n"
    assert gh.calls == []


def test_a_refusal_is_given_in_the_remotes_words(night):
    sh("printf '#!/bin/sh\\necho Sign it; exit 1' > hooks/update; chmod +x hooks/update", night.remote)

    with pytest.raises(LeopoldError, match=r"(?s)hook declined.*Sign it.*pull-request\.md"):
        night.publish()


def test_work_on_the_private_ref_must_reach_the_branch_first(night):
    night.land(2, sha=night.commit("Add tax", f"refs/leopold/{BRANCH}"))

    with pytest.raises(UsageError, match=f"git merge refs/leopold/{BRANCH}"):
        night.publish()
    assert refs(night.remote) == ["main"]

    night.sh(f"git switch -q {BRANCH}; git merge -q refs/leopold/{BRANCH}")
    assert "Opened" in night.publish()


def test_with_no_commit_or_no_branch_there_is_nothing_to_push(tmp_path):
    night = Night(tmp_path)
    with pytest.raises(UsageError, match="no commit on"):
        night.publish()

    night.sh(f"git branch -D {BRANCH}")
    with pytest.raises(UsageError, match=f"git branch {BRANCH} {night.base}"):
        night.publish()

    night.record(r.RunStarted(str(night.brief.plan_path), str(night.root)))
    with pytest.raises(UsageError, match="has no branch"):
        night.publish()


def test_unpushed_commits_of_the_base_are_named(tmp_path, gh):
    night = Night(tmp_path, before="git commit -q --allow-empty -m 'My experiment'")
    night.land(1)

    assert f"will ride along: {night.base[:7]} My experiment" in night.publish()
    assert "My experiment" in gh.body


def test_a_base_that_is_not_on_the_remote_is_not_pushed(tmp_path, gh):
    night = Night(tmp_path, push=False)
    night.land(1)

    with pytest.raises(LeopoldError, match="main, is not on origin"):
        night.publish()

    assert refs(night.remote) == [BRANCH]
    assert [call[1] for call in gh.calls] == ["list"]


@pytest.mark.parametrize(
    ("lacking", "advice"),
    [
        ("gh", f"not installed.*https://github.com/acme/till/compare/main...{BRANCH}"),
        ("login", "gh auth login.*/compare/"),
        ("github", "https://gitlab.com/acme/till/-/merge_requests/new"),
    ],
)
def test_if_it_cannot_be_opened_the_branch_is_pushed_and_the_text_saved(
    night, gh, monkeypatch, lacking, advice
):
    (gh.folder / "exit").write_text("4")
    if lacking == "github":
        config = night.root / ".git/config"
        config.write_text(config.read_text().replace("github.com", "gitlab.com"))

    with monkeypatch.context() as patch:
        if lacking == "gh":
            (gh.folder / "gh").unlink()
            os.symlink(shutil.which("git"), gh.folder / "git")
            patch.setenv("PATH", str(gh.folder))
        with pytest.raises(LeopoldError, match=f"(?s){advice}") as raised:
            night.publish()

    saved = night.folder.path / "pull-request.md"
    assert str(saved) in str(raised.value)
    assert saved.read_text() == night.text()
    assert BRANCH in refs(night.remote)


def test_with_no_remote_the_text_is_saved(night):
    night.sh("git remote remove origin")

    with pytest.raises(LeopoldError, match=r"(?s)git remote add.*pull-request\.md"):
        night.publish()


@needs_lfs
def test_lfs_objects_arrive(night):
    night.sh(f"""
        git lfs install --local --skip-repo; git switch -q {BRANCH}; git lfs track '*.bin'
        echo picture > a.bin; git add -A; git commit -qm Picture; git switch -q main; rm -f .git/hooks/*
    """)
    config = (night.root / ".git/config").read_text()

    night.publish()

    assert [path.read_text() for path in night.remote.glob("lfs/objects/*/*/*")] == ["picture\n"]
    assert (night.root / ".git/config").read_text() == config
    assert not any((night.root / ".git/hooks").iterdir())


@pytest.mark.parametrize(
    ("url", "hosted"),
    [
        ("https://me:token@github.com/acme/till.git/", "github.com/acme/till"),
        ("ssh://git@github.com:22/acme/till", "github.com/acme/till"),
        ("https://gitlab.com/acme/shop/till.git", "gitlab.com/acme/shop/till"),
        ("file:///srv/acme/till.git", "None"),
        ("../acme/till.git", "None"),
    ],
)
def test_a_url_names_its_repository(tmp_path, url, hosted):
    assert str(hosted_at(url, tmp_path)) == hosted
