"""The folders outside a project that ordinary builds and tests write to."""

import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

_SHARED = "/dev /tmp /var/tmp /run/lock /var/folders"
_VARIABLES = """
    TMPDIR TMP TEMP CLAUDE_CODE_TMPDIR XDG_RUNTIME_DIR XDG_CACHE_HOME
    VIRTUAL_ENV CONDA_PREFIX UV_PROJECT_ENVIRONMENT UV_CACHE_DIR UV_PYTHON_INSTALL_DIR UV_TOOL_DIR
    PIP_CACHE_DIR POETRY_CACHE_DIR WORKON_HOME PYENV_ROOT PYTHONPYCACHEPREFIX PRE_COMMIT_HOME HF_HOME
    npm_config_cache NPM_CONFIG_CACHE YARN_CACHE_FOLDER PNPM_HOME COREPACK_HOME NVM_DIR BUN_INSTALL DENO_DIR
    PLAYWRIGHT_BROWSERS_PATH CARGO_HOME CARGO_TARGET_DIR RUSTUP_HOME SCCACHE_DIR CCACHE_DIR GOCACHE GOMODCACHE
    GRADLE_USER_HOME ANDROID_HOME NUGET_PACKAGES GEM_HOME BUNDLE_PATH COMPOSER_HOME PUB_CACHE FLUTTER_ROOT
    MISE_DATA_DIR ASDF_DATA_DIR CONAN_HOME VCPKG_ROOT
"""
# Under the home folder. A tool cannot make its own there, so they are made if it is installed.
_OF_PROGRAM = {
    "uv": ".local/share/uv",
    "pipenv": ".local/share/virtualenvs",
    "hatch": ".local/share/hatch",
    "pdm": ".local/state/pdm",
    "conda": ".conda",
    "npm": ".npm",
    "yarn": ".yarn",
    "pnpm": ".local/share/pnpm .local/state/pnpm",
    "bun": ".bun",
    "cargo": ".cargo",
    "rustup": ".rustup",
    "go": "go/pkg .config/go/telemetry",
    "java": ".gradle .m2",
    "sbt": ".sbt .ivy2",
    "dotnet": ".dotnet .nuget .local/share/NuGet",
    "bundle": ".bundle .gem .local/share/gem",
    "mix": ".mix .hex",
    "dart": ".pub-cache .dart-tool",
    "cabal": ".cabal",
    "stack": ".stack",
    "conan": ".conan2",
    "julia": ".julia",
    "swift": ".swiftpm",
    "terraform": ".terraform.d",
}
_IF_THERE = """
    .pyenv .virtualenvs .local/share/virtualenv .nvm .volta .node-gyp .pnpm-store .deno .sdkman
    .android .konan .rbenv .rvm .composer .ghcup .opam .ccache .asdf .docker/buildx .cocoapods
    .local/share/mise .local/state/mise .local/share/fnm .local/share/jupyter .ipython .local/state/claude
    miniconda3/pkgs miniforge3/pkgs anaconda3/pkgs
    Library/Caches Library/Logs Library/pnpm Library/Developer Library/org.swift.swiftpm
"""


def tool_folders(home: Path) -> list[Path]:
    """Real paths, of folders that exist."""
    needed = [home / ".cache"]
    for program, names in _OF_PROGRAM.items():
        if shutil.which(program):
            needed += [home / name for name in names.split()]
    named = [os.environ.get(name, "") for name in _VARIABLES.split()]
    named += [f"{path}/pkg" for path in os.environ.get("GOPATH", "").split(os.pathsep) if path]
    absolute = [Path(path) for path in named if os.path.isabs(path)]
    # An empty folder will do for a cache, but not for an environment or a toolchain.
    make_folders([*needed, *(path for path in absolute if "cache" in path.name.lower())])

    in_home = " ".join([*_OF_PROGRAM.values(), _IF_THERE, ".cache"]).split()
    shared = [*_SHARED.split(), tempfile.gettempdir()]
    own = [path.resolve() for path in (*absolute, *(home / name for name in in_home))]
    # A variable that names the home folder does not make all of that a cache.
    own = [path for path in own if not home.is_relative_to(path)]
    return [path for path in (*(Path(name).resolve() for name in shared), *own) if os.path.isdir(path)]


def make_folders(folders: list[Path]) -> None:
    for folder in folders:
        with suppress(OSError):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
