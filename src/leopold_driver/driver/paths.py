"""What a file is for, going by its path alone."""

import posixpath
import re
from collections.abc import Iterable

_SOURCE = re.compile(
    r"""\.( pyi? | pyx | [cm]?[jt]s | [jt]sx | vue | svelte | astro | go | rs | c | cc | cpp | cxx | h | hpp
          | m | mm | java | kt | scala | groovy | clj | cs | fs | swift | dart | rb | php | pl | pm | lua
          | r | jl | zig | nim | exs? | erl | hs | ml | elm | sh )$""",
    re.VERBOSE | re.IGNORECASE,
)
_TEST_FILE = re.compile(
    r"""(^|/)(tests?|specs?(?!/.*\.md$)|__tests__|__snapshots__|testdata|e2e|features(?=/.*\.feature$))/
      | (^|/)(test_[^/]*|tests?\.\w+)$ | [._-](tests?|spec)\.\w+$ | [a-z](Tests?|Spec)\.\w+$
      | \.(snap|bats)$""",
    re.VERBOSE,
)
_TEST_SET_UP = re.compile(
    r"""(^|/)( (GNU)?[Mm]akefile | [^/]*\.mk | \.?[Jj]ustfile | Rakefile | Taskfile\.ya?ml | CMakeLists\.txt
             | conftest\.py | sitecustomize\.py | noxfile\.py | \.?(pytest|tox|mypy|ruff)\.(ini|toml)
             | setup\.cfg | \.coveragerc | \.flake8 | pyrightconfig\.json | tsconfig[^/]*\.json
             | phpunit\.xml[^/]* | \.rspec
             | (jest|vitest|playwright|cypress|karma|eslint)\.(config|conf|setup)\.\w+ | nextest\.toml
             | \.(mocharc|eslintrc|eslintignore|nycrc|golangci)[^/]* )$""",
    re.VERBOSE,
)
_MANIFEST = re.compile(
    r"""(^|/)( package(-lock)?\.json | pnpm-lock\.yaml | pyproject\.toml | setup\.py | requirements[^/]*\.txt
             | Pipfile | Gemfile | composer\.json | [^/]*\.lockb? )$""",
    re.VERBOSE,
)
_RUN_BY_COMMAND = re.compile(
    r"""(?:^|[;&|(]|\b(?:sh|bash|zsh|source|python[\d.]*|node|tsx|ruby|perl|php|run)\s)\s*(?:-\w+\s+)*
        (?=["']?([\w./-]+))""",
    re.VERBOSE,
)


def is_source(path: str) -> bool:
    return bool(_SOURCE.search(path))


def is_test(path: str) -> bool:
    return bool(_TEST_FILE.search(path))


def is_test_set_up(path: str) -> bool:
    return bool(_TEST_SET_UP.search(path))


def is_manifest(path: str) -> bool:
    """Whether it names packages that are installed in a folder which no snapshot holds."""
    return bool(_MANIFEST.search(path))


def scripts_run_by(commands: Iterable[str]) -> set[str]:
    """The words of these commands that may be scripts which they start."""
    return {posixpath.normpath(name) for command in commands for name in _RUN_BY_COMMAND.findall(command)}
