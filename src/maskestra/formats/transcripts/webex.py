"""Webex's captions, which name the speaker in each cue's identifier: `2 "Ana Ruiz" (1262511)`."""

from collections.abc import Iterator

from maskestra.dialogue import Dialogue
from maskestra.formats.format import File, Format
from maskestra.formats.transcripts import captions
from maskestra.formats.transcripts.cue_speakers import Speech
from maskestra.formats.transcripts.cues import CAPTIONS, WEBEX_IDENTIFIER, has_cues, read_cues
from maskestra.formats.transcripts.markup import plain_text


def fits(file: File) -> bool:
    """Whether any of the first cues has such an identifier."""
    return has_cues(file) and any(map(WEBEX_IDENTIFIER.fullmatch, file.head))


def read(file: File) -> Iterator[Dialogue]:
    """An empty name means that Webex did not know the speaker."""
    found = file.once(read_cues)
    speeches = []
    for cue in found.cues:
        identifier = WEBEX_IDENTIFIER.fullmatch(cue.identifier)
        speaker = identifier[1].strip() if identifier else None
        speeches.append(Speech(cue, speaker, plain_text("\n".join(cue.lines), found.is_vtt)))
    return captions.dialogue_of(file, speeches)


FORMAT = Format("webex", CAPTIONS, fits, read)
