"""WhatsApp's exported chats, from Android and iOS, in the phone's own language."""

import re
from collections.abc import Iterator

from maskestra import limits
from maskestra.dialogue import Dialogue
from maskestra.errors import InputError
from maskestra.formats.chats import irc
from maskestra.formats.chats.channel import Message, channel_of
from maskestra.formats.chats.dates import CLOCK, DATE, Entry, dated_messages, time_of_day
from maskestra.formats.format import File, Format, Specificity
from maskestra.formats.text import without_colours

MARK = "\u200e"  # iOS puts it before the words that are WhatsApp's own
_LAYOUTS = [
    re.compile(rf"(?P<stamp>{DATE}[,،]?\s{CLOCK})\s[-–]\s"),  # Android
    re.compile(rf"\[(?P<stamp>{DATE}[,،]?\s{CLOCK})\]\s"),  # iOS
    re.compile(rf"\[(?P<stamp>{CLOCK},\s{DATE})\]\s"),  # copied from WhatsApp Web
]
_NAME = re.compile(r"(.{1,100}?):(?:\s|$)")
_DIRECTION_MARKS = re.compile("[\u200e\u200f\u202a-\u202e\u2066-\u2069]")
_QUOTE = re.compile('["“”„«»]')


def fits(file: File) -> bool:
    """Whether the file opens with a date and a time, and such lines go on to name a speaker."""
    head = [_plain(line) for line in file.head]
    layout = _layout_of(head[0]) if head else None
    if layout is None or irc.fits(file):
        return False
    stamped = [line[stamp.end() :] for line in head if (stamp := layout.match(line))]
    return len(stamped) >= min(len(head), 2) and any(map(_NAME.match, stamped))


def _plain(line: str) -> str:
    return _DIRECTION_MARKS.sub("", without_colours(line)).rstrip()


def _layout_of(line: str) -> re.Pattern[str] | None:
    return next((layout for layout in _LAYOUTS if layout.match(line)), None)


def read(file: File) -> Iterator[Dialogue]:
    """The chat's one dialogue. A line without a date goes on from the last."""
    messages = dated_messages(list(_entries(file)), file.path)
    # iOS calls every export _chat.txt, in a folder with the chat's name.
    name = file.path.absolute().parent.name if file.stem == "_chat" else file.stem
    yield from channel_of(messages, name, str(file.path), sort=False)


def _entries(file: File) -> Iterator[Entry]:
    layout = None
    entry = None
    more_lines: list[str] = []
    count = 0
    for number, line in file.lines():
        plain_line = _plain(line)
        layout = layout or _layout_of(plain_line)
        stamp = layout.match(plain_line) if layout else None
        if stamp:
            if entry:
                yield _with_lines(entry, more_lines)
            entry, more_lines = Entry(number, stamp["date"], _message(stamp, line)), []
            count += 1
        elif entry:
            more_lines.append(plain_line)
        elif line.strip():
            raise InputError(f"{file.path}, line {number}: expected a date and a time.")
        if count > limits.MESSAGES or len(more_lines) > limits.CHARACTERS:
            raise limits.too_much_chat(f"{file.path}, line {number}")
    if entry:
        yield _with_lines(entry, more_lines)


def _with_lines(entry: Entry, lines: list[str]) -> Entry:
    entry.message["text"] = "\n".join([entry.message["text"], *lines]).strip()
    return entry


def _message(stamp: re.Match[str], line: str) -> Message:
    rest = stamp.string[stamp.end() :]
    times = {"time": stamp["stamp"], "start": time_of_day(stamp)}
    name = _NAME.match(rest)
    # In `Ana created group "Plan: B"`, the colon stands within quotes.
    if name is None or len(_QUOTE.findall(name[1])) % 2 or _is_notice_of_ios(line):
        return {"text": rest, **times, "event": True}
    return {"speaker": " ".join(name[1].split()), "text": rest[name.end() :], **times}


def _is_notice_of_ios(line: str) -> bool:
    """A notice stands after a name, like a message. With an attachment, the line is marked too."""
    return line.startswith("[") and line.partition(": ")[2].startswith(MARK)


FORMAT = Format("whatsapp", (".txt",), fits, read, Specificity.LOG)
