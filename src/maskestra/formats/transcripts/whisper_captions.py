"""The captions of Whisper, WhisperX and whisper.cpp, with speakers or with highlighted words."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from maskestra.dialogue import Dialogue
from maskestra.formats.format import File, Format
from maskestra.formats.transcripts import captions
from maskestra.formats.transcripts.cue_speakers import Speech
from maskestra.formats.transcripts.cues import CAPTIONS, Cue, has_cues, read_cues
from maskestra.formats.transcripts.markup import plain_text
from maskestra.formats.transcripts.whisper_text import NUMBERED_SPEAKER, split_speaker


def fits(file: File) -> bool:
    """Whether a cue opens with a numbered speaker, or comes again with another word underlined."""
    if not has_cues(file):
        return False
    cues = file.once(read_cues).cues
    if any(cue.lines and NUMBERED_SPEAKER.match(cue.lines[0].lstrip()) for cue in cues):
        return True
    underlined = [cue for cue in cues if "<u>" in "".join(cue.lines)]
    return any(_is_shown_again(*pair) for pair in pairwise(underlined))


def read(file: File) -> Iterator[Dialogue]:
    """Every cue names its own speaker, so one without a name has none."""
    found = file.once(read_cues)
    cues = _each_once(found.cues)
    file.leave_out("repeated cue", len(found.cues) - len(cues))
    texts = (plain_text("\n".join(cue.lines), found.is_vtt).strip() for cue in cues)
    speeches = (Speech(cue, *split_speaker(text)) for cue, text in zip(cues, texts, strict=True))
    return captions.dialogue_of(file, speeches)


def _each_once(cues: list[Cue]) -> list[Cue]:
    """With `--highlight_words`, a subtitle has a cue for each word and for each pause in it."""
    if not any("<u>" in line for cue in cues for line in cue.lines):
        return cues
    merged: list[Cue] = []
    previous = None
    for cue in cues:
        if previous is not None and _is_shown_again(previous, cue):
            merged[-1].end = cue.end
            merged[-1].lines = min(merged[-1].lines, cue.lines, key=_spaces)
        else:
            merged.append(replace(cue))
        previous = cue
    return merged


def _is_shown_again(before: Cue, after: Cue) -> bool:
    """Once its last word has been underlined, the same text is being said a second time."""
    is_finished = "".join(before.lines).rstrip().endswith("</u>")
    return not is_finished and _letters(before) == _letters(after)


def _letters(cue: Cue) -> str:
    return "".join(plain_text("".join(cue.lines), is_vtt=False).split())


def _spaces(lines: list[str]) -> int:
    """WhisperX puts spaces between Chinese words, but only where one of them is underlined."""
    return "".join(lines).count(" ")


FORMAT = Format("whisper-captions", CAPTIONS, fits, read)
