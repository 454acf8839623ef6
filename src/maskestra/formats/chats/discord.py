"""A Discord channel, as DiscordChatExporter saves it in JSON."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

from msgspec import Struct

from maskestra.dialogue import Dialogue
from maskestra.formats.chats.channel import Message, channel_of, details_of, times_of
from maskestra.formats.format import File, Format, Parts
from maskestra.formats.values import as_shape

# The exporter gives a number for each kind that it has no name for. 20 and 23 answer a command.
REPLIES = {"Reply", "19"}
SPEECH = {*REPLIES, "Default", "20", "23", "ChatInputCommand", "ContextMenuCommand"}

_READ = {"id", "type", "timestamp", "content", "author", "mentions", "inlineEmojis"}


class _Channel(Struct):
    name: str
    id: str | None = None


class _Export(Struct):
    channel: _Channel
    messages: list[Any]


class _Author(Struct):
    id: str
    name: str
    nickname: str | None = None


class _Reference(Struct, rename="camel"):
    message_id: str | None = None
    channel_id: str | None = None


class _Post(Struct):
    id: str
    timestamp: datetime
    content: str
    author: _Author
    type: str = "Default"
    reference: _Reference | None = None


def fits(file: File) -> bool:
    """Whether the file has the exporter's three parts."""
    return file.first_object.keys() >= {"guild", "channel", "messages"}


def read(files: Iterable[File]) -> Iterator[Dialogue]:
    """One dialogue for the parts of an export."""
    messages = []
    for file in files:
        export = as_shape(file.value, _Export, str(file.path))
        for number, record in enumerate(export.messages, 1):
            messages.append(_message(record, export.channel, f"{file.path}, message {number}"))
        file.leave_out("account profile", len(export.messages))
    details = details_of(file.value, {"messages", "messageCount"})
    yield from channel_of(messages, export.channel.name, str(file.path), details)


def _message(record: Any, channel: _Channel, where: str) -> Message:
    post = as_shape(record, _Post, where)
    parent = _parent_of(post, channel)
    return {
        "speaker": post.author.nickname or post.author.name,
        "text": post.content,
        **times_of(post.timestamp),
        "event": post.type not in SPEECH,
        "message_id": post.id,
        "user_id": post.author.id,
        "reply_to_id": parent,
        "details": details_of(record, {*_READ, "reference"} if parent else _READ),
    }


def _parent_of(post: _Post, channel: _Channel) -> str | None:
    """The id that a reply refers to. A pin or a forwarded message has a reference too."""
    if post.reference is None:
        return None
    is_in_channel = channel.id is not None and post.reference.channel_id == channel.id
    is_older_reply = post.type == "Default" and bool(post.content) and is_in_channel
    return post.reference.message_id if post.type in REPLIES or is_older_reply else None


PARTS = Parts(re.compile(r"(.*\[\d+\].*?)(?: \[part \d+\])?"), read)
FORMAT = Format("discord", (".json",), fits, PARTS.read_one, parts=PARTS)
