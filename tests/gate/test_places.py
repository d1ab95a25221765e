import shlex
import shutil

from leopold_driver.gate import Gate, protected


def runs(gate, *words):
    return gate.check("Bash", {"command": words[0] + " " + shlex.join(map(str, words[1:]))}).allowed


def writes(gate, path):
    return gate.check("Write", {"file_path": str(path), "content": ""}).allowed


def test_file_tools_write_only_in_the_workspace_and_temp_folders(gate, workspace, home, tmp_path):
    free = ["src/new.py", workspace / "README.md", tmp_path / "note", "build/app", "CLAUDE.md"]
    kept = [home / "note", "~/.cache/x", "../x", "elsewhere/x", "elsewhere/../x", "history/config", ".env"]
    kept += [".git/hooks/x", ".leopold/plan.md", ".Claude/Settings.json", ".mcp.json", "", "a\0b"]
    assert [path for path in free if not writes(gate, path)] == []
    assert [path for path in kept if writes(gate, path)] == []


def test_only_ignored_files_from_before_the_gate_are_kept(gate, workspace):
    for name in ("new.key", "data/new.csv"):
        (workspace / name).write_text("made by the run")
        assert runs(gate, "rm", name)
        assert not runs(Gate(workspace), "rm", name)
    (workspace / ".gitignore").write_text("")
    assert not runs(gate, "rm .env")


def test_a_folder_with_no_git_keeps_its_ignored_files_too(workspace):
    shutil.rmtree(workspace / ".git")
    gate = Gate(workspace)
    names = [".env", "data", "config", "build", "src"]
    assert [name for name in names if runs(gate, "rm -r", name)] == ["build", "src"]


def test_a_file_is_kept_though_its_folder_has_the_name_of_a_build_folder(workspace):
    (workspace / "site").mkdir()
    (workspace / "site/tls.key").write_text("the only copy")
    assert not runs(Gate(workspace), "rm site/tls.key")
    assert not runs(Gate(workspace), "find . -name tls.key -delete")


def test_a_build_folder_may_go_when_only_its_content_is_ignored(workspace):
    (workspace / ".gitignore").write_text("build/*\n!build/.gitkeep\n")
    (workspace / "build/.gitkeep").touch()
    assert runs(Gate(workspace), "rm -r build")


def test_locked_paths_can_be_read_but_not_made_changed_or_moved(workspace, tmp_path):
    (tmp_path / "state/run").mkdir(parents=True)
    gate = Gate(
        workspace, locked=[workspace / "docs/guide.md", workspace / "docs/STOP", tmp_path / "state/run"]
    )
    assert runs(gate, "cp docs/guide.md docs/copy.md")
    assert writes(gate, tmp_path / "state/beside")
    assert not runs(gate, "touch docs/stop")
    assert not runs(gate, "mv docs old")
    assert not runs(gate, "rm -r", tmp_path / "state")
    assert not writes(gate, tmp_path / "state/run/journal")


def test_an_ignored_log_may_be_replaced_or_deleted(workspace):
    (workspace / ".gitignore").write_text("*.log\n")
    (workspace / "debug.log").write_text("old")
    gate = Gate(workspace)
    assert runs(gate, "rm debug.log; rm -f *.log; npm test > debug.log 2>&1")


def test_a_patch_is_judged_by_the_files_that_it_names(gate, workspace):
    for path, allowed in {"src/app.py": True, ".leopold/PLAN.md": False, ".env": False}.items():
        (workspace / "fix.patch").write_text(f"--- a/{path}\n+++ b/{path}\n@@ -1 +1 @@\n-a\n+b\n")
        for command in ("git apply fix.patch", "git apply -R fix.patch", "patch -p1 -i fix.patch"):
            assert runs(gate, command) == allowed, (path, command)


def test_a_loop_over_a_file_is_judged_by_its_lines_unless_they_may_have_changed(gate, workspace):
    loop = 'while read f; do sed -i s/a/b/ "$f"; done < list.txt'
    assert not runs(gate, loop)
    names = "".join(f"src/{number}.py\n" for number in range(20))
    (workspace / "list.txt").write_text(names)
    assert runs(gate, loop)
    assert not runs(gate, f"python list.py; {loop}")
    assert not runs(gate, f"printf .env > list.txt; {loop}")
    for last in ("  .env ", ".e\\nv", "../notes.txt"):
        (workspace / "list.txt").write_text(f"{names}{last}\n")
        assert not runs(gate, loop), last


def test_a_workspace_inside_a_locked_folder_stays_writable(tmp_path):
    (tmp_path / "brief/work").mkdir(parents=True)
    gate = Gate(tmp_path / "brief/work", locked=[tmp_path / "brief"])
    assert writes(gate, "new.py")
    assert not writes(gate, "../PLAN.md")


def test_a_temp_folder_does_not_open_the_repository_or_the_settings_in_it(tmp_path, git, monkeypatch):
    top = tmp_path / "repository"
    (top / "package").mkdir(parents=True)
    git(top, "init")
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "claude"))
    gate = Gate(top / "package")
    assert runs(gate, "rm -rf", tmp_path / "scratch")
    for path in (tmp_path, top, top / "package", top / ".git", top / "sibling", tmp_path / "claude/x"):
        assert not runs(gate, "rm -rf", path), path
    assert not runs(gate, "cd .. && git add .")


def test_linked_worktrees_and_submodules_are_locked_wherever_they_lie(tmp_path, git):
    main, linked, library = (tmp_path / name for name in ("main", "linked", "library"))
    for folder in (main, library):
        git(tmp_path, "init", folder)
        (folder / ".gitignore").write_text(".env\n")
        git(folder, "add", ".")
        git(folder, "commit", "-m", "First")
    git(main, "worktree", "add", linked)
    git(main, "-c", "protocol.file.allow=always", "submodule", "add", library, "parts/library")
    (main / "parts/library/.env").write_text("the only copy")
    in_main, in_linked = Gate(main), Gate(linked)
    assert runs(in_main, "git -C", library, "commit")
    assert not runs(in_main, "git -C", linked, "commit")
    assert not runs(in_main, "rm -r parts")
    assert not runs(in_main, "rm parts/library/.env")
    assert not runs(in_linked, "git -C", main, "commit")
    assert not writes(in_linked, main / ".git/config")
    assert not writes(in_linked, ".git")


def test_protected_paths_cannot_be_changed_by_any_route(workspace):
    gate = Gate(workspace, protect=["*.md", "migrations/"])
    assert writes(gate, "src/app.py")
    assert not writes(gate, "db/migrations/2.sql")
    changes = ["rm -r docs", "mv docs d", "echo >> README.md", "cp docs/guide.md src", "sed -i p docs/*"]
    assert [command for command in changes if runs(gate, command)] == []


def test_globs_read_as_gitignore_does(tmp_path, git):
    git(tmp_path, "init")
    paths = ["a.md", "x/a.md", "x/y/a.py", "y/x/b.py", "y/x.py", "z/x", "x/.hidden"]
    lists = ["*.md", "/a.md", "x", "x/", "x/*.md", "x/**", "**/y/*.py", "x/**/a.*", "[ab].p?", "*.md !x/a.md"]
    for globs in map(str.split, lists):
        (tmp_path / ".gitignore").write_text("\n".join(globs))
        ignored = git(tmp_path, "check-ignore", *paths).stdout.decode().split()
        assert [path for path in paths if protected(globs, path)] == ignored, globs
    assert protected(["./Tests/"], "tests/a.py")
    assert not protected(["", "/"], "a.py")
