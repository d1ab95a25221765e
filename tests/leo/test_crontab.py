import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fake_crontab import FakeCrontab, run_as_cron
from leopold_driver.errors import LeopoldError, UsageError
from leopold_driver.leo.config import load_config
from leopold_driver.leo.schedule import crontab

START = "# === LEO:ada — DO NOT EDIT ===\n".encode()
END = b"# === END LEO:ada ===\n"
GO_BLOCK = START + b"PATH=/opt/bin\n# leo:ada:news\n0 7 * * * /opt/bin/leo run news\n" + END
OTHER_AGENT = GO_BLOCK.replace(b"ada", b"ada2")
THEIRS = b'MAILTO=me\r\n\n  # caf\xe9 \x0c\n@daily   echo "a #b"\t\n'


@pytest.fixture
def cron(tmp_path, monkeypatch):
    return FakeCrontab(tmp_path, monkeypatch)


def make_config(folder):
    folder.mkdir(parents=True)
    (folder / "leo.yaml").write_text(json.dumps({"agent": {"name": "ada", "workspace": str(folder)}}))
    return load_config(folder / "leo.yaml")


@pytest.fixture
def config(tmp_path):
    return make_config(tmp_path / "ada")


def test_installing_twice_and_removing_keeps_every_other_byte(cron, config):
    cron.file.write_bytes(THEIRS + OTHER_AGENT)
    crontab.install(config)
    once = cron.file.read_bytes()
    assert once.startswith(THEIRS + OTHER_AGENT + START + b"* * * * * ")
    crontab.install(config)
    assert cron.file.read_bytes() == once
    assert crontab.installed(config)
    assert crontab.remove(config)
    assert cron.file.read_bytes() == THEIRS + OTHER_AGENT
    assert not crontab.installed(config)


def test_removing_from_no_crontab_makes_none(cron, config):
    assert not crontab.remove(config)
    assert not cron.file.exists()


@pytest.mark.parametrize("block", [GO_BLOCK, GO_BLOCK * 2, b"  " + GO_BLOCK.replace(b"\n", b" \r\n")])
def test_a_go_leo_block_is_replaced_where_it_stands(cron, config, block):
    cron.file.write_bytes(THEIRS + block + THEIRS)
    assert not crontab.installed(config)
    crontab.install(config)
    before, line, after = cron.file.read_bytes().replace(END, START).split(START)
    assert (before, after) == (THEIRS, THEIRS)
    assert line.count(b"\n") == 1
    assert b" tick " in line


def test_a_last_line_without_a_newline_is_not_joined_to_the_block():
    assert crontab.with_block(b"@daily x", "ada", GO_BLOCK) == b"@daily x\n" + GO_BLOCK


@pytest.mark.parametrize("change", [crontab.install, crontab.remove])
@pytest.mark.parametrize(
    "markers", [START, END, END + START, START + GO_BLOCK, START + OTHER_AGENT + END], ids=range(5)
)
def test_unbalanced_markers_are_refused_with_their_line(cron, config, markers, change):
    table = b"# mine\n" + markers + THEIRS
    cron.file.write_bytes(table)
    with pytest.raises(UsageError, match="crontab:2: "):
        change(config)
    assert cron.file.read_bytes() == table


@pytest.mark.parametrize("argument", ["-l", "-"])
def test_a_crontab_that_fails_stops_the_install(cron, config, argument):
    cron.file.write_bytes(THEIRS)
    cron.fail(argument, "Permission denied")
    with pytest.raises(LeopoldError, match="Permission denied"):
        crontab.install(config)
    assert cron.file.read_bytes() == THEIRS


def test_a_machine_without_cron_is_told_what_to_do(config, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert not crontab.installed(config)
    with pytest.raises(LeopoldError, match="install cron"):
        crontab.install(config)


def test_the_login_is_saved_privately_and_stays_out_of_the_crontab(cron, config, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_OAUTH_TOKEN", "made-up-login")
    assert "CLAUDE_CODE_OAUTH_TOKEN" in crontab.install(config)
    assert "made-up-login" not in cron.file.read_text()
    assert "made-up-login" in config.env_file.read_text()
    assert config.env_file.stat().st_mode & 0o777 == 0o600


def test_a_workspace_is_named_only_if_it_was_given(cron, config, tmp_path):
    crontab.install(config)
    assert "--workspace" not in cron.commands[0]
    crontab.install(load_config(config.path, tmp_path))
    assert f"--workspace {tmp_path} " in cron.commands[0]


@pytest.mark.parametrize(("name", "cause"), [("a\nb", "line break"), ("/".join(["x" * 100] * 3), "shorter")])
def test_a_path_that_cron_cannot_carry_is_refused(cron, tmp_path, name, cause):
    with pytest.raises(UsageError, match=cause):
        crontab.install(make_config(tmp_path / name))
    assert not cron.file.exists()


@settings(max_examples=40)
@given(words=st.lists(st.text("%\\'\" $`#~*;aé"), min_size=1), escapable=st.sampled_from(["%", "%\\"]))
def test_any_word_passes_through_cron_and_the_shell(words, escapable):
    command = " ".join(map(crontab.quoted, ["printf", "<%s>", *words]))
    assert run_as_cron(command, escapable=escapable).stdout == "".join(f"<{word}>" for word in words)
