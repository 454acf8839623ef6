"""YouTube's rolling captions, in which each line is shown again above the next one."""

from collections.abc import Iterator
from itertools import pairwise

from maskestra.dialogue import Dialogue
from maskestra.formats.format import File, Format
from maskestra.formats.transcripts import captions
from maskestra.formats.transcripts.cue_speakers import Speech, with_speakers
from maskestra.formats.transcripts.cues import CAPTIONS, has_cues, read_cues
from maskestra.formats.transcripts.markup import plain_text


def fits(file: File) -> bool:
    """Whether most cues of several lines open with the line that closed the cue before."""
    if not has_cues(file):
        return False
    cues = [cue.lines for cue in file.once(read_cues).cues if cue.filled_lines]
    pairs = [(before, lines) for before, lines in pairwise(cues) if len(lines) > 1 and lines[0]]
    rolled = sum(1 for before, lines in pairs if _plain(lines[0]) == _plain(before[-1]))
    is_habit = rolled > len(pairs) / 2 and rolled >= len(cues) / 5
    return is_habit or any("><c>" in line for line in file.head)


def read(file: File) -> Iterator[Dialogue]:
    """Each line is read once, with the times of the cue that first shows it."""
    speeches = []
    last_shown = None
    for cue in file.once(read_cues).cues:
        lines = [_plain(line) for line in cue.lines]
        if lines and lines[0] == last_shown:
            file.leave_out("repeated line")
            del lines[0]
        last_shown = next(filter(None, reversed(lines)), last_shown)
        speeches.append(Speech(cue, None, "\n".join(lines)))
    return captions.dialogue_of(file, with_speakers(speeches, file, needs_mark=True))


def _plain(line: str) -> str:
    """A file that was converted to SRT still has WebVTT's character references."""
    return " ".join(plain_text(line, is_vtt=True).split())


FORMAT = Format("youtube", CAPTIONS, fits, read)
