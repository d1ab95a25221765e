import gc
import itertools
import os

import pytest
from hypothesis import HealthCheck, settings

from leopold_driver.testing import Say, ScriptedModel

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")


def pytest_collection_finish():
    """All that is imported by now lives to the end, and walking it at each collection is slow."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="session")
def new_folder(tmp_path_factory):
    """Quicker than `mktemp`, which lists all the folders that it has made to number the next."""
    parent, numbers = tmp_path_factory.mktemp("scratch"), itertools.count()

    def make(name):
        folder = parent / f"{name}{next(numbers)}"
        folder.mkdir(mode=0o700)
        return folder

    return make


@pytest.fixture
def home(new_folder):
    """The scratch HOME of this test."""
    folder = new_folder("home")
    (folder / ".gitconfig").write_text(
        "[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n"
    )
    return folder


@pytest.fixture(autouse=True)
def model(home, monkeypatch, new_folder):
    """Every test runs in a scratch HOME, with Claude Code pointed at this model. Set `model.script`."""
    with ScriptedModel(lambda request: Say("This test has no script.")) as scripted:
        environment = scripted.environment(home)
        for name in list(os.environ):
            if name not in environment or name.startswith("GIT_"):
                monkeypatch.delenv(name)
                environment.pop(name, None)
        for name, value in environment.items():
            if os.environ.get(name) != value:
                monkeypatch.setenv(name, value)
        # A brief with no repository takes the current folder as its workspace.
        monkeypatch.chdir(new_folder("cwd"))
        yield scripted


@pytest.fixture
def project(tmp_path):
    """Makes a git repository with a brief: `project(plan, guardrails, files, verify=[...])`."""
    from rig import Project

    return lambda *arguments, **more: Project(tmp_path / "my project", *arguments, **more)


@pytest.fixture
def telegram():
    """A strict Bot API on loopback. Give its `api_url` and `token` to whatever sends."""
    from fake_telegram import FakeTelegram

    with FakeTelegram() as fake:
        yield fake
