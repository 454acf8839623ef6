"""The JSON of Whisper and WhisperX, which lists `segments`."""

from typing import Any

from maskestra.dialogue import Dialogue
from maskestra.errors import InputError
from maskestra.formats.format import JSON, File, Format, Specificity, each_record
from maskestra.formats.transcripts.joining import join_cues
from maskestra.formats.transcripts.segments import dialogue_with

_DETAILS = {"words", "chars", "tokens", "id", "seek", "temperature", "avg_logprob"}
_DETAILS |= {"compression_ratio", "no_speech_prob"}
_REPEAT_THE_TEXT = ("segments", "word_segments", "text")


def fits(file: File) -> bool:
    """Whether the first object lists `segments`, and is no dialogue of ours."""
    first = file.first_object
    return isinstance(first.get("segments"), list) and "utterances" not in first


def dialogue_of(record: dict[str, Any], where: str) -> Dialogue:
    """The dialogue of one recording, without the times and scores of words."""
    segments = record.get("segments")
    if not isinstance(segments, list):
        raise InputError(f'{where}: "segments" must be a list, not {segments!r:.60}.')
    cues = []
    for segment in Dialogue.parse({"utterances": segments}, where).utterances:
        cue = {key: x for key, x in segment.items() if key not in _DETAILS and x is not None}
        cue["text"] = segment.text.strip()
        cues.append(cue)
    return dialogue_with(join_cues(cues), record, _REPEAT_THE_TEXT, where)


FORMAT = Format("whisper-json", JSON, fits, each_record(dialogue_of), Specificity.LAYOUT)
