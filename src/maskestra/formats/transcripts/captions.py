"""WebVTT, SRT and WhisperX: timed cues, which are joined where they split a sentence.

The parsers on PyPI pass over a cue with a damaged time without a word, so these are our own.
"""

import html
import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from maskestra import limits
from maskestra.dialogue import Dialogue
from maskestra.errors import InputError
from maskestra.formats.settings import Reading
from maskestra.formats.text import lines, plain, suffix
from maskestra.formats.transcripts.names import split_names
from maskestra.formats.units import ends_sentence, joined, sentences_of

log = logging.getLogger(__name__)

PAUSE, OVERLAP = 2.0, 0.3  # seconds: the most within a sentence, alone or across another speaker
LONGEST = 600  # characters. Joined cues beyond this are cut between sentences

_TIME = r"(?:(\d{1,9}):)?([0-5]?\d):([0-5]\d)(?:[.,](\d{1,3}))?"
_TIMING = re.compile(rf"\s*{_TIME}\s*-->\s*{_TIME}(?![\d:.,]).*", re.S)
_LIKE_TIMING = re.compile(r"\s*\d+:\d+[\d:.,]*\s*([-–—=>]+\s*\d+:\d|[-–>]*\s*$)")
# As in the standard, a tag need not be closed. But "x < 5" and "<3 you" are left as text.
_TAG = re.compile(r"<(?!\s+\S|\d[^<>\s]*\s+\S)([^>]*)>?")
_SRT_TAG = re.compile(r"</?(?:[biu]|font\b[^<>]*)>|\{\\an\d\}", re.I)
_DETAIL = {"words", "chars", "tokens", "id", "seek", "temperature", "avg_logprob"}
_DETAIL |= {"compression_ratio", "no_speech_prob"}


@dataclass
class Cue:
    start: float
    end: float
    lines: list[str] = field(default_factory=list)


def seconds(*parts: str | None) -> float:
    """From hours, minutes, seconds and a fraction."""
    hours, minutes, whole, fraction = (part or "0" for part in parts)
    return float(f"{int(hours) * 3600 + int(minutes) * 60 + int(whole)}.{fraction}")


def read(path: Path, reading: Reading) -> Iterator[Dialogue]:
    vtt = suffix(path) == ".vtt"
    cues, strays = _cues(path, reading.encoding, vtt)
    texts = [(cue, "\n".join(cue.lines)) for cue in cues]
    if vtt:
        parts = [(cue, *part) for cue, text in texts for part in _voices(text)]
    else:
        parts = [(cue, None, _SRT_TAG.sub("", text)) for cue, text in texts]
    parts = [(cue, voice, text.strip()) for cue, voice, text in parts if text.strip()]
    if not any(voice for _, voice, _ in parts):
        parts = _named(parts)
    said = [
        ({"speaker": voice} if voice else {})
        | {"text": " ".join(text.split()), "start": cue.start, "end": cue.end}
        for cue, voice, text in parts
        if text.strip()
    ]
    if said:
        raw = {"id": plain(path).stem, "utterances": mended(said)}
        yield Dialogue.parse(raw | ({"outside_cues": strays} if strays else {}), str(path))


def dialogue_of_segments(record: dict[str, Any], where: str) -> Dialogue:
    """Whisper's and WhisperX's JSON. The times and scores of single words are left out."""
    if not isinstance(record["segments"], list):
        raise InputError(f'{where}: "segments" must be a list, not {record["segments"]!r:.60}.')
    raw = {k: x for k, x in record.items() if k not in ("segments", "word_segments", "text")}
    dialogue = Dialogue.parse(raw | {"utterances": record["segments"]}, where)
    said = [
        {k: x for k, x in u.items() if k not in _DETAIL and x is not None}
        | {"text": u.text.strip()}
        for u in dialogue.utterances
    ]
    return Dialogue.parse(raw | {"utterances": mended(said)}, where)


def _cues(path: Path, encoding: str, vtt: bool) -> tuple[list[Cue], list[str]]:
    """The cues, and whatever text stands outside them."""
    cues: list[Cue] = []
    strays: list[tuple[int, str]] = []
    block: list[tuple[int, str]] = []  # lines since a blank one, outside any cue
    in_cue = False

    def close() -> None:
        if block and not (vtt and re.match(r"(WEBVTT|NOTE|STYLE|REGION)\b", block[0][1])):
            if broken := [number for number, text in block if _LIKE_TIMING.match(text[:99])]:
                raise _no_timing(path, broken[0])
            if block[0][1].strip().isdecimal():  # a cue's number
                raise _no_timing(path, block[0][0] + 1)
            if cues and not vtt:  # SRT has no rule against a blank line within a cue
                cues[-1].lines += [text for _, text in block]
            else:
                strays.extend(block)
        block.clear()

    for number, line in enumerate(lines(path, encoding), 1):
        line = line.rstrip("\r\n").replace("\0", "\ufffd")
        if number > 12 * limits.UTTERANCES + 100 or len(line) > limits.CHARACTERS:
            raise limits.too_much_speech(f"{path}, line {number}")
        if timing := _TIMING.fullmatch(line):
            if in_cue and len(cues[-1].lines) > 1 and cues[-1].lines[-1].strip().isdecimal():
                cues[-1].lines.pop()  # the next cue's number, without a blank line before it
            del block[-1:]  # its identifier
            close()
            cues.append(Cue(seconds(*timing.groups()[:4]), seconds(*timing.groups()[4:])))
            in_cue = True
        elif in_cue and "-->" in line and _LIKE_TIMING.match(line[:99]):
            raise _no_timing(path, number)
        elif not line or (line.isspace() and not (in_cue and not cues[-1].lines)):
            close()
            in_cue = False
        elif in_cue:
            cues[-1].lines.append(line)
        else:
            block.append((number, line))
            if "-->" in line and not block[0][1].startswith(("NOTE", "STYLE", "WEBVTT")):
                raise _no_timing(path, number)
    close()
    if strays:
        if not cues:
            raise _no_timing(path, strays[0][0])
        log.warning(f'{path}, line {strays[0][0]}: text outside any cue is kept in "outside_cues".')
    return cues, [text for _, text in strays]


def _no_timing(path: Path, line: int) -> InputError:
    return InputError(f"{path}, line {line}: expected times such as 00:01:02.500 --> 00:01:04.000.")


def _voices(text: str) -> Iterator[tuple[str | None, str]]:
    """A WebVTT cue's text by voice, without its tags."""
    first, *rest = _TAG.split(text)
    voice, said = None, [first]
    for tag, after in zip(rest[::2], rest[1::2], strict=True):
        if opens := re.fullmatch(r"v(?:\.\S*)?\s+(\S.*)", tag, re.S):
            if voice:  # what comes before the first voice is its text too
                yield voice, "".join(map(html.unescape, said))
                said = []
            voice = " ".join(html.unescape(opens[1]).split())
        said.append(after)
    yield voice, "".join(map(html.unescape, said))


def _named(parts: list[tuple[Cue, Any, str]]) -> list[tuple[Cue, Any, str]]:
    """Speakers from `Name: text`. A name holds until the next, and may also open a cue's later
    line if it opens some cue."""
    openings = split_names([text for _, _, text in parts])
    known = {name for name, _ in openings if name}
    result: list[tuple[Cue, Any, str]] = []
    speaker = None
    for (cue, _, _), (name, text) in zip(parts, openings, strict=True):
        speaker, (first, *others) = name or speaker, text.split("\n")
        said = [first]
        for line in others:
            other, colon, rest = line.removeprefix("- ").partition(": ")
            if colon and (other in known or (line.startswith("- ") and split_names([line])[0][0])):
                result.append((cue, speaker, " ".join(said)))
                speaker, said, line = other, [], rest
            said.append(line)
        result.append((cue, speaker, " ".join(said)))
    return result


def mended(cues: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Join a speaker's cues while a sentence runs on. That needs some punctuation."""
    if not any(re.search(r"\w[.!?。！？…؟।](\W|$)|[。！？]", cue["text"]) for cue in cues):
        return cues
    runs: list[list[dict[str, Any]]] = []
    latest: dict[Any, list[dict[str, Any]]] = {}
    for cue in cues:
        run = latest.get(cue.get("speaker"))
        if run and _runs_on(run, cue, PAUSE if run is runs[-1] else OVERLAP):
            run.append(cue)
        else:
            runs.append([cue])
            latest[cue.get("speaker")] = runs[-1]
    return [
        part for run in runs for part in (sentences_of(joined(run), LONGEST) if run[1:] else run)
    ]


def _runs_on(run: list[dict[str, Any]], cue: dict[str, Any], pause: float) -> bool:
    end, start = run[-1].get("end"), cue.get("start")
    if ends_sentence(run[-1]["text"]) or not all(isinstance(t, int | float) for t in (end, start)):
        return False
    endless = len(run) >= 12 and not any(re.search(r"[.!?。]", x["text"]) for x in run[-12:])
    return not endless and cue["start"] - run[-1]["end"] <= pause * (
        1 + 2 * cue["text"][:1].islower()
    )
