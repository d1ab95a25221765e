import json

import pytest

from leopold_driver.telegram import Attachment, Contact, Elsewhere, Link, Place, parse_update

HERE = {"latitude": 52.5, "longitude": 13.4}
PHOTO = [{"file_id": "small", "width": 9, "height": 6}, {"file_id": "large", "width": 90, "height": 60}]
CHANNEL = {"type": "channel", "chat": {"id": -1005, "title": "News"}, "message_id": 8}


def message(**content):
    return {"message_id": 1, "chat": {"id": 4242, "type": "private"}, **content}


def parsed(**content):
    return parse_update(json.dumps({"update_id": 1, "message": message(**content)}))


def test_a_linked_word_keeps_its_url_in_a_text_and_in_a_videos_caption():
    entities = [
        {"type": "bold", "offset": 0, "length": 2},
        {"type": "text_link", "offset": 8, "length": 4, "url": "https://example.com/a"},
    ]
    text = parsed(text="😀 read this now", entities=entities)
    video = parsed(video={}, caption="😀 read this now", caption_entities=entities)
    assert text.links == video.links == (Link("this", "https://example.com/a"),)
    assert (video.kind, video.text) == ("video", "😀 read this now")


def test_a_reply_keeps_the_quoted_passage_and_the_photo():
    reply = parsed(
        text="why?", quote={"text": "red"}, reply_to_message=message(photo=PHOTO, caption="a red car")
    )
    assert (reply.quote, reply.reply_to.attachment.file_id) == ("red", "large")


def test_another_chats_message_is_not_taken_for_one_of_this_chat():
    reply = parsed(
        text="true?", quote={"text": "It rains"}, external_reply={"origin": CHANNEL, "message_id": 8}
    )
    assert (reply.reply_to, reply.reply_elsewhere, reply.quote) == (
        None,
        Elsewhere("News", "text"),
        "It rains",
    )
    reply = parsed(text="where?", external_reply={"origin": CHANNEL, "photo": PHOTO})
    assert reply.reply_elsewhere == Elsewhere("News", "photo", Attachment("large", "photo.jpg", None))


def test_a_location_a_venue_and_a_contact_are_read():
    venue = {"location": HERE, "title": "Café", "address": "1 High St"}
    contact = {"phone_number": "+15550100", "first_name": "Ada", "last_name": "King"}
    assert parsed(location=HERE).place == Place(52.5, 13.4)
    assert parsed(location=HERE, venue=venue).place == Place(52.5, 13.4, "Café", "1 High St")
    assert parsed(contact=contact).contact == Contact("Ada King", "+15550100")


@pytest.mark.parametrize("part", ["location", "venue", "contact", "quote", "external_reply"])
def test_a_stored_message_with_a_part_of_unknown_form_still_opens(part):
    assert parsed(text="hi", entities=[{"type": "text_link"}], **{part: {}}).text == "hi"
