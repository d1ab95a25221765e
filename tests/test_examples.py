import subprocess
import sys
from pathlib import Path

EXAMPLES = Path(__file__).parents[1] / "examples"


def test_the_embedding_example_passes_its_own_test_outside_this_suite(tmp_path, monkeypatch):
    # With a configuration of its own it gets none of our fixtures or plugins, as in a user's project.
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    configuration = tmp_path / "pytest.ini"
    configuration.write_text("[pytest]\naddopts = -p no:cacheprovider\n")
    command = [sys.executable, "-B", "-m", "pytest", "-c", configuration, "--basetemp", tmp_path / "inner"]
    ran = subprocess.run([*command, EXAMPLES / "test_embed.py"], capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    assert "1 passed" in ran.stdout
