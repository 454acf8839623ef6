"""Times as transcripts write them."""

import re

_HALF_OF_DAY = r"\s?[AaPp]\.?[Mm]\b\.?"
TIME = rf"(?:\d{{1,3}}:)?\d{{1,3}}:[0-5]\d(?:[.,]\d{{1,3}})?(?:{_HALF_OF_DAY})?"
DATE = r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}"

_PARTS = re.compile(r"([\d:]+)(?:[.,](\d+))?\s?([AaPp])?")


def seconds_in(time: str, is_time_of_day: bool = False) -> float:
    """The seconds since the start or, for a time of day, since midnight.

    10:02 is minutes and seconds, unless it is known to be a time of day or has AM or PM.
    """
    parts = _PARTS.match(time)
    assert parts is not None
    digits, fraction, half_of_day = parts.groups()
    numbers = [int(number) for number in digits.split(":")]
    if len(numbers) == 2:
        numbers = [*numbers, 0] if is_time_of_day or half_of_day else [0, *numbers]
    hours, minutes, seconds = numbers
    if half_of_day:
        hours = hours % 12 + (12 if half_of_day in "Pp" else 0)
    return float(f"{hours * 3600 + minutes * 60 + seconds}.{fraction or 0}")
