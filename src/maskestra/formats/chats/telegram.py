"""Telegram Desktop's export in JSON, of one chat or of a whole account."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from msgspec import Struct, field

from maskestra.dialogue import Dialogue
from maskestra.errors import InputError
from maskestra.formats.chats.channel import (
    Message,
    channel_of,
    details_of,
    moment_of,
    times_of,
)
from maskestra.formats.format import File, Format
from maskestra.formats.values import as_shape, first_of

CHAT_LISTS = ("chats", "left_chats")

_READ = {"id", "type", "date", "date_unixtime", "from", "from_id", "actor", "actor_id", "action"}
_READ |= {"text", "text_entities"}  # the second repeats the first


class _Account(Struct):
    list: list[Any]


class _Chat(Struct):
    messages: list[Any]
    name: str | None = None


class _Span(Struct):
    text: str
    href: str | None = None


class _Post(Struct):
    id: int
    date: datetime | None = None  # by the clock of the computer that exported it
    date_unixtime: str | None = None
    type: str = "message"
    text: str | list[str | _Span] = ""
    sender: str | None = field(default=None, name="from")
    from_id: str | int | None = None
    actor: str | None = None
    actor_id: str | int | None = None
    action: str = ""
    reply_to_message_id: int | None = None
    reply_to_peer_id: Any = None  # if the parent is in another chat


def fits(file: File) -> bool:
    """Whether it is a chat whose messages have Telegram's keys, or an account's list of chats."""
    export = file.first_object
    if any(isinstance(export.get(key), dict) and "list" in export[key] for key in CHAT_LISTS):
        return True
    first = first_of(export.get("messages"))
    has_sender = not first.keys().isdisjoint({"from", "from_id", "actor", "actor_id"})
    return has_sender and first.keys() >= {"id", "type", "date", "text"}


def read(file: File) -> Iterator[Dialogue]:
    """One dialogue for each chat that has messages."""
    lists = [key for key in CHAT_LISTS if key in file.first_object]
    if not lists:
        for record, where in file.records():
            yield from _chat(record, where, file.stem)
        return
    file.leave_out("other section", len(file.first_object) - len(lists))
    for key in lists:
        chats = as_shape(file.first_object[key], _Account, f"{file.path}, {key}").list
        for number, chat in enumerate(chats, 1):
            yield from _chat(chat, f"{file.path}, {key} {number}", f"{file.stem}-{number}")


def _chat(record: Any, where: str, default_name: str) -> Iterator[Dialogue]:
    chat = as_shape(record, _Chat, where)
    topics: dict[int, int] = {}
    messages = (
        _message(message, f"{where}, message {number}", topics)
        for number, message in enumerate(chat.messages, 1)
    )
    details = details_of(record, {"name", "messages"})
    yield from channel_of(messages, chat.name or default_name, where, details)


def _message(record: Any, where: str, topics: dict[int, int]) -> Message:
    """One message. In a forum, `topics` collects the topic of each message, by their ids."""
    post = as_shape(record, _Post, where)
    spans = [post.text] if isinstance(post.text, str) else post.text
    text = "".join(span if isinstance(span, str) else span.text for span in spans)
    account = post.from_id or post.actor_id
    user_id = None if account is None else str(account)
    links = [span.href for span in spans if isinstance(span, _Span) and span.href]
    message = {
        "speaker": post.sender or post.actor or user_id,  # a deleted account has no name
        "text": f"{post.action.replace('_', ' ')} {text}".strip(),
        **_times_of(post, where),
        "event": post.type == "service",
        "message_id": str(post.id),
        "user_id": user_id,
    }

    parent = post.reply_to_message_id if post.reply_to_peer_id is None else None
    topic = topics.get(parent) if parent else None
    if parent != topic:  # a message that answers nobody is stored as a reply to its topic
        message["reply_to_id"] = str(parent)
    if post.action == "topic_created":
        topic = post.id
    if topic is not None:
        topics[post.id] = topic
        message["topic_id"] = str(topic)
    read = _READ if parent is None else {*_READ, "reply_to_message_id"}
    return message | {"details": details_of(record | {"links": links}, read)}


def _times_of(post: _Post, where: str) -> Message:
    """`time` is the local one. `start` is not, since the local clock is put back in autumn."""
    local = times_of(post.date) if post.date else {}
    if not post.date_unixtime:
        if not local:
            raise InputError(f'{where}: the message has no "date".')
        return local
    universal = times_of(moment_of(post.date_unixtime, where))
    return universal | local | {"start": universal["start"]}


FORMAT = Format("telegram", (".json",), fits, read)
