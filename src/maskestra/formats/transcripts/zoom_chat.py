"""Zoom's chat, as it is saved in a meeting or with a cloud recording."""

import re
from collections import defaultdict
from collections.abc import Iterator

from maskestra.dialogue import Dialogue
from maskestra.errors import InputError
from maskestra.formats.format import File, Format
from maskestra.formats.transcripts.clock import DATE, seconds_in
from maskestra.formats.transcripts.turns import (
    TEXT,
    Line,
    Turn,
    dialogue_of_turns,
    filled_lines,
    split_at_headings,
)

_STAMP = rf"(?:(?P<date>{DATE}) )?(?P<time>\d\d?:\d\d:\d\d(?: [AP]M)?)"
# The words for "from" and "to", in the languages of Zoom's client that are known here.
_FROM_AND_TO = {"From": "[Tt]o", "Von": "[Aa]n", "De": "para|à|a", "Van": "aan", "Da": "a"}
_FROM_AND_TO |= {"開始": "終了", "발신자": "수신자", "從": "對", "": "對"}
_SAVED = re.compile(
    rf"{_STAMP}(?P<gap>\s{{1,4}})(?P<from>{'|'.join(_FROM_AND_TO)})\s"
    r"(?P<names>[^:]{1,200}):(?P<text>.*)"
)
_CLOUD = re.compile(rf"{_STAMP}\t(?P<names>[^\t]{{1,100}}):(?:\t(?P<text>.*)|$)")
_ANY_HEADING = re.compile(rf"{_STAMP}\s.*:")
_REPLY = re.compile(r'Replying to ["“](.*?)(?:\.\.\.|…)?["”]')
_REACTION = re.compile(r'Reacted to ["“].*["”] with .{1,20}|Removed a .{1,20} reaction from .*')
KEY_LENGTH = 10  # characters by which a quoted message is looked up
MOST_ALIKE = 50  # messages with that opening that are tried, from the latest back


def fits(file: File) -> bool:
    """Whether one of the first lines opens a message, and no typed turn stands above it.

    Under Zoom's own name for it, a chat in an unknown language fits too, so that it is refused.
    """
    for line in file.head[:3]:
        if _CLOUD.match(line) or _is_surely_saved(line):
            return True
        if "meeting_saved_" in file.stem and "chat" in file.stem and _ANY_HEADING.match(line):
            return True
        if ": " in line:
            break
    return False


def _is_surely_saved(line: str) -> bool:
    """Since "De" may also begin a name, it needs a recipient, or the gap of older versions."""
    saved = _SAVED.match(line)
    if saved is None:
        return False
    is_older = bool(saved["from"]) and saved["gap"] == "\t "
    return saved["from"] == "From" or is_older or _recipient(saved) is not None


def read(file: File) -> Iterator[Dialogue]:
    """`to` holds the recipient, a reply has `reply_to`, and a reaction is an event."""
    lines = file.once(filled_lines)
    is_cloud = any(_CLOUD.match(line.text) for line in lines[:3])

    def turn_at(line: Line, current: Turn | None) -> Turn | None:
        if line.is_indented and not lines[0].is_indented:
            return None  # a heading here was pasted into a message
        match = (_CLOUD if is_cloud else _SAVED).match(line.text)
        if match and (is_cloud or match["from"] or _recipient(match)):
            return _turn_of(match, line.number)
        if current is None and _ANY_HEADING.match(line.text):
            raise InputError(
                f'{file.path}, line {line.number}: the words for "From" and "to" are in an unknown '
                'language. Replace them, as in "09:30:04 From Ana to Everyone:".'
            )
        return None

    preamble, turns = split_at_headings(lines, turn_at)
    _mark_replies_and_reactions(turns)
    return dialogue_of_turns(file, preamble, turns)


def _recipient(match: re.Match[str]) -> re.Match[str] | None:
    """The sender and the recipient, if the heading has both."""
    word = match.groupdict().get("from")
    if word is None:
        return None
    return re.fullmatch(rf"(.+)\s(?:{_FROM_AND_TO[word]})\s(.+)", match["names"])


def _turn_of(match: re.Match[str], number: int) -> Turn:
    text = (match["text"] or "").strip()
    turn = Turn(number, match["names"].strip(), [text] if text else [])
    turn.fields["start"] = seconds_in(match["time"])
    if match["date"]:
        turn.fields["date"] = match["date"]
    both = _recipient(match)
    if both:
        turn.speaker, turn.fields["to"] = both[1].strip(), both[2].strip()
    return turn


def _mark_replies_and_reactions(turns: list[Turn]) -> None:
    """A reply quotes the start of its parent. If there is no such message, `quote` keeps it."""
    earlier: dict[str, list[tuple[int, str]]] = defaultdict(list)
    for index, turn in enumerate(turns):
        if len(turn.lines) == 1 and _REACTION.fullmatch(turn.lines[0], 0, 200):
            turn.fields["event"] = True
            continue
        reply = _REPLY.fullmatch(turn.lines[0]) if len(turn.lines) > 1 else None
        if reply:
            del turn.lines[0]
            quote = reply[1]
            alike = reversed(earlier[quote[:KEY_LENGTH]][-MOST_ALIKE:])
            parent = next((number for number, text in alike if text.startswith(quote)), None)
            turn.fields |= {"quote": quote} if parent is None else {"reply_to": parent}
        text = " ".join(turn.lines)
        earlier[text[:KEY_LENGTH]].append((index, text))


FORMAT = Format("zoom-chat", TEXT, fits, read)
