"""What all chat exports share: a channel's messages become one dialogue.

A reader gives each message as an utterance, in which these keys have a meaning:

- `start` is its time, in seconds from any midnight.
- `user_id` tells apart speakers who have one name.
- `message_id` is what the `reply_to_id` and `thread_id` of other messages refer to.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from datetime import UTC, datetime
from itertools import islice
from operator import itemgetter
from typing import Any

from maskestra import limits
from maskestra.dialogue import Dialogue
from maskestra.errors import InputError
from maskestra.formats.replies import number_threads, resolve_reply_ids

DAY = 24 * 60 * 60  # seconds

Message = dict[str, Any]


def channel_of(
    messages: Iterable[Message],
    name: str,
    origin: str,
    details: dict[str, Any] | None = None,
    sort: bool = True,
) -> Iterator[Dialogue]:
    """The dialogue of a channel, unless it has no message. A log's lines need no `sort`."""
    filled = map(_without_blanks, messages)
    utterances = list(islice(filled, limits.MESSAGES + 1))
    if not utterances:
        return
    if len(utterances) > limits.MESSAGES:
        raise limits.too_much_chat(origin)
    if sort:
        utterances.sort(key=itemgetter("start"))
    _count_from_first_midnight(utterances)
    _tell_namesakes_apart(utterances)
    resolve_reply_ids(utterances, "message_id")
    number_threads(utterances, [utterance.get("thread_id") for utterance in utterances])
    raw = {"id": name, "channel": name, "utterances": utterances}
    yield Dialogue.parse(raw | _without_blanks({"details": details}), origin)


def _without_blanks(message: Message) -> Message:
    """It is changed in place, since a copy of a million messages would take much memory."""
    for key in [key for key, value in message.items() if key != "text" and _is_blank(value)]:
        del message[key]
    return message


def _is_blank(value: Any) -> bool:
    return not value and type(value) not in (int, float)


def _count_from_first_midnight(utterances: list[Message]) -> None:
    timed = [utterance for utterance in utterances if "start" in utterance]
    midnight = timed[0]["start"] // DAY * DAY if timed else 0
    for utterance in timed:
        utterance["start"] = round(utterance["start"] - midnight, 3)


def _tell_namesakes_apart(utterances: list[Message]) -> None:
    """Two accounts with one name are two speakers, so each gets its id after the name."""
    named = [u for u in utterances if "speaker" in u and "user_id" in u]
    accounts = defaultdict(set)
    for utterance in named:
        accounts[utterance["speaker"].casefold()].add(utterance["user_id"])
    for utterance in named:
        if len(accounts[utterance["speaker"].casefold()]) > 1:
            utterance["speaker"] += f" ({utterance['user_id']})"


def details_of(record: dict[str, Any], read: Collection[str]) -> dict[str, Any]:
    """The keys that hold something and have not been `read`, such as attachments and reactions."""
    return {key: value for key, value in record.items() if key not in read and not _is_blank(value)}


def times_of(moment: datetime) -> Message:
    """A message's `time` and `start`. A moment without a zone is taken as it stands."""
    in_a_zone = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    return {"time": moment.isoformat(timespec="seconds"), "start": in_a_zone.timestamp()}


def moment_of(seconds: float | str, where: str) -> datetime:
    """The moment that lies so many seconds after the start of 1970."""
    try:
        return datetime.fromtimestamp(float(seconds), UTC)
    except (ValueError, OverflowError, OSError):
        raise InputError(f"{where}: {seconds!r:.60} is not a time.") from None
