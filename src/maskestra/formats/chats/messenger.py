"""Meta's export of a Messenger or Instagram chat, and Messenger's export of an encrypted one."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from msgspec import Struct

from maskestra.dialogue import Dialogue
from maskestra.formats.chats.channel import (
    Message,
    channel_of,
    details_of,
    moment_of,
    times_of,
)
from maskestra.formats.format import File, Format, Parts
from maskestra.formats.values import as_shape, first_of

EVENTS = {"Subscribe", "Unsubscribe", "Call"}


class _Chat(Struct, rename={"thread_name": "threadName"}):
    messages: list[Any]
    title: str = ""
    thread_name: str = ""


class _Post(Struct):
    timestamp_ms: float
    sender_name: str = ""
    content: str = ""
    type: str = "Generic"


class _EncryptedPost(Struct, rename="camel"):
    timestamp: float
    sender_name: str
    text: str | None = None


def fits(file: File) -> bool:
    """Whether the first message has the sender and the time of either export."""
    keys = first_of(file.first_object.get("messages")).keys()
    return keys >= {"sender_name", "timestamp_ms"} or keys >= {"senderName", "timestamp"}


def read(files: Iterable[File]) -> Iterator[Dialogue]:
    """One dialogue for a chat's files, which are `message_1.json` and so on."""
    messages: list[Message] = []
    for file in files:
        chat = as_shape(file.value, _Chat, str(file.path))
        is_encrypted = "senderName" in first_of(chat.messages)
        read_message = _encrypted_message if is_encrypted else _message
        own = [
            read_message(record, f"{file.path}, message {number}")
            for number, record in enumerate(chat.messages, 1)
        ]
        messages += own if is_encrypted else reversed(own)  # Meta puts the newest first
    details = details_of(file.value, {"messages", "title", "threadName"})
    name = chat.thread_name or _repaired(chat.title) or file.stem
    yield from channel_of(messages, name, str(file.path), _repaired(details))


def _message(record: Any, where: str) -> Message:
    post = as_shape(record, _Post, where)
    return {
        "speaker": _repaired(post.sender_name),
        "text": _repaired(post.content),
        **_times_of(post.timestamp_ms, where),
        "event": post.type in EVENTS or "call_duration" in record,
        "details": _repaired(details_of(record, {"timestamp_ms", "sender_name", "content"})),
    }


def _encrypted_message(record: Any, where: str) -> Message:
    post = as_shape(record, _EncryptedPost, where)
    return {
        "speaker": post.sender_name,
        "text": post.text or "",
        **_times_of(post.timestamp, where),
        "details": details_of(record, {"timestamp", "senderName", "text"}),
    }


def _times_of(milliseconds: float, where: str) -> Message:
    return times_of(moment_of(milliseconds / 1000, where))


def _repaired(value: Any) -> Any:
    """Meta writes each byte of UTF-8 as a character of its own, so that é arrives as Ã©."""
    text = json.dumps(value, ensure_ascii=False)
    try:
        return value if text.isascii() else json.loads(text.encode("latin-1").decode())
    except UnicodeError:  # somebody has repaired the file already
        return value


PARTS = Parts(re.compile(r"message_\d+"), read)
FORMAT = Format("messenger", (".json",), fits, PARTS.read_one, parts=PARTS)
