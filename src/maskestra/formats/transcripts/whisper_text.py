"""The text of Whisper, WhisperX and whisper.cpp, and what they print: a segment on each line."""

import re
from collections.abc import Iterator

from maskestra.dialogue import Dialogue
from maskestra.formats.format import File, Format
from maskestra.formats.transcripts import names
from maskestra.formats.transcripts.clock import TIME, seconds_in
from maskestra.formats.transcripts.turns import TEXT, Line, Turn, dialogue_of_turns, filled_lines

NUMBERED_SPEAKER = re.compile(r"\[SPEAKER_\d+\]:|\(speaker [\d?]\)")

_SPEAKER = re.compile(r"\[([^\[\]]{1,80})\]:|\((speaker [\d?])\)|\[\[([^\[\]]{1,80})\]\]")
_UNKNOWN = "speaker ?"
_PRINTED_TIMES = re.compile(rf"\[({TIME}) --> ({TIME})\]")
_TURN_MARK = "[SPEAKER_TURN]"  # from --tinydiarize, which finds changes but no speakers
_LRC_TIME = re.compile(r"\[(\d{2,3}:[0-5]\d\.\d\d)\]")
_LRC_CREDIT = "[by:whisper.cpp]"
_AUDACITY_TIMES = re.compile(r"(\d{1,9}\.?\d{0,20})\t(\d{1,9}\.?\d{0,20})(?:\t|$)")


def fits(file: File) -> bool:
    """Whether lines open with numbered speakers, or most have times and no typed name.

    Whisper's own text has neither. Nothing tells it from prose, so it needs `--format`.
    """
    head = file.head
    if file.ending == ".aud" or head[:1] == [_LRC_CREDIT]:
        return True
    times = [_PRINTED_TIMES.match(line) for line in head]
    speeches = [match.string[match.end() :].lstrip() for match in times if match]
    if len(speeches) > len(head) / 2:
        typed_names = [x for x in speeches if names.split_label(x)[0] and not _SPEAKER.match(x)]
        return len(typed_names) < len(speeches) / 3
    numbered = sum(1 for line in head if NUMBERED_SPEAKER.match(line))
    return numbered > len(head) / 4 and not any(" --> " in line for line in head)


def read(file: File) -> Iterator[Dialogue]:
    """One utterance for each line. If the lines have times, those without are the `preamble`."""
    lines = file.once(filled_lines)
    turns = [_turn_at(line, file) for line in lines]
    if not any(turn.fields for turn in turns):
        return dialogue_of_turns(file, [], turns)
    untimed = [line.text for line, turn in zip(lines, turns, strict=True) if not turn.fields]
    return dialogue_of_turns(file, untimed, [turn for turn in turns if turn.fields])


def split_speaker(text: str) -> tuple[str | None, str]:
    """The speaker that WhisperX or whisper.cpp has put before the text, and the text."""
    match = _SPEAKER.match(text)
    if match is None:
        return None, text
    name = match[1] or match[2] or match[3]
    return None if name == _UNKNOWN else name, text[match.end() :].lstrip()


def _turn_at(line: Line, file: File) -> Turn:
    if file.ending == ".aud":
        match = _AUDACITY_TIMES.match(line.text)
        times = map(float, match.groups() if match else ())
    else:
        match = _PRINTED_TIMES.match(line.text) or _LRC_TIME.match(line.text)
        times = map(seconds_in, match.groups() if match else ())
    speaker, text = split_speaker(line.text[match.end() if match else 0 :].lstrip())
    file.leave_out("turn mark", text.endswith(_TURN_MARK))
    text = text.removesuffix(_TURN_MARK).rstrip()
    return Turn(line.number, speaker, [text], dict(zip(("start", "end"), times, strict=False)))


FORMAT = Format("whisper-text", (*TEXT, ".lrc", ".aud"), fits, read)
