"""Find the files that hold one recording in several formats, as Whisper writes them by default."""

from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from maskestra.errors import InputError
from maskestra.formats.format import File
from maskestra.formats.registry import format_of
from maskestra.formats.settings import Reading
from maskestra.formats.text import plain, suffix
from maskestra.formats.transcripts import whisper_text
from maskestra.formats.transcripts.listing import TRANSCRIPTS

# Of two files that tell as much, the one whose ending comes first is read.
ENDINGS = [
    ".json",
    ".json3",
    ".vtt",
    ".srt",
    ".sbv",
    ".tsv",
    ".csv",
    ".docx",
    ".txt",
    ".lrc",
    ".aud",
]
ZOOM_CAPTIONS, ZOOM_TRANSCRIPT = ".cc.vtt", ".transcript.vtt"


class _Version(NamedTuple):
    path: Path
    letters: frozenset[tuple[str, int]]  # counted, because formats cut and order cues differently
    merit: tuple[bool, bool, int]


def copies_among(paths: set[Path], reading: Reading) -> set[Path]:
    """The files that have the name and the words of a better one. An edited copy is none."""
    namesakes: dict[Path, list[Path]] = defaultdict(list)
    for path in sorted(paths):
        if suffix(path) in ENDINGS:
            namesakes[plain(path).with_suffix("")].append(path)
    copies = {path for path in paths if _has_zoom_transcript(path, paths)}
    for group in namesakes.values():
        if len(set(map(suffix, group))) > 1:
            copies |= _copies_in(group, reading)
    return copies


def _has_zoom_transcript(path: Path, paths: set[Path]) -> bool:
    """A cloud recording has its live captions too, which were recognised apart and so differ."""
    recording = path.name.removesuffix(ZOOM_CAPTIONS)
    return recording != path.name and path.with_name(recording + ZOOM_TRANSCRIPT) in paths


def _copies_in(group: list[Path], reading: Reading) -> set[Path]:
    versions = list(filter(None, (_version(path, reading) for path in group)))
    versions.sort(key=lambda version: version.merit, reverse=True)
    best: dict[object, Path] = {}
    for version in versions:
        best.setdefault(version.letters, version.path)
    copies = {version.path for version in versions} - set(best.values())
    for path in group:
        if suffix(path) == ".txt":  # Whisper's plain text has no signature
            as_lines = _version(path, replace(reading, format=whisper_text.FORMAT.name))
            if as_lines and best.get(as_lines.letters, path) not in (path, *copies):
                copies.add(path)
    return copies


def _version(path: Path, reading: Reading) -> _Version | None:
    """None unless it is read as a transcript. A table may hold labels, so it is never a copy."""
    file = File(path, reading)
    try:
        format = format_of(file)
        dialogues = list(format.read(file)) if format in TRANSCRIPTS else []
    except InputError:
        return None
    utterances = [utterance for dialogue in dialogues for utterance in dialogue.utterances]
    if not utterances:
        return None
    characters = Counter("".join(utterance.text for utterance in utterances))
    letters = frozenset(item for item in characters.items() if item[0].isalnum())
    has_speakers = any(utterance.speaker for utterance in utterances)
    has_times = any("start" in utterance for utterance in utterances)
    return _Version(path, letters, (has_speakers, has_times, -ENDINGS.index(file.ending)))
