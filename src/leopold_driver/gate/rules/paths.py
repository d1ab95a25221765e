# ruff: noqa: SIM905 (as list literals, these tables would take a line for each word)
"""Paths with a meaning of their own. Names are in lower case."""

import re

TEMP_FOLDERS = ("/tmp", "/var/tmp", "/dev/shm")
#: Under the home folder. A shell command may write there, but not delete.
CACHE_FOLDERS = (".cache", "Library/Caches")
STREAMS = re.compile(r"/dev/(null|zero|full|tty|stdin|stdout|stderr|fd/\d+|(tcp|udp)/.+)|/proc/self/fd/\d+")

DEFAULT_BRIEF = ".leopold"
PROJECT_SETTINGS = (".claude/settings.json", ".claude/settings.local.json", ".claude/hooks", ".mcp.json")
USER_SETTINGS = (".claude", ".claude.json")

#: Ignored files and folders that a build, an install or a run makes again.
REBUILT_NAMES = frozenset(
    """
    build _build builds dist dist-newstyle out target bin obj debug release lib-cov deriveddata
    node_modules bower_components vendor deps pods elm-stuff .pnpm-store .yarn .bundle
    venv .venv .tox .nox .eggs .hypothesis .ipynb_checkpoints __pycache__ __pypackages__
    .next .nuxt .output .svelte-kit .astro .angular .turbo .vite .docusaurus .expo storybook-static _site site
    .gradle .build .dart_tool .stack-work zig-out cmakefiles cmakecache.txt generated
    coverage htmlcov .coverage coverage.xml coverage.out lcov.info .nyc_output test-results playwright-report
    tmp temp .tmp .ds_store thumbs.db
    """.split()
)
REBUILT_ENDINGS = tuple(
    """
    cache caches .egg-info .pyc .pyo .o .obj .a .so .dylib .class .tsbuildinfo .js.map .css.map .gcda .gcno
    .log
    """.split()
)
REBUILT_BEGINNINGS = ("build-", "cmake-build-", "bazel-", ".coverage.")
#: Folders whose ignored content is rebuilt, as with `dist/*`, even if the folder itself is not ignored.
OUTPUT_FOLDERS = frozenset({"build", "dist", "target", "out", "obj", "coverage", "tmp", "cache", ".cache"})
#: A folder that holds one of these says itself that it can be made again.
REBUILT_MARKERS = ("CACHEDIR.TAG", "pyvenv.cfg", "CMakeCache.txt")
