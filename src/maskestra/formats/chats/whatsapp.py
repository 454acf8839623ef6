"""WhatsApp's exported chats, from Android and iOS, in the phone's own language."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from itertools import pairwise

from maskestra import limits
from maskestra.dialogue import Dialogue
from maskestra.errors import InputError
from maskestra.formats.chats import irc
from maskestra.formats.chats.channel import DAY, Message, channel_of
from maskestra.formats.format import File, Format, Specificity
from maskestra.formats.text import without_colours
from maskestra.formats.transcripts.clock import seconds_in

MARK = "\u200e"  # iOS puts it before the words that are WhatsApp's own
# The words that phones write for AM and PM, without their full stops.
HALVES_OF_DAY = dict.fromkeys(
    ["am", "vorm", "öö", "ص", "上午", "凌晨", "早上", "午前", "오전"], "am"
)
HALVES_OF_DAY |= dict.fromkeys(["pm", "nachm", "ös", "م", "下午", "晚上", "午後", "오후"], "pm")

_DATE = r"(?P<date>\d{1,4}[./-] ?\d{1,2}[./-] ?\d{1,4})\.?"
# Around the clock may stand a word for "at", or one for the half of the day.
_WORD = r"[^\W\d](?:[^\W\d]|[.\s]){0,11}?"
_CLOCK = rf"(?P<before>{_WORD})?\s?(?P<clock>\d{{1,2}}[:.]\d\d(?:[:.]\d\d)?)\s?(?P<after>{_WORD})?"
_LAYOUTS = [
    re.compile(rf"(?P<stamp>{_DATE}[,،]?\s{_CLOCK})\s[-–]\s"),  # Android
    re.compile(rf"\[(?P<stamp>{_DATE}[,،]?\s{_CLOCK})\]\s"),  # iOS
    re.compile(rf"\[(?P<stamp>{_CLOCK},\s{_DATE})\]\s"),  # copied from WhatsApp Web
]
_NAME = re.compile(r"(.{1,100}?):(?:\s|$)")
_DIRECTION_MARKS = re.compile("[\u200e\u200f\u202a-\u202e\u2066-\u2069]")
_QUOTE = re.compile('["“”„«»]')


@dataclass(slots=True)
class _Entry:
    number: int  # of its first line
    date: str
    message: Message  # whose `start` is as yet its time of day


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
    entries = list(_entries(file))
    days = _days(entries, file)
    for entry in entries:
        entry.message["start"] += days[entry.date] * DAY
    # iOS calls every export _chat.txt, in a folder with the chat's name.
    name = file.path.absolute().parent.name if file.stem == "_chat" else file.stem
    yield from channel_of((entry.message for entry in entries), name, str(file.path), sort=False)


def _entries(file: File) -> Iterator[_Entry]:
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
            entry, more_lines = _Entry(number, stamp["date"], _message(stamp, line)), []
            count += 1
        elif entry:
            more_lines.append(plain_line)
        elif line.strip():
            raise InputError(f"{file.path}, line {number}: expected a date and a time.")
        if count > limits.MESSAGES or len(more_lines) > limits.CHARACTERS:
            raise limits.too_much_chat(f"{file.path}, line {number}")
    if entry:
        yield _with_lines(entry, more_lines)


def _with_lines(entry: _Entry, lines: list[str]) -> _Entry:
    entry.message["text"] = "\n".join([entry.message["text"], *lines]).strip()
    return entry


def _message(stamp: re.Match[str], line: str) -> Message:
    rest = stamp.string[stamp.end() :]
    times = {"time": stamp["stamp"], "start": _time_of_day(stamp)}
    name = _NAME.match(rest)
    # In `Ana created group "Plan: B"`, the colon stands within quotes.
    if name is None or len(_QUOTE.findall(name[1])) % 2 or _is_notice_of_ios(line):
        return {"text": rest, **times, "event": True}
    return {"speaker": " ".join(name[1].split()), "text": rest[name.end() :], **times}


def _time_of_day(stamp: re.Match[str]) -> float:
    beside_clock = stamp["after"] or stamp["before"] or ""
    word = "".join(filter(str.isalpha, beside_clock)).casefold()
    clock = stamp["clock"].replace(".", ":") + HALVES_OF_DAY.get(word, "")
    return seconds_in(clock, is_time_of_day=True)


def _is_notice_of_ios(line: str) -> bool:
    """A notice stands after a name, like a message. With an attachment, the line is marked too."""
    return line.startswith("[") and line.partition(": ")[2].startswith(MARK)


def _days(entries: list[_Entry], file: File) -> dict[str, int]:
    """Each date's day, counted from the year 1.

    3/8 may be in March or in August. Of the orders in which every date exists, that one is taken
    in which the chat goes back in time least often, and then the one in which it is shorter.
    """
    dates = list(dict.fromkeys(entry.date for entry in entries))
    if not dates:
        return {}
    has_year_first = re.match(r"\d{4}", dates[0])
    orders = ["ymd"] if has_year_first else ["dmy", "mdy", "ymd"]
    readings = [[_day(written, order) for written in dates] for order in orders]
    possible = [days for days in readings if all(days)]
    if not possible:
        wrong = dates[max(days.index(0) for days in readings)]
        number = next(entry.number for entry in entries if entry.date == wrong)
        raise InputError(f"{file.path}, line {number}: {wrong} is no date like those above it.")

    def strangeness(days: list[int]) -> tuple[int, int]:
        steps_back = sum(later < earlier for earlier, later in pairwise(days))
        return steps_back, max(days) - min(days)

    return dict(zip(dates, min(possible, key=strangeness), strict=True))


def _day(written: str, order: str) -> int:
    """The date's day, or 0 if there is no such date."""
    parts = dict(zip(order, map(int, re.findall(r"\d+", written)), strict=True))
    year = parts["y"] if parts["y"] > 99 else 2000 + parts["y"]
    try:
        return date(year, parts["m"], parts["d"]).toordinal()
    except ValueError:
        return 0


FORMAT = Format("whatsapp", (".txt",), fits, read, Specificity.LOG)
