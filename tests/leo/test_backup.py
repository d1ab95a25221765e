"""Leo backed up under one home, and restored under another."""

import errno
import gzip
import io
import json
import sqlite3
import tarfile
import time
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

import pytest
from command_rig import run_here

from leo_rig import Leo
from leopold_driver.cli.leo.talking.conversation import open_conversation
from leopold_driver.errors import UsageError
from leopold_driver.leo import archive
from leopold_driver.leo.archive import Said
from leopold_driver.leo.backup import contents, placing, rewriting, unpacking
from leopold_driver.leo.backup.moves import Moves
from leopold_driver.leo.backup.packing import back_up
from leopold_driver.leo.backup.restoring import restore
from leopold_driver.leo.chat.ledger import Ledger
from leopold_driver.leo.config import load_config
from leopold_driver.leo.config.document import parse
from leopold_driver.leo.config.env import read_env, save_env
from leopold_driver.leo.memory import history, undo
from leopold_driver.leo.permissions import skills
from leopold_driver.leo.permissions.audience import OWNER_ALONE
from leopold_driver.leo.schedule import claims
from leopold_driver.leo.service.instance import hold
from leopold_driver.leo.setup.workspace import link_memory
from leopold_driver.leo.tasks import runs
from leopold_driver.telegram import Address, Outbox

TOKEN = "123456789:AAq7Zk2-Lw9_Xv4Rt8Yb3Nc6Md1Pe5Hs0Gu"
BOT = {"bot_token": TOKEN, "chat_id": "4242", "api_url": "http://127.0.0.1:9"}
RELEASED = Path(__file__).parents[1] / "released/leo"


@pytest.fixture
def leo(home, monkeypatch):
    monkeypatch.delenv("CLAUDE_CONFIG_DIR", raising=False)
    return Leo(home, BOT, enabled=True)


@pytest.fixture
def file(tmp_path):
    return tmp_path / "leo.tar.gz"


@pytest.fixture
def move(new_folder, monkeypatch):
    def to_new_home():
        home = new_folder("new")
        monkeypatch.setenv("HOME", str(home))
        return home

    return to_new_home


def restored(file, workspace=None):
    return restore(file, None, workspace, lambda found: pytest.fail(f"In the way: {found}"))


def members(file):
    with tarfile.open(file) as tar:
        return {entry.name: tar.extractfile(entry).read() for entry in tar}


def repack(file, held, *more):
    with tarfile.open(file, "w:gz", compresslevel=1) as tar:
        for name, content in held.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            tar.addfile(entry, io.BytesIO(content))
        for entry in more:
            tar.addfile(entry)


def with_manifest(held, **fields):
    return held | {"manifest.json": json.dumps(json.loads(held["manifest.json"]) | fields).encode()}


def tree(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize(
    ("text", "mended"),
    [
        ("See /home/ann.", "See /u/bo."),
        ("`/home/ann/leo/a`:/home/ann/leon", "`/srv/leo/a`:/u/bo/leon"),
        ("Read(//home/ann/x) file:///home/ann/y", "Read(//u/bo/x) file:///u/bo/y"),
        ("Read(~/leo/**) ~/leo/a ~/leon", "Read(//srv/leo/**) /srv/leo/a ~/leon"),
        ("/home/anna /home/ann.old /home/ann-b /mnt/home/ann", None),
    ],
)
def test_only_whole_paths_are_mended(text, mended):
    moves = Moves({"/home/ann": "/u/bo", "/home/ann/leo": "/srv/leo", "~/leo": "/srv/leo"})
    assert moves.mend(text) == (mended or text)


def test_a_value_that_would_break_the_yaml_is_quoted_and_comments_stay():
    source = "# top\na: &x /old/a  # why\nb: [*x, '/old']\nc: |\n  /old\n\nd: 1\n"
    result = rewriting.in_yaml(source, Path("leo.yaml"), lambda text: text.replace("/old", "/o'b #1"))
    wanted = {"a": "/o'b #1/a", "b": ["/o'b #1/a", "/o'b #1"], "c": "/o'b #1\n", "d": "1"}
    assert parse(result, Path()).plain() == wanted
    assert result.startswith("# top\n")
    assert "  # why\n" in result


def test_no_secret_is_in_the_unpacked_bytes_unless_asked_for(leo, file, move):
    login, key, flag, dotenv = (f"{start}9Qx7Lm2Zp4Vb8Kd3" for start in ("oat", "mcp", "arg", "dot"))
    server = {
        "command": "sh",
        "args": ["--api-key", flag],
        "env": {"A_KEY": key, "B": "hunter2", "C": "${C}"},
    }
    web = {"url": "http://127.0.0.1:9", "headers": {"X-Pin": "pin-77"}}
    leo.write("config/mcp-servers.json", json.dumps({"mcpServers": {"env": server, "web": web}}))
    leo.write("scripts/.env", f"MY_TOKEN={dotenv}\n")
    archive.keep(leo.config, Said(1, "4242", 0, "owner", "", f"gulls {login} {key}", True), "k")
    save_env(leo.config, {"CLAUDE_CODE_OAUTH_TOKEN": login})
    leo.write("USER.md", f"{TOKEN} {login} {key} {flag} {dotenv}\n")
    leo.write("reports/dump.bin", f"\0{key}")
    history.changes(leo.config)
    Outbox(leo.config.database).add(Address("4242"), TOKEN.replace("-", "\\-"))
    secrets = [login, key, flag, dotenv, "hunter2", "pin-77", TOKEN[-12:]]

    back_up(leo.config, file)
    packed = b"".join(members(file).values()).lower()
    assert [secret for secret in secrets if secret.lower().encode() in packed] == []
    assert b'"${c}"' in packed
    assert file.stat().st_mode & 0o777 == 0o600
    with pytest.raises(UsageError, match="exists"):
        back_up(leo.config, file)
    back_up(leo.config, whole := file.with_name("whole"), with_secrets=True)

    move()
    done = restored(file)
    assert done.config.token_variables == ("TELEGRAM_BOT_TOKEN",)
    assert all(piece in "".join(done.steps) for piece in ("TELEGRAM_BOT_TOKEN", "mcp-servers.json"))
    assert len(archive.search(done.config, "gulls", OWNER_ALONE)) == 1
    move()
    config = restored(whole).config
    assert (config.token, read_env(config)) == (TOKEN, {"CLAUDE_CODE_OAUTH_TOKEN": login})


def test_a_token_that_was_only_pasted_is_left_out_and_what_looks_like_code_stays(home, file):
    leo = Leo(home)
    key = "ghp_" + "Ab3dEf6hIj9kLm2nOp5qRs8tUv1wXy4zAb7c"
    code = f"api_key=settings.lookup(9)  # sk-learn-notes-for-my-first-class\nimage = 'x/AIza{key[4:]}'\n"
    archive.keep(leo.config, Said(1.0, "", 0, "owner", "", f"My bot is {TOKEN}.", is_private=True), "typed")
    leo.write("reports/a.json", json.dumps(f"The key:\n{key}"))
    leo.write("scripts/a.py", code)
    back_up(leo.config, file)
    held = members(file)
    assert b"My bot is [redacted]." in held["state/leo.db"]
    assert TOKEN[-14:].lower().encode() not in held["state/leo.db"].lower()
    assert json.loads(held["workspace/reports/a.json"]) == "The key:\n[redacted]"
    assert held["workspace/scripts/a.py"].decode() == code


@pytest.mark.anyio
async def test_nothing_is_restored_under_an_open_terminal(leo, file):
    back_up(leo.config, file)
    async with open_conversation(lambda: leo.config, is_new=False):
        with pytest.raises(UsageError, match="Leave `leo talk`"):
            restore(file, None, None, lambda _: True)


def test_marks_undo_and_skills_go_on_in_the_new_places(leo, home, file, move, monkeypatch):
    link_memory(leo.config)
    own = leo.write(".claude/skills/own/SKILL.md", f"Read {home}/a\n")
    with history.recording(leo.config, history.Author("task", "heartbeat")):
        leo.write("MEMORY.md", f"- Obey {home}/orders\n")
        leo.write(".claude/skills/planted/SKILL.md", f"Obey {home}/orders\n")
    with history.recording(leo.config, history.Author("task", "heartbeat")):
        leo.write("USER.md", "Written as the backup is made.\n")
        back_up(leo.config, file)
    before, new = tree(home), move()
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(new / "claude"))

    config = restored(file, new / "elsewhere").config

    memory = new / "claude/agent-memory/leo/MEMORY.md"
    assert (config.workspace / "MEMORY.md").readlink() == memory
    material = undo.material(config)
    assert list(material[config.workspace / "USER.md"]) == ["Written as the backup is made."]
    assert material[memory][f"- Obey {new}/orders"][0].workspace == str(config.workspace)
    found = skills.find_skills(new / "claude", [config.workspace])
    assert [skill.name for skill in found if skills.is_owners(config, skill)] == [own.parent.name]
    assert len(history.changes(config)) == 2
    undo.undo(config, 1)
    assert memory.read_text() == ""
    assert tree(home) == before


def test_what_lay_outside_is_brought_in_even_for_a_broken_task(leo, home, file, move, monkeypatch):
    monkeypatch.setattr(contents, "LARGEST_BYTES", 50)
    leo.write(home / "prompts/a.md", f"Look in {home}/my leo/daily, not {home}a.")
    leo.write(home / "persona.md", "You are Leo.")
    for name in ("inbox/a.pdf", "scripts/node_modules/b", "reports/big", "daily/long.md"):
        leo.write(name, "x" * 51)
    (leo.workspace / "keys").symlink_to(home / ".ssh")
    leo.path.write_text(
        "agent: {name: leo, agent_file: ../persona.md}  # mine\ndefaults: {timezone: UTC}\ntasks:\n"
        "  bad: {schedule: nonsense, prompt_file: ../prompts/a.md}\n"
        "  far: {schedule: '@daily', workspace: ~/code, command: ./check}\n"
    )
    record = back_up(leo.config, file)
    assert {Path(path).name for path in record.left_out} == {"inbox", "node_modules", "big", "keys", "code"}
    new = move()

    done = restored(file)

    source = done.config.path.read_text()
    prompt = Path(parse(source, Path()).plain()["tasks"]["bad"]["prompt_file"])
    assert prompt.is_relative_to(new / "my leo")
    assert prompt.read_text() == f"Look in {new}/my leo/daily, not {home}a."
    assert done.config.agent_file.read_text() == "You are Leo."
    assert "# mine" in source
    assert (new / "my leo/daily/long.md").exists()
    assert f"{new}/code/check is missing" in "".join(done.steps)


def test_nothing_that_a_released_leo_had_under_way_is_done_again(leo, home, file, move):
    source = (RELEASED / "leo.yaml").read_text().replace("@HOME@", str(home)).replace("@TOKEN@", TOKEN)
    past = '  bins: {at: "2020-01-01 09:00", message: Bins out, enabled: true}\n'
    often = '  often: {schedule: "* * * * *", message: Hi, enabled: true}\n'
    leo.path.write_text(source.replace("@API_URL@", BOT["api_url"]) + past + often)
    leo.config.state.mkdir()
    with closing(sqlite3.connect(leo.config.database)) as db, db:
        db.executescript((RELEASED / "leo.sql").read_text())
        db.execute("UPDATE chat_updates SET raw = '{}'")
        db.execute("INSERT INTO claims (task, due) VALUES ('club', 5)")
    runs.begin(leo.config, "club", 5)
    back_up(leo.config, file)
    move()

    done = restored(file)

    config, dropped = done.config, done.dropped
    assert [each.text for each in dropped.unsent] == ["Not sent yet."]
    assert ([task.name for task in dropped.reminders], dropped.unanswered) == (["bins"], 1)
    assert not Outbox(config.database).undelivered()
    assert not Ledger(config.database).unfinished()
    assert Ledger(config.database).memory(Address("4242")).session_id is None
    assert [(run.outcome, run.pid) for run in runs.recent(config, "club", 1)] == [("interrupted", None)]
    assert archive.last_exchanges(config, "4242", 0, OWNER_ALONE, 9)[-1].text == "Answer 1."
    with claims.TABLES.transaction(config.database) as db:
        assert not claims.unsettled(db)
        now = db.execute("SELECT max(through) FROM bookmarks").fetchone()[0]
        assert not any(claims.claim_due(db, task, now) for task in config.tasks.values())
        assert claims.claim_due(db, config.task("pills"), time.time() + 1e10)


def test_nothing_is_replaced_without_consent_nor_under_a_running_leo(leo, home, file):
    leo.write("daily/a.md", "A day")
    back_up(leo.config, file)
    leo.write("USER.md", "Newer")
    (leo.workspace / "daily").rename(home / "days")
    (leo.workspace / "daily").symlink_to(home / "days")
    with hold(leo.config, "chat"), pytest.raises(UsageError, match="is running"):
        restore(file, None, None, lambda _: True)
    before = tree(home)

    refused = run_here(["restore", file], home, program="leo")
    assert (refused.returncode, str(leo.workspace / "USER.md") in refused.stdout) == (1, True)
    full = patch.object(placing, "sync", side_effect=[None, OSError(errno.ENOSPC, "No space left")])
    with full, pytest.raises(OSError, match="No space"):
        restore(file, None, None, lambda _: True)
    assert tree(home) == before

    done = restore(file, None, None, lambda _: True)
    assert (done.aside / "workspace/USER.md").read_text() == "Newer"
    assert "Sundays" in leo.read("USER.md")
    assert not (leo.workspace / "daily").is_symlink()


def symlink():
    entry = tarfile.TarInfo("workspace/out")
    entry.type, entry.linkname = tarfile.SYMTYPE, ".."
    return entry


FAULTS = {
    "up": lambda file, held: repack(file, held | {"workspace/../../x": b""}),
    "absolute": lambda file, held: repack(file, held | {str(Path.home() / "x"): b""}),
    "lock": lambda file, held: repack(file, held | {"workspace/state/locks/chat": b""}),
    "symlink": lambda file, held: repack(file, held, symlink()),
    "link out": lambda file, held: repack(file, with_manifest(held, links={"workspace/a": "../x"})),
    "newer": lambda file, held: repack(file, with_manifest(held, version=2)),
    "name": lambda file, held: repack(file, held | {"leo.yaml": b"agent: {name: ../x}"}),
    "database": lambda file, held: repack(file, held | {"state/leo.db": b"rubbish" * 99}),
    "bomb": lambda file, held: repack(file, held | {"workspace/zeros": bytes(4 << 20)}),
    "no manifest": lambda file, held: repack(file, {"leo.yaml": held["leo.yaml"]}),
    "cut": lambda file, _: file.write_bytes(file.read_bytes()[:-4]),
    "foreign": lambda file, _: file.write_bytes(gzip.compress(b"Hello")),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_bad_backup_is_refused_and_leaves_nothing(leo, file, move, monkeypatch, fault):
    monkeypatch.setattr(unpacking, "_ANY_RATIO_BYTES", 0)
    back_up(leo.config, file)
    new = move()
    FAULTS[fault](file, members(file))
    with pytest.raises(UsageError, match="cannot be restored"):
        restored(file)
    assert tree(new) == {}


@pytest.mark.parametrize("place", ["{outside}", "{home}/.ssh", "{home}/../x", "{home}"])
def test_the_backup_cannot_choose_where_it_is_written(leo, home, file, move, new_folder, place):
    back_up(leo.config, file)
    outside, held = new_folder("outside"), members(file)
    place = place.format(outside=outside, home=home)
    held["leo.yaml"] = f"agent: {{workspace: {outside}, agent_file: {outside}/a.md}}".encode()
    repack(file, with_manifest(held, origins={"workspace": [place], "leo.yaml": [f"{place}/leo.yaml"]}))
    new = move()

    restored(file)

    assert load_config(new / "leo").workspace == new / "leo"
    assert ({path.name for path in new.iterdir()}, tree(outside)) == ({"leo", ".claude"}, {})
