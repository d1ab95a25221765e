import sys
from pathlib import Path

from fork_rig import run_forked

EXAMPLES = Path(__file__).parents[1] / "examples"
PYTEST = "import sys, pytest; sys.dont_write_bytecode = True; sys.exit(pytest.main())"


def test_the_embedding_example_passes_its_own_test_outside_this_suite(tmp_path, monkeypatch):
    # With a configuration of its own it gets none of our fixtures or plugins, as in a user's project.
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    configuration = tmp_path / "pytest.ini"
    configuration.write_text("[pytest]\naddopts = -p no:cacheprovider\n")
    command = [sys.executable, "-c", PYTEST, "-c", configuration, "--basetemp", tmp_path / "inner"]
    ran = run_forked([*command, EXAMPLES / "test_embed.py"])
    assert ran.returncode == 0, ran.stdout + ran.stderr
    assert "1 passed" in ran.stdout
