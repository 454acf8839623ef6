"""Teams' older transcript in Word: each cue has its times, a line with the name, and the speech."""

from collections.abc import Iterator

from maskestra.dialogue import Dialogue
from maskestra.formats.format import File, Format
from maskestra.formats.transcripts import captions
from maskestra.formats.transcripts.cue_speakers import Speech
from maskestra.formats.transcripts.cues import Cue, has_cues, read_cues
from maskestra.formats.transcripts.turns import TEXT


def fits(file: File) -> bool:
    """Whether the cues have no numbers, and most have a first line that could only be a name."""
    if not has_cues(file):
        return False
    cues = file.once(read_cues).cues
    first_lines = [cue.filled_lines[0] for cue in cues if len(cue.filled_lines) > 1]
    if any(cue.identifier for cue in cues) or len(first_lines) <= len(cues) / 2:
        return False
    if any(": " in line or "<" in line or len(line) > 80 for line in first_lines):
        return False
    is_unpadded = any(line.startswith("0:0:") for line in file.head[:8])
    return is_unpadded or len(set(first_lines)) < 0.7 * len(first_lines)


def read(file: File) -> Iterator[Dialogue]:
    """A cue of one line has no name."""
    return captions.dialogue_of(file, map(_speech_in, file.once(read_cues).cues))


def _speech_in(cue: Cue) -> Speech:
    lines = cue.filled_lines
    name = lines.pop(0) if len(lines) > 1 else None
    return Speech(cue, name, " ".join(lines))


FORMAT = Format("teams-cues", TEXT, fits, read)
