"""WebVTT, SRT and SBV from any program. Teams uses voice tags, and Zoom writes `Name: text`."""

import logging
from collections.abc import Iterable, Iterator
from typing import Any

from maskestra.dialogue import Dialogue
from maskestra.formats.format import File, Format, Specificity
from maskestra.formats.transcripts.cue_speakers import Speech, with_speakers
from maskestra.formats.transcripts.cues import CAPTIONS, has_cues, read_cues
from maskestra.formats.transcripts.joining import OPENS_TURN, join_cues
from maskestra.formats.transcripts.markup import voices_in

log = logging.getLogger(__name__)


def read(file: File) -> Iterator[Dialogue]:
    """The one dialogue of a file of captions."""
    found = file.once(read_cues)
    speeches = [
        Speech(cue, voice, text)
        for cue in found.cues
        for voice, text in voices_in("\n".join(cue.lines), found.is_vtt)
    ]
    if not any(speech.speaker for speech in speeches):
        speeches = with_speakers(speeches, file)
    return dialogue_of(file, speeches)


def dialogue_of(file: File, speeches: Iterable[Speech]) -> Iterator[Dialogue]:
    """The dialogue of a file's cues, which are joined where they split a sentence."""
    found = file.once(read_cues)
    utterances = [_utterance(speech) for speech in speeches if speech.text.strip()]
    if not utterances:
        return
    file.leave_out("comment", found.comments)
    raw: dict[str, Any] = {"id": file.stem, "utterances": join_cues(utterances)}
    if found.outside:
        first_line, _ = found.outside[0]
        where = f"{file.path}, line {first_line}"
        log.warning(f'{where}: text outside any cue is kept in "outside_cues".')
        raw["outside_cues"] = [text for _, text in found.outside]
    yield Dialogue.parse(raw, str(file.path))


def _utterance(speech: Speech) -> dict[str, Any]:
    said: dict[str, Any] = {"speaker": speech.speaker} if speech.speaker else {}
    said |= {
        "text": " ".join(speech.text.split()),
        "start": speech.cue.start,
        "end": speech.cue.end,
    }
    return said | {OPENS_TURN: True} if speech.opens_turn else said


FORMAT = Format("captions", CAPTIONS, has_cues, read, Specificity.LAYOUT)
