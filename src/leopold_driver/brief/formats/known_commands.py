"""The programs and scripts that are known to check a project and then end."""

import re

_WRAPPER = re.compile(
    r"(?:(?:uv|poetry|pipenv|pdm|rye|pixi) run|(?:bundle|pnpm|npm|yarn) exec|npx|bunx|uvx|timeout \d+[sm]?) "
    r"(?:(?:--(?:with|extra|group|project|directory|package|python) \S+|-\S+) )*"
    r"|(?:\S*/)?(?:python[\d.]*|py|coverage run) -m "
)
# Options that say where to run, and so stand before the word that says what to run.
_PLACE = re.compile(
    r" (?:--filter|-F|--prefix|--workspace|-w|workspace|--cwd|--dir|-C|-f|-pl)[ =]\S+"
    r"| (?:-[rsqB]|-j\d*|--silent|--recursive|--workspaces|--if-present)(?!\S)"
)
_CHECKER = re.compile(
    r"(?:pytest|py\.test|unittest|tox|nox|mypy|pyright|basedpyright|flake8|pylint|bandit|py_compile|compileall"
    r"|tsc|vue-tsc|svelte-check|eslint|oxlint|stylelint|jest|mocha|ava|rspec|rubocop|phpunit|pest|phpstan|psalm"
    r"|ctest|shellcheck|bats|staticcheck|actionlint|yamllint|hadolint|markdownlint(?:-cli2?)?|swiftlint|lint-imports"
    r"|(?:ruff|biome|ty|astro|django-admin) check|biome (?:lint|ci)|(?:vitest|golangci-lint|pre-commit) run"
    r"|vitest .*--run|go (?:test|vet|build)|cargo (?:\+\S+ )?(?:test|nextest run|check|clippy|build)"
    r"|(?:dotnet|swift|zig|stack|cabal|bazel|forge) (?:test|build)"
    r"|deno (?:test|check|lint)|(?:dart|flutter) (?:test|analyze)"
    r"|mix (?:test|compile|credo|dialyzer)|(?:next|vite|astro|nuxt|ng|mkdocs) (?:build|lint)"
    r"|(?:playwright|rails|hardhat|hatch) test"
    r"|(?:python[\d.]* )?(?:\S*/)?manage\.py (?:test|check)|php artisan test"
    r"|node --(?:test|check)|(?:ba)?sh -n"
    r"|cmake --build|(?:terraform|tofu|prisma) validate|helm lint|buf lint|xcodebuild(?: .*)? (?:test|build)"
    r"|(?:black|isort|prettier|(?:ruff|mix|dotnet) format|(?:cargo|deno|terraform) fmt)"
    r"(?: .*)? (?:--?check[\w-]*|--verify-no-changes)"
    r"|git diff --(?:check|exit-code)|test -[defsx]|make$)(?!\S)"
)
_SCRIPT_RUNNER = re.compile(r"npm|pnpm|yarn|bun|composer|turbo|nx|deno")
_TARGET_RUNNER = re.compile(r"make|just|task|rake|mvnw?|gradlew?|sbt|mise")
_CHECK_NAME = re.compile(
    r"(?:tests?|specs?|lint|checks?|typecheck|types|tsc|build|compile|assemble|verify|validate|vet|clippy|coverage|e2e)"
)
_FLAGS = {
    "watches for changes": r"--?watch(?:All)?(?:=true)?|--looponfail|--continuous",
    "waits for a person": r"--(?:ui|headed|debug|pdb|open|interactive|inspect\S*)",
    "changes files": r"--(?:fix|write|apply|update\S*|snapshot-update|auto-?correct\S*)",
    "checks nothing": r"--(?:help|version|init)",
}
_NAMES = {
    "watches for changes": r"watch|nodemon|ptw",
    "starts a server or an app": r"dev|start|serve|(?:run)?server|preview|storybook|g?u[nv]icorn|up|boot",
    "waits for a person": r"open|ui|headed|repl|console|shell|interactive|manual",
    "needs a server or the network": r"curl|wget|psql|mysql|redis|ssh|kubectl|docker|live",
    "commits, deploys or destroys": (
        r"commit|push|deploy|publish|release|upload"
        r"|rm|drop|reset|destroy|delete|prune|purge|wipe|teardown|migrate|seed"
    ),
    "changes files": r"fix|write|update|install|generate",
}


def reason_against(words: list[str]) -> str:
    """Why one command, without shell syntax, is no check. It is empty for a check."""
    command = " ".join(words)
    while wrapper := _WRAPPER.match(command):
        command = command[wrapper.end() :]
    path, _, rest = command.partition(" ")
    program = path.rpartition("/")[2]
    arguments = rest.split()
    for reason, flag in _FLAGS.items():
        if any(re.fullmatch(flag, argument) for argument in arguments):
            return reason
    if "-w" in arguments and re.search(r"tsc|mocha|ava|vite|build -w$|-- -w", command):
        return "watches for changes"
    if "-u" in arguments or (program == "rubocop" and {"-a", "-A"} & set(arguments)):
        return "changes files"
    if _CHECKER.match(" ".join([program, *arguments])):
        return ""
    if program == "vitest":
        return "may watch for changes"
    if _SCRIPT_RUNNER.fullmatch(program) or _TARGET_RUNNER.fullmatch(program):
        return _reason_against_runner(program, _PLACE.sub("", f" {rest}").split())
    if re.fullmatch(r"(?:ba|z)?sh|python[\d.]*|node", program) and arguments:
        return _reason_against_script(arguments[0], arguments[1:])
    if "/" in path:
        return _reason_against_script(path, arguments)
    return _reason_in_names([program, *arguments[:2]]) or "is not known as a check"


def _reason_against_runner(program: str, arguments: list[str]) -> str:
    if arguments[:1] in (["run"], ["run-script"], ["task"]):
        arguments = arguments[1:]
    if program in ("pnpm", "yarn", "bun") and arguments and _CHECKER.match(" ".join(arguments)):
        return ""
    names = [argument for argument in arguments if not argument.startswith("-") and "=" not in argument]
    if _SCRIPT_RUNNER.fullmatch(program):
        names = names[:1]
    reason = _reason_in_names(names)
    if reason:
        return reason
    if any(name.endswith("debug") for name in names):
        return "waits for a person"
    targets = [name for name in names if name != "clean"]
    if targets and all(_names_a_check(name) for name in targets):
        return ""
    return "is not known as a check"


def _reason_against_script(path: str, arguments: list[str]) -> str:
    name = path.rpartition("/")[2]
    reason = _reason_in_names([name, *arguments])
    if reason:
        return reason
    is_script = re.fullmatch(
        r"(?:\./(?:\S+/)?|(?:\S+/)?(?:scripts?|bin)/)[\w-]+|\S+\.sh|(?:\./)?scripts?/\S+\.(?:py|m?js)", path
    )
    if is_script and _names_a_check(name) and not path.startswith(("/", "~")):
        return ""
    return "is not known as a check"


def _parts(name: str) -> list[str]:
    return re.findall(r"[a-z0-9]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def _names_a_check(name: str) -> bool:
    return any(_CHECK_NAME.fullmatch(part) for part in _parts(name))


def _reason_in_names(names: list[str]) -> str:
    parts = [part for name in names for part in _parts(name)]
    for reason, pattern in _NAMES.items():
        if any(re.fullmatch(pattern, part) for part in parts):
            return reason
    return ""
