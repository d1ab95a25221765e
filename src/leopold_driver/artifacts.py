# ruff: noqa: SIM905 (as list literals, these tables would take a line for each word)
"""The names of what tools make: caches, build output and installed dependencies. Names are in lower case.

A marker, spelled as on disk, is an entry by which a folder says what it is, whatever its own name.
"""

CACHE_FOLDERS = frozenset(
    """
    __pycache__ .cache .mypy_cache .pytest_cache .ruff_cache .hypothesis .tox .nox .ipynb_checkpoints
    .gradle .turbo .vite .angular .nyc_output htmlcov
    """.split()
)
CACHE_FILES = frozenset(".coverage coverage.xml coverage.out lcov.info .ds_store thumbs.db".split())
CACHE_ENDINGS = (".pyc", ".pyo", ".tsbuildinfo", ".gcda")
CACHE_MARKER = "CACHEDIR.TAG"
#: Caches, if they are ignored. People give these names to source folders too.
REPORT_FOLDERS = frozenset("coverage lib-cov test-results playwright-report".split())
#: The stores of version control systems other than git.
HISTORY_FOLDERS = frozenset({".hg", ".svn", ".jj"})

DEPENDENCY_FOLDERS = frozenset(
    "node_modules bower_components .pnpm-store .venv .eggs __pypackages__ pods".split()
)
#: Dependencies too, but they hold state that no install brings back.
STATEFUL_FOLDERS = frozenset({".terraform", ".pixi"})
#: Folders that hold dependencies only when a package manager's file is there, relative to the folder.
DEPENDENCY_SIGNS = {
    "vendor": ("autoload.php", "modules.txt", "bundle/ruby"),
    "bundle": ("ruby",),
    "deps": ("../mix.exs",),
    "unplugged": ("../../yarn.lock",),
}
DEPENDENCY_MARKERS = ("pyvenv.cfg", "conda-meta")

BUILD_FOLDERS = frozenset(
    """
    build _build .build dist dist-newstyle out target obj deriveddata zig-out elm-stuff .stack-work .dart_tool
    .next .nuxt .output .svelte-kit .astro .docusaurus .expo storybook-static _site
    """.split()
)
BUILD_BEGINNINGS = ("cmake-build-", "bazel-")
BUILD_ENDINGS = tuple(".egg-info .o .obj .a .so .dylib .class .js.map .css.map .gcno .log".split())
#: What a build system writes when it configures a folder. These name the folder's own path.
CONFIGURED_NAMES = frozenset({"cmakefiles", "cmakecache.txt"})
CONFIGURED_MARKERS = ("CMakeCache.txt", "meson-private")

#: Usually made again by a build, an install or a run. That is enough to let a command delete an ignored one,
#: and too little to leave it out of a snapshot.
_USUALLY_REBUILT = frozenset(
    "builds bin debug release site generated vendor deps venv .yarn .bundle tmp temp .tmp".split()
)
_REBUILT_NAMES = _USUALLY_REBUILT.union(
    CACHE_FOLDERS, CACHE_FILES, REPORT_FOLDERS, DEPENDENCY_FOLDERS, BUILD_FOLDERS, CONFIGURED_NAMES
)
#: Folders whose ignored content is rebuilt, as with `dist/*`, even if the folder itself is not ignored.
OUTPUT_FOLDERS = frozenset({"build", "dist", "target", "out", "obj", "coverage", "tmp", "cache", ".cache"})
#: A folder that holds one of these says itself that it can be made again.
REBUILT_MARKERS = (CACHE_MARKER, "pyvenv.cfg", "CMakeCache.txt")

#: What is ignored in a folder that has no repository, in gitignore's syntax.
DEFAULT_IGNORES = (
    *(f"{name}/" for name in sorted(CACHE_FOLDERS | HISTORY_FOLDERS | STATEFUL_FOLDERS)),
    *(f"{name}/" for name in sorted(DEPENDENCY_FOLDERS - {"pods"})),
    *("Pods/", "venv/", ".next/", ".DS_Store", "*.pyc"),
)


def is_cache(name: str, *, folder: bool) -> bool:
    """Whether an ignored file or folder of this name holds nothing that a tool would miss."""
    name = name.casefold()
    if name.startswith(".") and name.endswith("cache"):
        return True
    if folder:
        return name in CACHE_FOLDERS or name in REPORT_FOLDERS
    return name in CACHE_FILES or name.endswith(CACHE_ENDINGS) or name.startswith(".coverage.")


def is_built(path: str) -> bool:
    """Whether a relative path is a tool's output, by its name alone. End a folder's path with a slash."""
    *folders, name = path.casefold().split("/")
    if name in BUILD_FOLDERS or name.endswith(BUILD_ENDINGS) or is_cache(name, folder=False):
        return True
    return any(map(_is_output_folder, folders))


def is_rebuilt(name: str) -> bool:
    """Whether an ignored file or folder of this name is likely to be made again. Wider than `is_built`."""
    name = name.casefold()
    return (
        name in _REBUILT_NAMES
        or name.endswith(("cache", "caches", *CACHE_ENDINGS, *BUILD_ENDINGS))
        or name.startswith(("build-", ".coverage.", *BUILD_BEGINNINGS))
    )


def _is_output_folder(name: str) -> bool:
    return (
        name in BUILD_FOLDERS
        or name.startswith(BUILD_BEGINNINGS)
        or name.endswith(".egg-info")
        or is_cache(name, folder=True)
    )
