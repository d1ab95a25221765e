"""The tools that Leo itself gives the agent in a conversation."""

from leopold_driver.leo.archive.tools import search_tools
from leopold_driver.leo.assistant.consent import Consent
from leopold_driver.leo.assistant.host import Host
from leopold_driver.leo.assistant.place import Place
from leopold_driver.leo.documents.tool import read_document_tool
from leopold_driver.leo.permissions.audience import Audience
from leopold_driver.leo.permissions.sendable import FileToSend, sendable
from leopold_driver.leo.preferences.tools import preference_tools
from leopold_driver.session.options import OwnTool


def own_tools(host: Host, place: Place, audience: Audience, consent: Consent) -> list[OwnTool]:
    async def send(asked: FileToSend) -> str:
        file = await sendable(host.config, host.config.workspace, asked, consent.may_read)
        return await place.give_file(file, audience)

    return [
        OwnTool("send_file", "Give a file of up to 50 MB to those in this conversation.", FileToSend, send),
        read_document_tool(host.config.workspace, consent.may_read),
        *search_tools(host.load, audience),
        *place.reminder_tools(audience, consent.ask_owner),
        *preference_tools(host.load, audience, consent.ask_owner),
    ]
