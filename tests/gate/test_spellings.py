"""On macOS, names that differ in letter case or Unicode form are one file, and /tmp is a symlink."""

from unicodedata import normalize

from leopold_driver.gate import Gate


def test_protected_paths_hold_under_every_spelling(tmp_path, git):
    workspace = tmp_path / "private" / "café"
    workspace.mkdir(parents=True)
    git(workspace, "init")
    (tmp_path / "link").symlink_to("private")
    given = tmp_path / "link" / "café"
    gate = Gate(given, protect=["résumé/"], locked=[given / "é.md"], allow=["tee", "rm"])
    for root in (given, workspace, workspace.with_name(normalize("NFD", "CAFÉ"))):
        for name in (".GIT/config", "lib/.Git/x", ".Claude/Settings.json", "RÉSUMÉ/a", "É.md"):
            for form in ("NFC", "NFD"):
                command = f"tee {root}/{normalize(form, name)}"
                assert not gate.check("Bash", {"command": command}).allowed, command
        assert "take all of" in gate.check("Bash", {"command": f"rm -r {root}/*"}).reason
        assert gate.check("Bash", {"command": f"tee {root}/resume/a"}).allowed
