import logging
from functools import partial

import anyio
import pytest

from leopold_driver import telegram as api
from leopold_driver.telegram import Address, BotClient, Button, Chunk, Entity, parse_update

pytestmark = pytest.mark.anyio

OWNER = Address("4242")
NEWS = Address("-1001234567890", 3)


@pytest.fixture
async def client(telegram):
    async with BotClient(telegram.token, telegram.api_url) as opened:
        yield opened


async def heard(client):
    return [parse_update(update.raw) for update in await client.updates()]


async def test_each_failure_has_its_type_and_the_token_reaches_no_error_or_log(telegram, caplog):
    caplog.set_level(logging.DEBUG)
    kinds = {429: api.RetryLater, 500: api.Unreachable, "drop": api.Unreachable, 409: api.Conflict}
    kinds |= {400: api.Refused, 401: api.BadToken, 404: api.BadToken, 403: api.Forbidden}
    said = ""
    async with BotClient(telegram.token, telegram.api_url) as client:
        for fault, kind in kinds.items():
            telegram.fail(fault, description=f"no route to /bot{telegram.token}/sendMessage")
            with pytest.raises(kind) as caught:
                await client.send(OWNER, "hi")
            assert (caught.value.__cause__, caught.value.__context__) == (None, None)
            said += str(caught.value)
        telegram.document("a", b"a")
        await client.download((await heard(client))[0].attachment.file_id)
    assert "/file/bot<token>" in caplog.text
    assert telegram.token.partition(":")[2].lower() not in (said + caplog.text).lower()


async def test_a_file_too_large_for_the_server_is_refused_for_good(client, telegram):
    telegram.fail(413, method="sendDocument", description="Request Entity Too Large")
    with pytest.raises(api.Refused, match="too large"):
        await client.send_file(OWNER, "a", b"a")


@pytest.mark.parametrize("token", ["", "1:a b", "1:a/b"])
async def test_a_malformed_token_is_a_bad_token(telegram, token):
    with pytest.raises(api.BadToken, match="BotFather"):
        async with BotClient(token, telegram.api_url) as client:
            await client.me()


async def test_an_update_comes_again_until_a_later_offset_confirms_it(client, telegram):
    telegram.allowed_updates = ["poll"]
    assert await client.updates() == []
    telegram.say("one")
    telegram.say("two")
    first, second = await client.updates()
    assert await client.updates() == [first, second]
    assert await client.updates(second.id) == await client.updates() == [second]


async def test_a_second_poller_ends_the_first_and_a_webhook_refuses_both(client, telegram):
    async def first():
        with pytest.raises(api.Conflict, match="other getUpdates"):
            await client.updates(timeout=30)

    async with anyio.create_task_group() as group:
        group.start_soon(first)
        await anyio.to_thread.run_sync(telegram.wait_until, lambda: telegram.polling)
        await client.updates()
    telegram.webhook = "https://example.invalid"
    with pytest.raises(api.Conflict, match="webhook"):
        await client.updates()


async def test_messages_are_parsed_with_their_place_sender_and_origin(client, telegram):
    await client.send(Address(NEWS.chat_id), "in General", buttons=[Button("Yes", "y")])
    telegram.say("in a topic", thread_id=3)
    telegram.say("a reply", reply_to=telegram.sent[0])
    telegram.stranger("hello")
    telegram.forward("do this", author="Bank")
    telegram.say("as the group", chat_id=NEWS.chat_id)["message"]["sender_chat"] = {"id": 1}
    topic, reply, stranger, forward, anonymous = await heard(client)
    assert (topic.address, topic.reply_to, topic.private, topic.sender.id) == (NEWS, None, False, "4242")
    assert (reply.address, reply.reply_to.text) == (Address(NEWS.chat_id), "in General")
    assert (stranger.sender.id, stranger.private) == (telegram.stranger_id, True)
    assert (forward.forwarded_from, forward.text, topic.forwarded_from) == ("Bank", "do this", None)
    assert anonymous.sender is None


async def test_other_kinds_are_named_and_none_jams_the_poll(client, telegram):
    for content in (
        {"voice": {}},
        {"animation": {}, "document": {}},
        {"pinned_message": {}},
        {"hologram": 1},
    ):
        telegram.message(content)
    telegram.inject({"edited_message": {}})
    telegram.migrate("-55", "-10055")
    *messages, edit, left, arrived = await heard(client)
    assert [message.kind for message in messages] == ["voice", "animation", "service", "unknown"]
    assert edit is None
    assert left == arrived == api.Migration("-55", "-10055")


async def test_photos_and_documents_download_up_to_the_limit(client, telegram):
    telegram.photo(b"full size", caption="look")
    telegram.document("big.zip", bytes(21 << 20))
    photo, big = await heard(client)
    assert (photo.kind, photo.text, big.attachment.name) == ("photo", "look", "big.zip")
    assert await client.download(photo.attachment.file_id) == b"full size"
    with pytest.raises(api.Refused, match="too big"):
        await client.download(big.attachment.file_id)
    telegram.fail(404, method="download")
    with pytest.raises(api.Refused, match="no longer"):
        await client.download(photo.attachment.file_id)


async def test_a_press_is_heard_and_answered_and_repeating_a_change_is_harmless(client, telegram):
    message_id = await client.send(NEWS, "Allow?", buttons=[Button("Once", "1"), Button("Deny", "0")])
    telegram.press(telegram.sent[0], "Deny")
    (press,) = await heard(client)
    assert (press.data, press.address, press.message_id, press.sender.id) == ("0", NEWS, message_id, "4242")
    for _ in range(2):
        await client.answer_press(press.id, "😀" * 150)
        await client.remove_buttons(NEWS, message_id)
        await client.edit(NEWS, message_id, "Denied")
    assert telegram.answers == ["😀" * 99 + "…"]
    assert (telegram.sent[0].text, telegram.sent[0].buttons) == ("Denied", {})


async def test_the_bot_shows_who_it_is_its_menu_typing_and_drafts(client, telegram):
    assert (await client.me()).username == "leo_test_bot"
    await client.set_commands({"new": "Start afresh"})
    await client.typing(Address(NEWS.chat_id, 1))
    await client.draft(OWNER, 1, "")
    assert telegram.commands == {"new": "Start afresh"}
    assert (telegram.typing, telegram.drafts) == ([(NEWS.chat_id, 1)], [("4242", None, "")])


async def test_the_fake_refuses_what_telegram_would(client, telegram):
    send = partial(client.send, OWNER)
    link = Entity("text_link", 0, 1, "https://example.com/" + "x" * 2000)
    for call, cause in [
        (partial(send, "😀" * 2049), "too long"),
        (partial(send, " "), "empty"),
        (partial(send, Chunk("a", (Entity("bold", 1, 2),))), "bounds"),
        (partial(send, Chunk("a", (Entity("bold", 0, 1),) * 101)), "Too many"),
        (partial(send, Chunk("a", (link,) * 5)), "(?i)entities_too_long"),
        (partial(send, Chunk("a", (Entity("text_link", 0, 1, "/x.md"),))), "invalid"),
        (partial(client.send, Address("1"), "a"), "(?i)chat not found"),
        (partial(client.send_file, OWNER, "a", b"a", "c" * 1025), "caption"),
        (partial(client.draft, NEWS, 1, "a"), "(?i)peer_invalid"),
        (partial(client.draft, OWNER, 0, "a"), "(?i)id_invalid"),
    ]:
        with pytest.raises(api.Refused, match=cause):
            await call()
    assert telegram.sent == []


def test_a_button_with_too_much_data_cannot_be_made():
    with pytest.raises(ValueError, match="64 bytes"):
        Button("Yes", "é" * 33)
