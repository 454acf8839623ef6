"""IRC logs, as irssi, WeeChat, HexChat, mIRC, ZNC and public archives write them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from itertools import islice

from maskestra import limits
from maskestra.dialogue import Dialogue
from maskestra.errors import InputError
from maskestra.formats.chats.channel import DAY, Message, channel_of
from maskestra.formats.chats.dates import MONTH, month_number
from maskestra.formats.format import File, Format, Specificity
from maskestra.formats.text import without_colours
from maskestra.formats.transcripts.clock import seconds_in

HOUR = 60 * 60

_STAMP = re.compile(
    r"[\[(]?(?P<stamp>"
    rf"(?:(?P<date>\d{{4}}-\d\d-\d\d)[ T]|(?P<month>{MONTH}) +(?P<day>\d\d?) )?"
    r"(?P<clock>\d\d?:\d\d(?::\d\d)?)(?:\.\d+)?"
    r"(?:Z|(?: [A-Z]{2,5}/| )?[+-]\d\d:?\d\d| ?(?P<half>[AaPp][Mm]))?"
    r")[\])]?(?=\s)"
)
_RANK = r"[@+%~&]?"  # the sign of an operator, and so on
_NICK = r"(?P<nick>[^\s<>:*=@+%~&-][^\s<>:]{0,63})"
_SPEECH = re.compile(rf"\s*<\s*{_RANK}{_NICK}>(?:\s|$)")
_SPEECH_OF_WEECHAT = re.compile(rf"\t{_RANK}{_NICK}(?:\t|$)")
_ACTION = re.compile(rf"\s*\*\s+{_RANK}{_NICK}\s")
_EVENT = re.compile(r"\s*(?:===|-!-|\*{3,4}|-->|<--|---?|=!=)\s")
# mIRC and HexChat mark these with one star, as they do an action.
_STARRED_EVENT = re.compile(
    r"\s*\*\s+(?:(?:Joins|Parts|Quits):|Now talking|Topic (?:is|for)|Set by|Disconnected"
    r"|\S+ (?:\(\S+\) )?(?:has (?:joined|left|quit|kicked|changed the topic)|is now known as"
    r"|was kicked|sets (?:mode|ban)|gives (?:voice|channel)|changes topic|Quit \())"
)
_SESSION_OF_MIRC = re.compile(r"Session (?:Start|Ident|Time|Close): ")
_NEW_DAY = re.compile(  # as irssi and mIRC announce it
    r"(?:Log opened|Day changed|Session (?:Start|Time):) \w{3} "
    rf"(?P<month>{MONTH}) +(?P<day>\d\d?) (?:[\d:]{{8}} )?(?P<year>\d{{4}})"
)
_COLOURS = re.compile(r"\x03(?:\d\d?(?:,\d\d?)?)?|[\x02\x0f\x11\x16\x1d\x1e\x1f]")


def fits(file: File) -> bool:
    """Whether most of the first lines are `<nick> text` or a client's notices, and some speak."""
    spoken = 0
    notices = 0
    for line in map(_plain, file.head):
        stamp = _STAMP.match(line)
        rest = line[stamp.end() :] if stamp else line
        if _speech(rest, stamp):
            spoken += 1
        elif _EVENT.match(rest) or _SESSION_OF_MIRC.match(rest) or (stamp and _ACTION.match(rest)):
            notices += 1
    has_joins = any("has joined #" in line for line in file.head)
    return (spoken > 0 or has_joins) and 2 * (spoken + notices) > len(file.head)


def is_another_log(file: File) -> bool:
    """Whether it is some program's `.log`, which a folder may hold beside its transcripts."""
    if file.ending != ".log" or file.reading.format is not None:
        return False
    try:
        return not fits(file)
    except InputError:  # it is not text in this encoding
        return True


def _plain(line: str) -> str:
    return _COLOURS.sub("", without_colours(line)).strip()


def _speech(rest: str, stamp: re.Match[str] | None) -> re.Match[str] | None:
    may_be_weechat = stamp is not None and stamp["date"] is not None
    return _SPEECH.match(rest) or (_SPEECH_OF_WEECHAT.match(rest) if may_be_weechat else None)


def read(file: File) -> Iterator[Dialogue]:
    """The log's one dialogue, with an utterance for each line."""
    lines = ((number, line) for number, line in file.lines() if line.strip())
    messages = [_message(line, number, file) for number, line in islice(lines, limits.MESSAGES + 1)]
    _keep_time_running(messages)
    yield from channel_of(messages, file.stem, str(file.path), sort=False)


def _message(line: str, number: int, file: File) -> Message:
    line = _plain(line)
    stamp = _STAMP.match(line)
    rest = line[stamp.end() :] if stamp else line
    speech = _speech(rest, stamp)
    if speech is None and not _STARRED_EVENT.match(rest):
        speech = _ACTION.match(rest)
    message: Message
    if speech:
        message = {"speaker": speech["nick"], "text": rest[speech.end() :].strip()}
    else:
        marker = _EVENT.match(rest) or _ACTION.match(rest)
        text = rest.strip().split(maxsplit=1)[-1] if marker else rest.strip()
        message = {"text": text, "event": True}
    if stamp:
        try:
            day = _day(stamp)
        except ValueError:
            raise InputError(f"{file.path}, line {number}: {stamp['stamp']} is no date.") from None
        clock = stamp["clock"] + (stamp["half"] or "")
        message["start"] = day * DAY + seconds_in(clock, is_time_of_day=True)
        if day:
            message["time"] = stamp["stamp"]
    return message


def _day(stamp: re.Match[str]) -> int:
    if stamp["month"]:  # HexChat gives no year, so this is a leap year
        return date(2000, month_number(stamp["month"]), int(stamp["day"])).toordinal()
    return date.fromisoformat(stamp["date"]).toordinal() if stamp["date"] else 0


def _keep_time_running(messages: list[Message]) -> None:
    """Add the days that the stamps do not give: those announced, and those where the time falls."""
    timed = [message for message in messages if "start" in message]
    has_dates = any("time" in message for message in timed)
    period = _period_of(timed)
    passed = 0
    previous = -DAY  # so that a day which is announced before any message is the first
    first_day = None
    for message in messages:
        if "start" in message:
            if message["start"] + passed < previous - HOUR:
                passed += period
            previous = message["start"] = message["start"] + passed
            continue
        day = None if has_dates else _announced_day(message)
        if day:
            first_day = first_day or day - int(previous // DAY) - 1
            passed = (day - first_day) * DAY


def _period_of(timed: list[Message]) -> int:
    """The seconds after which the stamps start again: never, a year, a day or half of one."""
    if any("time" in message for message in timed):
        has_years = all(message.get("time", "")[:1].isdigit() for message in timed)
        return 0 if has_years else 366 * DAY
    has_twelve_hours = all(HOUR <= message["start"] < 13 * HOUR for message in timed)
    return DAY // 2 if has_twelve_hours else DAY


def _announced_day(message: Message) -> int | None:
    notice = _NEW_DAY.fullmatch(message["text"]) if message.get("event") else None
    if notice:
        with suppress(ValueError):  # there is no such date
            month = month_number(notice["month"])
            return date(int(notice["year"]), month, int(notice["day"])).toordinal()
    return None


FORMAT = Format("irc", (".txt", ".log", ".weechatlog"), fits, read, Specificity.LOG)
