import pytest

from leopold_driver.known_secrets import KnownSecrets

RANDOM = "q7Lm2Xv9Rt4Kp8Zw3Nc6Hb1Jd5Fg0SyA"
HEX = "9f86d081884c7d659a2feaa0c55ad015"


def dotenv(text):
    return KnownSecrets.gather({}, {".env": text.encode()})


@pytest.mark.parametrize(
    ("line", "leaked"),
    [
        (f"export API_KEY='{RANDOM}' # live", RANDOM),
        (f"\ufeffapiToken={HEX}\r\n", HEX),
        ("PGPASSWORD=tr0ub4dor&3", "tr0ub4dor&3"),
        ("DB_PASS=ab#9Zq!x71", "ab#9Zq!x71"),
        ('PASSPHRASE="correct horse battery staple"', "correct horse battery staple"),
        (f"AWS_SECRET_ACCESS_KEY=/{RANDOM}", f"/{RANDOM}"),
        (f"UNNAMED={RANDOM}", RANDOM),
        (f"BOT_NAME=ghp_{RANDOM}", f"ghp_{RANDOM}"),
        ("DATABASE_URL=postgres://app:p%40ss9Zq71@db/app", "p@ss9Zq71"),
        ("DATABASE_URL=postgres://app:sunshine@db.acme.test/app", "app:sunshine@db.acme.test"),
        ("DB=Server=db;Password=9Zq!x71ab;", "9Zq!x71ab"),
        (f"ALERTS=https://hooks.acme.test/T01/{RANDOM[:24]}", RANDOM[:24]),
        (f"SENTRY_DSN=https://{HEX}@acme.test/1", HEX),
        (f'PEM="-----BEGIN PRIVATE KEY-----\\n{RANDOM}\\n-----END PRIVATE KEY-----"', f"  {RANDOM}\n"),
    ],
)
def test_a_secret_is_known_by_its_name_or_its_shape(line, leaked):
    assert len(dotenv(line).names_in(b"\0\xff" + leaked.encode())) == 1


@pytest.mark.parametrize(
    "line",
    [
        "DEBUG=true",
        "API_KEY=",
        "PASSWORD=postgres",
        "PASSWORD=password123",
        "MAX_TOKENS=10000000",
        "AUTH_SERVER=login.acme.test:8443",
        "TOKEN_URL=https://login.acme.test/oauth2/token",
        "SSH_AUTH_SOCK=/tmp/ssh-Xq7Lm2Xv9R/agent.412",
        "GIT_CONFIG_KEY_0=url.ssh://git@acme.test/.insteadOf",
        "GOOGLE_APPLICATION_CREDENTIALS=keys/service-account-2.json",
        "SIGNING_KEY=/home/someone/Projects/MyApp2/keys/signing",
        "DATABASE_URL=postgres://postgres:postgres@localhost:5432/app",
        "DATABASE_URL=postgres://app:${DB_PASSWORD}@db.acme.test/app",
        "API_KEY=your-api-key-goes-here",
        "API_KEY=sk-xxxxxxxxxxxxxxxxxxxxxxxx",
        "SECRET_KEY=insecure-development-secret",
        "TOKEN=$(pass show acme)",
        "ENGINE=some-model-4-5-20250101-with-a-long-name",
        f"RELEASE_SHA={HEX}",
        f"NEXT_PUBLIC_MAP_KEY={RANDOM}",
    ],
)
def test_settings_words_and_placeholders_are_no_secret(line):
    assert not dotenv(line)


def test_in_the_environment_a_random_value_needs_a_name_that_says_so():
    known = KnownSecrets.gather({"INVOCATION": HEX, "NPM_TOKEN": RANDOM}, {})

    assert known.names_in(f"{HEX} {RANDOM}".encode()) == ["NPM_TOKEN in the environment"]


def test_a_value_is_redacted_whole_though_another_begins_it():
    known = dotenv(f"A_KEY={RANDOM}\nB_KEY={RANDOM}{HEX}")

    assert known.redact(f"{RANDOM}{HEX}, {RANDOM}.") == "[redacted B_KEY], [redacted A_KEY]."
    assert RANDOM not in repr(known)


def test_what_a_cut_leaves_of_a_value_is_redacted_but_a_mere_likeness_is_not():
    known = dotenv(f"KEY={RANDOM}")
    cut = f"a {RANDOM[:20]}\n[... 9 bytes left out ...]\n{RANDOM[5:]} b"

    assert known.redact(cut) == "a [redacted KEY]\n[... 9 bytes left out ...]\n[redacted KEY] b"
    assert known.redact(f"{RANDOM[:12]}\n") == f"{RANDOM[:12]}\n"
