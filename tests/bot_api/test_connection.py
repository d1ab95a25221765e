import os
from functools import partial

import anyio
import pytest

from leopold_driver.leo.config import load_config
from leopold_driver.leo.config.env import save_env
from leopold_driver.leo.delivery import send_now
from leopold_driver.leo.setup.pairing import wait_for_code
from leopold_driver.telegram import Address, BotClient, Unreachable
from leopold_driver.telegram.proxies import proxy_for

pytestmark = pytest.mark.anyio

API = "https://api.telegram.org"
PROXY = "http://proxy.example:3128"


@pytest.fixture(autouse=True)
def no_proxies(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
async def client(telegram):
    async with BotClient(telegram.token, telegram.api_url) as opened:
        yield opened


@pytest.mark.parametrize(
    "body", [b"{}", b"<html>\xff", b'{"ok": true, "result": {}}', b'{"ok": true, "result": [{}]}']
)
async def test_a_malformed_answer_is_named_as_one(client, telegram, body):
    for call in (
        client.me,
        client.updates,
        partial(client.send, Address("4242"), "hi"),
        partial(client.send_file, Address("4242"), "a", b"a"),
        partial(client.download, "a"),
        partial(client.member_count, telegram.group_id),
        partial(client.is_member, telegram.group_id, "4242"),
    ):
        telegram.fail(body, method=None)
        with pytest.raises(Unreachable, match="not the Bot API's"):
            await call()


async def test_a_long_poll_that_comes_back_at_once_pauses_unless_it_has_news(client, telegram, monkeypatch):
    pauses = []

    async def sleep(seconds):
        pauses.append(seconds)

    monkeypatch.setattr(anyio, "sleep", sleep)
    telegram.say("news")
    await client.updates(timeout=30)
    assert not pauses
    for result in (b"[]", b'[{"update_id": 4}]'):
        telegram.fail(b'{"ok": true, "result": %b}' % result, method="getUpdates")
        await client.updates(5, timeout=30)
    assert len(pauses) == 2


async def test_pairing_passes_over_a_malformed_update(client, telegram):
    telegram.inject({"message": {}})
    telegram.say("CODE")
    assert (await wait_for_code(client, "CODE", private=True, seconds=30)).text == "CODE"


async def test_a_groups_members_are_counted_with_the_bot(client, telegram):
    group = telegram.group_id
    telegram.members[group] = {"1", "2"}
    assert await client.member_count(group) == 3
    assert (await client.is_member(group, "1"), await client.is_member(group, "4242")) == (True, False)
    telegram.fail(b'{"ok": true, "result": {"status": "restricted", "is_member": true}}', method=None)
    assert await client.is_member(group, "4242")


@pytest.mark.parametrize(
    ("url", "saved", "proxy"),
    [
        (API, {"HTTPS_PROXY": "proxy.example:3128", "ALL_PROXY": "socks5://b"}, PROXY),
        (API, {"https_proxy": PROXY, "HTTPS_PROXY": "http://b"}, PROXY),
        (API, {"HTTP_PROXY": PROXY}, None),
        (API, {"ALL_PROXY": "socks://b:1080"}, "socks5://b:1080"),
        (API, {"ALL_PROXY": PROXY, "no_proxy": "fe80::/10,[::1],gram.org"}, PROXY),
        (API, {"ALL_PROXY": PROXY, "NO_PROXY": "a, .Telegram.org"}, None),
        (API, {"ALL_PROXY": PROXY, "no_proxy": "*"}, None),
        ("http://[fe80::1]:81", {"ALL_PROXY": PROXY, "no_proxy": "fe80::/10"}, None),
        ("http://10.1.2.3:81", {"ALL_PROXY": PROXY, "no_proxy": "10.0.0.0/8"}, None),
        ("http://bots:81", {"ALL_PROXY": PROXY, "no_proxy": "bots:81"}, None),
    ],
)
def test_the_proxy_is_chosen_by_scheme_and_exceptions(url, saved, proxy):
    assert proxy_for(url, saved) == proxy


def test_the_processs_proxy_outranks_the_saved_one(monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", PROXY)
    assert proxy_for(API, {"https_proxy": "http://old"}) == PROXY
    monkeypatch.delenv("HTTPS_PROXY")
    monkeypatch.setenv("ALL_PROXY", PROXY)
    assert proxy_for(API, {"https_proxy": "http://old"}) == PROXY


@pytest.mark.parametrize("proxy", ["socks4://me:hunter2@127.0.0.1", "http://me:hunter2@127.0.0.1:port"])
async def test_an_unusable_proxy_is_explained_without_its_password(telegram, proxy):
    async with BotClient(telegram.token, telegram.api_url, {"ALL_PROXY": proxy}) as client:
        with pytest.raises(Unreachable, match=r"correct .*ALL_PROXY") as caught:
            await client.me()
    assert "hunter2" not in str(caught.value)


async def test_a_report_goes_through_the_proxy_saved_for_cron(telegram, tmp_path, monkeypatch):
    path = tmp_path / "leo.yaml"
    bot = f"bot_token: '{telegram.token}', chat_id: '4242', api_url: '{telegram.api_url}'"
    path.write_text(f"agent: {{name: leo, workspace: '{tmp_path}'}}\ntelegram: {{{bot}}}\n")
    config = load_config(path)
    save_env(config, {"HTTP_PROXY": telegram.api_url, "no_proxy": "fe80::/10"})
    asked, answer = [], telegram.answer

    def relay(address, fields):
        asked.append(address)
        return answer(address.removeprefix(telegram.api_url), fields)

    monkeypatch.setattr(telegram, "answer", relay)
    assert (await send_now(config, "hi")).state == "delivered"
    # Only a proxy is sent the whole address.
    assert asked == [f"{telegram.api_url}/bot{telegram.token}/sendMessage"]
