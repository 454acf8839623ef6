"""The captions of a Google Meet recording: `(Name)` on a line of its own, above the speech."""

import re
from collections.abc import Iterator

from maskestra.dialogue import Dialogue
from maskestra.formats.format import File, Format
from maskestra.formats.transcripts import captions
from maskestra.formats.transcripts.cue_speakers import Speech
from maskestra.formats.transcripts.cues import CAPTIONS, Cue, has_cues, read_cues
from maskestra.formats.transcripts.markup import plain_text

_NAME = re.compile(r"\((.{0,100})\)")
_SEPARATOR = "-"  # on a line of its own, between two speakers of one cue


def fits(file: File) -> bool:
    """Whether nearly every cue opens with a name. In other captions, some open with "(laughs)"."""
    if not has_cues(file):
        return False
    cues = [cue.filled_lines for cue in file.once(read_cues).cues if cue.filled_lines]
    named = sum(1 for lines in cues if len(lines) > 1 and _NAME.fullmatch(lines[0]))
    return named > 0.8 * len(cues)


def read(file: File) -> Iterator[Dialogue]:
    """The one dialogue of the recording."""
    found = file.once(read_cues)
    speeches = (speech for cue in found.cues for speech in _speeches_in(cue, found.is_vtt))
    return captions.dialogue_of(file, speeches)


def _speeches_in(cue: Cue, is_vtt: bool) -> Iterator[Speech]:
    parts: list[list[str]] = [[]]
    for line in plain_text("\n".join(cue.lines), is_vtt).split("\n"):
        if line.strip() == _SEPARATOR:
            parts.append([])
        elif line.strip():
            parts[-1].append(line.strip())
    for lines in filter(None, parts):
        name = _NAME.fullmatch(lines[0]) if len(lines) > 1 else None
        yield Speech(cue, name[1] if name else None, " ".join(lines[1:] if name else lines))


FORMAT = Format("meet-captions", CAPTIONS, fits, read)
