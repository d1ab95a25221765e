"""Which of a plan's commands become checks."""

from leopold_driver.brief.formats.ending_commands import sort_out

CHECKS = """npm test
npm run test:unit -- --run
npm run type-check
pnpm --filter web build
pnpm vitest run src/a.test.ts
npx tsc --noEmit
cd api && uv run --extra dev pytest -k "open and not slow" tests/test_server.py
source .venv/bin/activate && python3 -m pytest 2>&1
CI=1 yarn lint
go test -race ./...
golangci-lint run
cargo clippy -- -D warnings
cargo fmt --all -- --check
./gradlew :app:testDebugUnitTest
mvn clean verify
make lint test
bundle exec rspec
python manage.py test
./scripts/check.sh""".splitlines()

LEFT_OUT = {
    "npm run dev": "starts a server or an app",
    "npm run build && npm start": "starts a server or an app",
    "python manage.py runserver": "starts a server or an app",
    "npm run test:watch": "watches for changes",
    "npx tsc -w": "watches for changes",
    "cargo watch -x test": "watches for changes",
    "npx vitest": "may watch for changes",
    "npx playwright test --ui": "waits for a person",
    "open index.html": "waits for a person",
    "curl localhost:3000/health": "needs a server or the network",
    "make test deploy": "commits, deploys or destroys",
    "git commit -m test": "commits, deploys or destroys",
    "rm -rf build": "commits, deploys or destroys",
    "eslint --fix .": "changes files",
    "pytest <your test>": "holds a placeholder",
    "make sure it works": "reads as prose",
    "npm test passes": "reads as prose",
    "pytest | tail": "a pipe hides its exit status",
    "npm test &": "runs in the background",
    "pytest 'a": "is not a plain command",
    "CI=1": "is not a command",
    **dict.fromkeys(
        [
            "python",
            "src/a.test.ts",
            "tests/unit",
            "cd api",
            "ruff format .",
            "npm ci",
            "go run .",
            "make clean",
        ],
        "is not known as a check",
    ),
}


def test_checks_are_kept_in_order() -> None:
    assert sort_out(CHECKS) == (tuple(CHECKS), ())


def test_the_rest_are_left_out_with_a_reason() -> None:
    kept, left_out = sort_out(LEFT_OUT)
    assert kept == ()
    assert dict(left_out) == LEFT_OUT


def test_a_command_is_listed_once_without_its_prompt_or_remark() -> None:
    assert sort_out(["$ npm test  # all of them", "npm \\\n  test", ""]) == (("npm test",), ())
