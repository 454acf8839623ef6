"""Dates and times of day that a program has written in the way of its user's country."""

import re
from collections.abc import Sequence
from datetime import date
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from maskestra.errors import InputError
from maskestra.formats.chats.channel import DAY, Message
from maskestra.formats.transcripts.clock import seconds_in

MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
MONTH = f"(?ai:{'|'.join(MONTHS)})"
# The words that phones write for AM and PM, without their full stops.
HALVES_OF_DAY = dict.fromkeys(
    ["am", "vorm", "öö", "ص", "上午", "凌晨", "早上", "午前", "오전"], "am"
)
HALVES_OF_DAY |= dict.fromkeys(["pm", "nachm", "ös", "م", "下午", "晚上", "午後", "오후"], "pm")

DATE = rf"(?P<date>\d{{1,4}}[./-] ?(?:\d{{1,2}}|{MONTH})[./-] ?\d{{1,4}})\.?"
# Around the clock may stand a word for "at", or one for the half of the day.
_WORD = r"[^\W\d](?:[^\W\d]|[.\s]){0,11}?"
CLOCK = rf"(?P<before>{_WORD})?\s?(?P<clock>\d{{1,2}}[:.]\d\d(?:[:.]\d\d)?)\s?(?P<after>{_WORD})?"


class Entry(NamedTuple):
    """A message whose date is not yet understood, so that its `start` is a time of day."""

    number: int  # of its first line
    date: str
    message: Message


def month_number(name: str) -> int:
    """The number of a month whose name matches `MONTH`."""
    return MONTHS.index(name.casefold()) + 1


def time_of_day(stamp: re.Match[str]) -> float:
    """The seconds since midnight in a match of `CLOCK`."""
    beside_clock = stamp["after"] or stamp["before"] or ""
    word = "".join(filter(str.isalpha, beside_clock)).casefold()
    clock = stamp["clock"].replace(".", ":") + HALVES_OF_DAY.get(word, "")
    return seconds_in(clock, is_time_of_day=True)


def dated_messages(entries: Sequence[Entry], path: Path) -> list[Message]:
    """The entries' messages, whose `start` now counts their days too."""
    days = _days(entries, path)
    for entry in entries:
        entry.message["start"] += days[entry.date] * DAY
    return [entry.message for entry in entries]


def _days(entries: Sequence[Entry], path: Path) -> dict[str, int]:
    """Each date's day, counted from the year 1.

    3/8 may be in March or in August. Of the orders in which every date exists, that one is taken
    in which the chat goes back in time least often, and then the one in which it is shorter.
    """
    dates = list(dict.fromkeys(entry.date for entry in entries))
    if not dates:
        return {}
    has_year_first = re.match(r"\d{4}", dates[0])
    orders = ["ymd"] if has_year_first else ["dmy", "mdy", "ymd"]
    if re.search(MONTH, dates[0]) and not has_year_first:
        orders = ["dmy"]
    readings = [[_day(written, order) for written in dates] for order in orders]
    possible = [days for days in readings if all(days)]
    if not possible:
        wrong = dates[max(days.index(0) for days in readings)]
        number = next(entry.number for entry in entries if entry.date == wrong)
        raise InputError(f"{path}, line {number}: {wrong} is no date like those above it.")

    def strangeness(days: list[int]) -> tuple[int, int]:
        steps_back = sum(later < earlier for earlier, later in pairwise(days))
        return steps_back, max(days) - min(days)

    return dict(zip(dates, min(possible, key=strangeness), strict=True))


def _day(written: str, order: str) -> int:
    """The date's day, or 0 if there is no such date."""
    first, middle, last = re.findall(r"\w+", written)
    numbers = int(first), int(middle) if middle.isdecimal() else month_number(middle), int(last)
    parts = dict(zip(order, numbers, strict=True))
    year = parts["y"] if parts["y"] > 99 else 2000 + parts["y"]
    try:
        return date(year, parts["m"], parts["d"]).toordinal()
    except ValueError:
        return 0
