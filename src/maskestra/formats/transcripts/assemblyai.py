"""AssemblyAI's JSON, whose times are in milliseconds."""

from typing import Any

from msgspec import Struct

from maskestra.dialogue import Dialogue
from maskestra.errors import InputError
from maskestra.formats.format import JSON, File, Format, each_record
from maskestra.formats.transcripts.joining import Said, join_words
from maskestra.formats.transcripts.segments import dialogue_with, said
from maskestra.formats.values import as_shape

_OWN_KEYS = {"audio_url", "audio_duration", "acoustic_model"}
_USED = ("utterances", "words", "text")
_DETAILS = ("text", "start", "end", "speaker", "words", "confidence")  # of an utterance


class _Span(Struct):
    text: str
    start: float
    end: float
    speaker: str | None = None


class _Transcript(Struct):
    status: str = "completed"
    words: list[_Span] | None = None
    utterances: list[_Span] | None = None  # only with speaker labels, or several channels


def fits(file: File) -> bool:
    """Whether it has AssemblyAI's keys for the audio, with a `status` and the whole `text`."""
    keys = file.first_object.keys()
    has_speech = "utterances" in keys or "words" in keys
    return has_speech and keys >= {"status", "text"} and not keys.isdisjoint(_OWN_KEYS)


def dialogue_of(record: dict[str, Any], where: str) -> Dialogue:
    """Without `utterances`, the words are joined into sentences."""
    transcript = as_shape(record, _Transcript, where)
    if transcript.status != "completed":
        raise InputError(
            f"{where}: the status is {transcript.status!r:.40}, so it has no transcript. "
            "Fetch it again when it is completed."
        )
    if transcript.utterances:
        pairs = zip(transcript.utterances, record["utterances"], strict=True)
        utterances = [
            _said(span) | {key: value for key, value in given.items() if key not in _DETAILS}
            for span, given in pairs
        ]
    else:
        utterances = join_words([_said(word) for word in transcript.words or ()])
    if record.get("summarization"):  # a model wrote this summary, so it is not gold
        record = record | {"summary": None, "assemblyai_summary": record.get("summary")}
    return dialogue_with(utterances, record, _USED, where)


def _said(span: _Span) -> Said:
    return said(span.speaker, span.text, span.start / 1000, span.end / 1000)


FORMAT = Format("assemblyai", JSON, fits, each_record(dialogue_of))
