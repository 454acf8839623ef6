"""Amazon Transcribe's JSON, which lists words, and apart from them who speaks when."""

from bisect import bisect_right
from itertools import groupby
from typing import Any

from msgspec import Struct

from maskestra.dialogue import Dialogue
from maskestra.formats.format import JSON, File, Format, each_record
from maskestra.formats.transcripts.joining import Said, join_cues, join_words
from maskestra.formats.transcripts.segments import dialogue_with, said
from maskestra.formats.units import joined
from maskestra.formats.values import as_shape


class _Alternative(Struct):
    content: str


class _Item(Struct):
    alternatives: list[_Alternative]  # the likeliest first
    start_time: float | None = None  # punctuation has no times
    end_time: float | None = None
    speaker_label: str | None = None


class _Segment(Struct):
    start_time: float
    speaker_label: str


class _Speakers(Struct):
    segments: list[_Segment]


class _Channel(Struct):
    channel_label: str
    items: list[_Item]


class _Channels(Struct):
    channels: list[_Channel]


class _Results(Struct):
    items: list[_Item] = []
    speaker_labels: _Speakers | None = None
    channel_labels: _Channels | None = None


class _Job(Struct):
    results: _Results


def fits(file: File) -> bool:
    """Whether its `results` have `transcripts`, and words or channels."""
    results = file.first_object.get("results")
    keys = results.keys() if isinstance(results, dict) else set()
    return "transcripts" in keys and not keys.isdisjoint({"items", "channel_labels"})


def dialogue_of(record: dict[str, Any], where: str) -> Dialogue:
    """An utterance is a speaker's segment. Without speakers, or by channel, it is a sentence."""
    results = as_shape(record, _Job, where).results
    if results.channel_labels:
        utterances = []
        for channel in results.channel_labels.channels:
            utterances += join_words(_words(channel.items, channel.channel_label))
        utterances.sort(key=lambda utterance: utterance.get("start", 0))
    elif results.speaker_labels and results.speaker_labels.segments:
        utterances = _by_segment(_words(results.items), results.speaker_labels.segments)
    else:
        utterances = join_words(_words(results.items))
    return dialogue_with(utterances, record, ["results"], where)


def _words(items: list[_Item], channel: str | None = None) -> list[Said]:
    """Each word, with the punctuation that follows it."""
    words: list[Said] = []
    for item in items:
        content = item.alternatives[0].content if item.alternatives else ""
        if item.start_time is None and words:
            words[-1]["text"] += content
        else:
            speaker = channel or item.speaker_label
            words.append(said(speaker, content, item.start_time, item.end_time))
    return words


def _by_segment(words: list[Said], segments: list[_Segment]) -> list[Said]:
    """Older output names the speaker only in the segment within which a word starts."""
    segments = sorted(segments, key=lambda segment: segment.start_time)
    starts = [segment.start_time for segment in segments]

    def segment_and_speaker(word: Said) -> tuple[int, str]:
        index = max(bisect_right(starts, word.get("start", 0)) - 1, 0)
        return index, word.get("speaker", segments[index].speaker_label)

    runs = groupby(words, segment_and_speaker)
    return join_cues([{"speaker": speaker} | joined(list(run)) for (_, speaker), run in runs])


FORMAT = Format("aws", JSON, fits, each_record(dialogue_of))
