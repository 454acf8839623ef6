"""A Discord channel, as DiscordChatExporter saves it in plain text, under `[date] name`."""

import re
from collections.abc import Iterable, Iterator

from maskestra import limits
from maskestra.dialogue import Dialogue
from maskestra.errors import InputError
from maskestra.formats.chats import discord
from maskestra.formats.chats.channel import Message, channel_of
from maskestra.formats.chats.dates import CLOCK, DATE, Entry, dated_messages, time_of_day
from maskestra.formats.format import File, Format, Parts, Specificity

_RULE = re.compile(r"={20,}")  # above and below the header and the footer
_HEADING = re.compile(
    rf"\[(?P<stamp>{DATE},?\s{CLOCK})\] (?P<name>.{{1,100}}?)(?P<pin> \(pinned\))?"
)
_LIKE_A_HEADING = re.compile(r"\[[^\]]{0,40}\d[:.]\d\d")
_SECTION = re.compile(r"\{(Attachments|Embed|Components|Stickers|Reactions|Forwarded Message)\}")
_COUNT = re.compile(r"Exported [\d,.\s]+ message\(s\)")
# The text does not mark Discord's own notices, but the exporter always words them so.
_NOTICE = re.compile(
    r"(?:Joined the server|Pinned a message|Started a thread|Changed the channel (?:name|icon)"
    r"|Started a call that lasted [\d,]+ minutes)\."
)


def fits(file: File) -> bool:
    """Whether it opens with a rule and the name of the guild."""
    head = file.head
    return len(head) > 1 and _RULE.fullmatch(head[0]) is not None and head[1].startswith("Guild: ")


def read(files: Iterable[File]) -> Iterator[Dialogue]:
    """One dialogue for the parts of an export. The header is kept in its `details`."""
    messages = []
    for file in files:
        header, entries = _header_and_entries(file)
        messages += dated_messages(entries, file.path)
    channels = (line.removeprefix("Channel: ") for line in header if line.startswith("Channel: "))
    name = next(channels, file.stem).rpartition(" / ")[2]  # without its category
    details = {"header": "\n".join(header)}
    yield from channel_of(messages, name, str(file.path), details)


def _header_and_entries(file: File) -> tuple[list[str], list[Entry]]:
    header: list[str] = []
    blocks: list[tuple[int, re.Match[str], list[str]]] = []
    lines = header
    for number, line in file.lines():
        line = line.rstrip()
        may_open = not lines or not lines[-1] or lines is header  # the text may quote a heading
        heading = _HEADING.fullmatch(line) if may_open else None
        if heading:
            lines = []
            blocks.append((number, heading, lines))
        else:
            lines.append(line)
        if len(blocks) > limits.MESSAGES or len(lines) > limits.CHARACTERS:
            raise limits.too_much_chat(f"{file.path}, line {number}")
    _remove_footer(lines)
    unread = [number for number, line in enumerate(header, 1) if _LIKE_A_HEADING.match(line)]
    if unread:
        raise InputError(
            f"{file.path}, line {unread[0]}: expected a date such as [2025-03-08 18:40]. "
            "Export the channel as JSON instead."
        )
    entries = [Entry(number, x["date"], _message(x, below)) for number, x, below in blocks]
    return [line for line in header if line and not _RULE.fullmatch(line)], entries


def _remove_footer(lines: list[str]) -> None:
    """The footer only counts the messages."""
    filled = [index for index, line in enumerate(lines) if line]
    if len(filled) >= 3 and _COUNT.fullmatch(lines[filled[-2]]):
        del lines[filled[-3] :]


def _message(heading: re.Match[str], lines: list[str]) -> Message:
    """Below the text stand sections such as `{Attachments}`, which become its `details`."""
    said: list[str] = []
    sections: dict[str, list[str]] = {}
    current = said
    for line in lines:
        section = _SECTION.fullmatch(line)
        if section:
            current = sections.setdefault(section[1].lower(), [])
        elif line or current is said:
            current.append(line)
    text = "\n".join(said).strip()
    return {
        "speaker": heading["name"],
        "text": text,
        "time": heading["stamp"],
        "start": time_of_day(heading),
        "event": _NOTICE.fullmatch(text) is not None,
        "details": {**sections, "pinned": True} if heading["pin"] else sections,
    }


PARTS = Parts(discord.PARTS.stem, read)
FORMAT = Format("discord-text", (".txt",), fits, PARTS.read_one, Specificity.LOG, parts=PARTS)
