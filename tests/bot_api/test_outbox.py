import subprocess
import sys

import anyio
import pytest

from leopold_driver.telegram import Address, BotClient, Button, Delivery, Outbox, Refused

pytestmark = pytest.mark.anyio

OWNER = Address("4242")
NEWS = Address("-1001234567890", 3)
THREE_PARTS = "\n\n".join(letter * 4000 for letter in "abc")
FLUSH = """
import sys, anyio, pathlib
from leopold_driver.telegram import BotClient, Outbox
async def main():
    async with BotClient(sys.argv[2], sys.argv[3]) as client:
        await Outbox(pathlib.Path(sys.argv[1])).flush(client)
anyio.run(main)
"""


class Clock:
    now = 1_000_000.0

    def __call__(self):
        return self.now


@pytest.fixture
def outbox(tmp_path):
    return Outbox(tmp_path / "state" / "leo.db", clock=Clock())


@pytest.fixture
async def client(telegram):
    async with BotClient(telegram.token, telegram.api_url) as opened:
        yield opened


def flusher(outbox, telegram):
    return subprocess.Popen([sys.executable, "-c", FLUSH, outbox.database, telegram.token, telegram.api_url])


def initials(telegram):
    return "".join(text[0] for text in telegram.texts)


async def test_delivered_means_that_telegram_returned_an_id_for_every_part(outbox, client, telegram):
    entry = outbox.add(NEWS, f"😀 **News** List<String>\n\n{THREE_PARTS}", buttons=[Button("Yes", "y")])
    assert outbox.delivery(entry) == Delivery("waiting")
    assert outbox.has_due()
    await outbox.flush(client)
    ids = tuple(sent.message_id for sent in telegram.sent)
    assert outbox.delivery(entry) == Delivery("delivered", "", ids)
    assert telegram.sent[0].text.startswith("😀 News List<String>")
    assert telegram.sent[0].styled("bold") == ["News"]
    assert [(sent.thread_id, sent.buttons) for sent in telegram.sent] == [(3, {}), (3, {}), (3, {"Yes": "y"})]
    assert [outbox.find_by_message(NEWS.chat_id, each) for each in ids] == [entry] * 3
    assert outbox.find_by_message(OWNER.chat_id, ids[0]) is None
    assert outbox.next_due() is None


async def test_a_key_adds_once_even_after_delivery(outbox, client, telegram):
    entry = outbox.add(OWNER, "once", key="k")
    await outbox.flush(client)
    assert outbox.add(OWNER, "twice", key="k") == entry
    await outbox.flush(client)
    assert telegram.texts == ["once"]


@pytest.mark.parametrize("fault", [502, "drop", 403, 401])
async def test_a_retry_goes_on_from_the_part_that_failed_and_keeps_the_order(outbox, client, telegram, fault):
    outbox.add(OWNER, THREE_PARTS)
    behind = outbox.add(OWNER, "d")
    telegram.fail(fault, after=1)
    await outbox.flush(client)
    assert initials(telegram) == "a"
    assert outbox.delivery(behind).state == "waiting"
    assert outbox.delivery(behind).detail
    assert not outbox.has_due()
    outbox.clock.now = outbox.next_due()
    await outbox.flush(client)
    assert initials(telegram) == "abcd"


async def test_an_outage_backs_off_to_five_minutes_and_a_new_message_gets_a_fresh_try(
    outbox, client, telegram
):
    outbox.add(OWNER, "first")
    telegram.outage = True
    waits = []
    for _ in range(11):
        await outbox.flush(client)
        waits.append(outbox.next_due() - outbox.clock.now)
        outbox.clock.now += waits[-1] - 0.5
        assert not outbox.has_due()
        outbox.clock.now += 0.5
    assert waits == [1, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300]
    await outbox.flush(client)
    telegram.outage = False
    outbox.add(OWNER, "second")
    await outbox.flush(client)
    assert telegram.texts == ["first", "second"]


async def test_a_short_429_is_waited_out_in_the_flush(outbox, client, telegram):
    outbox.add(OWNER, "soon")
    telegram.fail(429, retry_after=1)
    began = anyio.current_time()
    await outbox.flush(client)
    assert telegram.texts == ["soon"]
    assert anyio.current_time() - began >= 1


async def test_a_long_429_is_obeyed_whatever_else_happens(outbox, client, telegram):
    outbox.add(OWNER, "later")
    telegram.fail(429, retry_after=40)
    await outbox.flush(client)
    outbox.add(OWNER, "after it")
    outbox.retry_now()
    await outbox.flush(client)
    assert (telegram.texts, outbox.next_due()) == ([], outbox.clock.now + 40)
    outbox.clock.now += 40
    await outbox.flush(client)
    assert telegram.texts == ["later", "after it"]


async def test_an_address_that_hangs_holds_up_no_other(outbox, client, telegram):
    stuck = outbox.add(OWNER, "stuck")
    telegram.fail("hang", chat_id=OWNER.chat_id)
    async with anyio.create_task_group() as group:
        outbox.add(NEWS, "free")
        group.start_soon(outbox.flush, client)
        await anyio.to_thread.run_sync(telegram.wait_for_text, "free")
        group.cancel_scope.cancel()
    assert outbox.delivery(stuck).state == "waiting"


async def test_a_migration_is_followed_and_remembered(outbox, client, telegram):
    telegram.migrate("-55", "-10055")
    for text in ("one", "two"):
        entry = outbox.add(Address("-55"), text)
        await outbox.flush(client)
    assert [fields["chat_id"] for fields in telegram.called("sendMessage")] == ["-55", "-10055", "-10055"]
    assert outbox.current_chat("-55") == "-10055"
    assert outbox.find_by_message("-10055", telegram.sent[-1].message_id) == entry


async def test_a_missing_topic_falls_back_to_the_chat_with_one_note(outbox, client, telegram):
    entry = outbox.add(Address(NEWS.chat_id, 99), f"**Hi**\n\n{THREE_PARTS}")
    telegram.fail(502, after=2)
    await outbox.flush(client)
    outbox.retry_now()
    await outbox.flush(client)
    assert {sent.thread_id for sent in telegram.sent} == {None}
    assert ["topic 99" in text for text in telegram.texts] == [True, False, False]
    assert telegram.sent[0].styled("bold") == ["Hi"]
    assert outbox.delivery(entry).state == "delivered"
    assert "topic" in outbox.delivery(entry).detail


async def test_the_general_topic_is_sent_without_its_id(outbox, client, telegram):
    outbox.add(Address(NEWS.chat_id, 1), "hello")
    await outbox.flush(client)
    assert (telegram.texts, telegram.refusals) == (["hello"], [])


async def test_refused_formatting_is_resent_plain_with_its_links_spelled_out(outbox, client, telegram):
    url = "https://example.com/" + "x" * 200
    outbox.add(OWNER, f"{'a' * 4000} [here]({url})")
    telegram.fail(400, description="can't parse entities: who knows")
    await outbox.flush(client)
    assert telegram.texts == [f"{'a' * 4000} here", f"({url})"]
    assert not any(sent.entities for sent in telegram.sent)


async def test_what_is_refused_for_good_is_kept_with_its_reason_and_blocks_nothing(outbox, client, telegram):
    refused, blank = outbox.add(OWNER, "no"), outbox.add(OWNER, " \n")
    outbox.add(OWNER, "half an emoji: \ud83d")
    telegram.fail(400, description="PEER_FLOOD")
    await outbox.flush(client)
    assert telegram.texts == ["half an emoji: ?"]
    assert "peer_flood" in outbox.delivery(refused).detail.lower()
    outbox.clock.now += 31 * 24 * 3600
    await outbox.flush(client)
    assert [(each.id, each.state) for each in outbox.since(0)] == [(refused, "refused"), (blank, "refused")]
    assert outbox.undelivered() == outbox.since(0)
    assert outbox.find_by_message(OWNER.chat_id, telegram.sent[0].message_id) is None
    assert outbox.add(OWNER, "ids are never used again") == 4


async def test_a_file_is_sent_as_it_was_when_queued_and_a_long_caption_follows_it(
    outbox, client, telegram, tmp_path
):
    path = tmp_path / "résumé 1.bin"
    path.write_bytes(content := bytes(range(256)) + b"\r\n")
    entry = outbox.add_file(NEWS, path, "**short**", key="f")
    outbox.add_file(NEWS, path, "long " * 300)
    path.unlink()
    assert outbox.add_file(NEWS, path, key="f") == entry
    await outbox.flush(client)
    assert [(sent.file_name, sent.content, sent.text) for sent in telegram.sent] == [
        (path.name, content, "short"),
        (path.name, content, ""),
        (None, None, ("long " * 300).strip()),
    ]
    assert telegram.sent[0].styled("bold") == ["short"]


@pytest.mark.parametrize(("size", "cause"), [(None, "not a file"), (0, "empty"), (51 << 20, "50 MB")])
def test_a_file_that_cannot_be_sent_is_refused_at_once(outbox, tmp_path, size, cause):
    if size is not None:
        with (tmp_path / "file").open("wb") as file:
            file.truncate(size)
    with pytest.raises(Refused, match=cause):
        outbox.add_file(OWNER, tmp_path / "file")
    assert outbox.since(0) == []


def test_since_lists_what_was_queued_after_an_id(outbox):
    first = outbox.add(OWNER, "old")
    outbox.add(NEWS, "**new**", source="news")
    (queued,) = outbox.since(first)
    assert (queued.source, queued.text, queued.time, queued.address) == ("news", "**new**", 1_000_000, NEWS)


async def test_a_second_process_waits_its_turn_and_a_kill_loses_and_repeats_nothing(outbox, client, telegram):
    outbox.add(OWNER, THREE_PARTS)
    outbox.add(OWNER, "d")
    telegram.fail("hang", after=1)
    with flusher(outbox, telegram) as other:
        try:
            telegram.wait_until(lambda: len(telegram.calls) == 2)
            outbox.add(NEWS, "x")
            async with anyio.create_task_group() as group:
                group.start_soon(outbox.flush, client)
                group.start_soon(outbox.flush, client)
                await anyio.to_thread.run_sync(telegram.wait_for_text, "x")
                assert initials(telegram) == "ax"
                other.kill()
        finally:
            other.kill()
    assert initials(telegram) == "axbcd"


def test_looking_for_due_messages_imports_no_library_and_makes_no_file(outbox):
    script = (
        "import sys, pathlib; from leopold_driver.telegram import Outbox\n"
        "assert not Outbox(pathlib.Path(sys.argv[1])).has_due()\n"
        "assert not {'httpx2', 'markdown_it', 'anyio'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, outbox.database], check=True)
    assert not outbox.database.exists()
