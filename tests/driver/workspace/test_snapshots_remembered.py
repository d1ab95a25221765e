"""What snapshots remember between takes never outlives the facts."""

import subprocess

from leopold_driver.driver.workspace.snapshots import Snapshots


def test_an_ignored_file_counts_as_tracked_as_soon_as_git_has_it(tmp_path):
    root = tmp_path / "project"
    root.mkdir()
    (root / ".gitignore").write_text("local.txt\n")
    (root / "local.txt").write_text("mine\n")
    subprocess.run(["git", "init", "-q"], cwd=root, check=True)
    subprocess.run(["git", "add", "."], cwd=root, check=True)
    snapshots = Snapshots(root, tmp_path / "store")
    assert snapshots.paths(snapshots.take()) == [".gitignore"]

    subprocess.run(["git", "add", "--force", "local.txt"], cwd=root, check=True)

    assert sorted(snapshots.paths(snapshots.take())) == [".gitignore", "local.txt"]
