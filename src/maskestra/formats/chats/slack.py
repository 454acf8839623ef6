"""Slack's export: a folder for each channel, with a list of messages for each day."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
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
from maskestra.formats.format import JSON, File, Format, Parts
from maskestra.formats.values import as_shape, first_of, value_in

DAY_FILE = re.compile(r"\d{4}-\d\d-\d\d")
MEMBER_LISTS = ("users.json", "org_users.json")
# The files at the top of an export, which hold no messages.
LISTS = {*MEMBER_LISTS, "channels.json", "groups.json", "dms.json", "mpims.json", "canvases.json"}
LISTS |= {"integration_logs.json", "content_flags.json", "file_conversations.json", "lists.json"}
LISTS |= {"huddle_transcripts.json"}
# Any other subtype, such as channel_join, is an event.
SPEECH = {None, "bot_message", "me_message", "thread_broadcast", "reply_broadcast", "file_share"}
SPEECH |= {"file_comment", "slackbot_response"}

_READ = {"type", "ts", "text", "user", "username", "user_profile", "thread_ts"}
_SCHEME = re.compile(r"^\w+:/*")  # Slack adds it to an address that was typed without one
_MARKUP = re.compile(r"<([@#!]?)([^<>|]+)(?:\|([^<>]*))?>")


class _Profile(Struct):
    real_name: str | None = None
    display_name: str | None = None
    name: str | None = None

    @property
    def best_name(self) -> str | None:
        return self.real_name or self.display_name or self.name


class _Member(_Profile, kw_only=True):
    id: str
    profile: _Profile | None = None


class _Comment(Struct):
    user: str | None = None


class _Post(Struct):
    ts: str  # its time, and also its id
    text: str | None = None
    subtype: str | None = None
    thread_ts: str | None = None
    user: str | None = None
    user_profile: _Profile | None = None
    username: str | None = None  # of a bot
    bot_id: str | None = None
    bot_profile: _Profile | None = None
    comment: _Comment | None = None  # on a file


def fits(file: File) -> bool:
    """Whether the first message has Slack's `type` and `ts`. The API lists them in an object."""
    first = first_of(file.first_object.get("messages")) or file.first_object
    return first.get("type") == "message" and isinstance(first.get("ts"), str)


def companions(files: set[Path]) -> set[Path]:
    """The lists of members and channels, which stand beside the channels' folders."""
    exports = {file.parent.parent for file in files if DAY_FILE.fullmatch(file.stem)}
    return {file for file in files if file.parent in exports and file.name in LISTS}


def read(files: Iterable[File]) -> Iterator[Dialogue]:
    """One dialogue for a channel's days, since a thread may run over several."""
    remaining = iter(files)
    first = next(remaining)
    is_a_day = DAY_FILE.fullmatch(first.stem)
    names = _member_names(first) if is_a_day else {}
    messages = []
    for file in chain([first], remaining):
        for record, where in _records(file):
            messages.append(_message(record, where, names))
            file.leave_out("account profile", "user_profile" in record)
    # A name may be known only from a later message.
    for message in messages:
        message["speaker"] = message["speaker"] or names.get(message["user_id"], message["user_id"])
        message["text"] = _plain_text(message["text"], names)
    channel = first.path.absolute().parent.name if is_a_day else first.stem
    yield from channel_of(messages, channel, str(first.path))


def _records(file: File) -> Iterator[tuple[Any, str]]:
    for record, where in file.records():
        if isinstance(record, dict) and first_of(record.get("messages")):
            for number, message in enumerate(record["messages"], 1):
                yield message, f"{where}, message {number}"
        else:
            yield record, where


def _member_names(day: File) -> dict[str, str]:
    names = {}
    export = day.path.absolute().parent.parent
    for path in filter(Path.is_file, (export / name for name in MEMBER_LISTS)):
        for member in as_shape(value_in(path, day.reading.encoding), list[_Member], str(path)):
            profile = member.profile or member
            names[member.id] = profile.best_name or member.best_name or member.id
    return names


def _message(record: Any, where: str, names: dict[str, str]) -> Message:
    """The message with its markup. Its sender's name is added to `names`."""
    post = as_shape(record, _Post, where)
    profile = post.user_profile or post.bot_profile
    commenter = post.comment.user if post.comment else None
    account = post.user or commenter or post.bot_id
    if account and profile and profile.best_name:
        names.setdefault(account, profile.best_name)
    details = details_of(record, _READ)
    if _only_repeats_text(details.get("blocks")) and post.text:
        del details["blocks"]
    return {
        "speaker": post.username,
        "text": post.text or "",
        **times_of(moment_of(post.ts, where)),
        "event": post.subtype not in SPEECH,
        "message_id": post.ts,
        "user_id": account,
        "thread_id": post.thread_ts,
        "details": details,
    }


def _only_repeats_text(blocks: Any) -> bool:
    """What a person types is stored twice: as `text`, and as blocks of rich text."""
    if not isinstance(blocks, list):
        return False
    return all(isinstance(block, dict) and block.get("type") == "rich_text" for block in blocks)


def _plain_text(text: str, names: dict[str, str]) -> str:
    """The text as Slack shows it, with names in place of `<@U01>`."""

    def shown(match: re.Match[str]) -> str:
        sign, target, label = match.groups()
        if sign == "@":
            return f"@{names.get(target, label or target)}"
        if sign == "#":
            return f"#{label or target}"
        if sign == "!":
            return label or f"@{target}"
        if label and label not in (target, _SCHEME.sub("", target)):
            return f"{label} ({target})"
        return label or target

    text = _MARKUP.sub(shown, text)
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


PARTS = Parts(DAY_FILE, read)
FORMAT = Format("slack", JSON, fits, PARTS.read_one, companions=companions, parts=PARTS)
