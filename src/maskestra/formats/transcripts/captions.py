"""Read WebVTT, SRT and WhisperX files: who speaks in each cue, and what they say."""

import html
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from maskestra.dialogue import Dialogue
from maskestra.errors import InputError
from maskestra.formats.format import JSON, File, Format, Specificity, any_file, each_record
from maskestra.formats.text import plain, suffix
from maskestra.formats.transcripts.cues import Cue, read_cues
from maskestra.formats.transcripts.joining import join_cues
from maskestra.formats.transcripts.names import split_names

# As in the standard, a tag need not be closed. But "x < 5" and "<3 you" are left as text.
_TAG = re.compile(r"<(?!\s+\S|\d[^<>\s]*\s+\S)([^>]*)>?")
_VOICE_TAG = re.compile(r"v(?:\.\S*)?\s+(\S.*)", re.S)
_SRT_TAG = re.compile(r"</?(?:[biu]|font\b[^<>]*)>|\{\\an\d\}", re.I)
_WHISPER_DETAILS = {"words", "chars", "tokens", "id", "seek", "temperature", "avg_logprob"}
_WHISPER_DETAILS |= {"compression_ratio", "no_speech_prob"}


class _Speech(NamedTuple):
    """What one speaker says in a cue."""

    cue: Cue
    speaker: str | None
    text: str


def read(file: File) -> Iterator[Dialogue]:
    """The one dialogue of a file of captions."""
    path, reading = file.path, file.reading
    cues, outside_cues = read_cues(path, reading.encoding)
    is_vtt = suffix(path) == ".vtt"
    speeches = []
    for cue in cues:
        marked_up = "\n".join(cue.lines)
        voices = _voices(marked_up) if is_vtt else [(None, _SRT_TAG.sub("", marked_up))]
        speeches += [_Speech(cue, voice, text.strip()) for voice, text in voices if text.strip()]
    if not any(speech.speaker for speech in speeches):
        speeches = _with_typed_names(speeches)
    utterances = [_utterance(speech) for speech in speeches if speech.text.strip()]
    if not utterances:
        return
    raw: dict[str, Any] = {"id": plain(path).stem, "utterances": join_cues(utterances)}
    if outside_cues:
        raw["outside_cues"] = outside_cues
    yield Dialogue.parse(raw, str(path))


def dialogue_of_segments(record: dict[str, Any], where: str) -> Dialogue:
    """The dialogue of Whisper's or WhisperX's JSON, without the times and scores of words."""
    segments = record.get("segments")
    if not isinstance(segments, list):
        raise InputError(f'{where}: "segments" must be a list, not {segments!r:.60}.')
    repeat_the_text = ("segments", "word_segments", "text")
    raw = {key: value for key, value in record.items() if key not in repeat_the_text}
    cues = []
    for segment in Dialogue.parse(raw | {"utterances": segments}, where).utterances:
        cue = {
            key: value
            for key, value in segment.items()
            if key not in _WHISPER_DETAILS and value is not None
        }
        cue["text"] = segment.text.strip()
        cues.append(cue)
    return Dialogue.parse(raw | {"utterances": join_cues(cues)}, where)


def _utterance(speech: _Speech) -> dict[str, Any]:
    said = {"text": " ".join(speech.text.split()), "start": speech.cue.start, "end": speech.cue.end}
    return {"speaker": speech.speaker, **said} if speech.speaker else said


def _voices(marked_up: str) -> Iterator[tuple[str | None, str]]:
    """A WebVTT cue's text by voice, without its tags."""
    opening, *tags_and_texts = _TAG.split(marked_up)
    voice = None
    pieces = [opening]
    for tag, text in zip(tags_and_texts[::2], tags_and_texts[1::2], strict=True):
        voice_tag = _VOICE_TAG.fullmatch(tag)
        if voice_tag:
            if voice:  # what comes before the first voice is its text too
                yield voice, "".join(map(html.unescape, pieces))
                pieces = []
            voice = " ".join(html.unescape(voice_tag[1]).split())
        pieces.append(text)
    yield voice, "".join(map(html.unescape, pieces))


def _with_typed_names(speeches: list[_Speech]) -> list[_Speech]:
    """Take the speakers from `Name: text`. A name holds until the next one.

    A later line of a cue may name a speaker too, after a dash or if that name opens some cue.
    """
    openings = split_names([speech.text for speech in speeches])
    known_names = {name for name, _ in openings if name}
    named = []
    speaker = None
    for speech, (name, text) in zip(speeches, openings, strict=True):
        speaker = name or speaker
        first_line, *later_lines = text.split("\n")
        said = [first_line]
        for line in later_lines:
            next_speaker, colon, rest = line.removeprefix("- ").partition(": ")
            if colon and (next_speaker in known_names or _has_dash_and_name(line)):
                named.append(_Speech(speech.cue, speaker, " ".join(said)))
                speaker = next_speaker
                said = [rest]
            else:
                said.append(line)
        named.append(_Speech(speech.cue, speaker, " ".join(said)))
    return named


def _has_dash_and_name(line: str) -> bool:
    if not line.startswith("- "):
        return False
    [(name, _)] = split_names([line])
    return bool(name)


FORMAT = Format("captions", (".vtt", ".srt"), any_file, read, Specificity.GENERIC)


def fits(file: File) -> bool:
    """Whether the first object lists `segments`, and is no dialogue of ours."""
    first = file.first_object
    return isinstance(first.get("segments"), list) and "utterances" not in first


SEGMENTS = Format("whisper-json", JSON, fits, each_record(dialogue_of_segments), Specificity.LAYOUT)
