"""Who speaks in captions that have no voice tags. The signs are `Name:`, `>>` and a dash."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from maskestra.formats.format import File
from maskestra.formats.transcripts import names
from maskestra.formats.transcripts.cues import Cue
from maskestra.formats.transcripts.speakers import (
    GivenSpeakers,
    Opening,
    Verdict,
    in_doubt,
    names_hold,
    verdicts_on,
)
from maskestra.formats.units import ends_sentence

_MARK = re.compile(r"(?:>{2,3}|[-–—](?![-–—\d]))\s*")
_BEFORE_CHEVRONS = re.compile(r"\s(?=>>>? )")
_BEFORE_DASH = re.compile(r"(?<=[.!?]) (?=[-–—] ?[^-–—\d\s])")


class Speech(NamedTuple):
    """What one speaker says in a cue."""

    cue: Cue
    speaker: str | None
    text: str
    opens_turn: bool = False  # whether the file marks a change of speaker here


class _Piece(NamedTuple):
    cue: Cue
    opens_cue: bool
    whole: str  # with its label, but without its mark
    opening: Opening


def with_speakers(speeches: Sequence[Speech], file: File, needs_mark: bool = False) -> list[Speech]:
    """Cut the cues where the speaker changes, and take the names out of their text.

    With `needs_mark`, only a label after `>>` or a dash is a name.
    """
    given = GivenSpeakers(file.reading.speakers)
    pieces = [piece for speech in speeches for piece in _pieces(speech, given)]
    if given.keys:
        speakers = given.among([piece.opening for piece in pieces], str(file.path))
    elif needs_mark:
        speakers = _marked(_speakers(pieces), pieces)
    else:
        speakers = _without_addressees(_speakers(pieces), pieces, file)

    parts: list[tuple[_Piece, str | None, list[str]]] = []
    for piece in pieces:
        if piece.opening.label in speakers:
            parts.append((piece, piece.opening.label, [piece.opening.text]))
        elif piece.opens_cue or piece.opening.is_marked:
            parts.append((piece, None, [piece.whole]))
        else:
            parts[-1][2].append(piece.whole)

    holds = names_hold([name for _, name, _ in parts])
    named: list[Speech] = []
    for piece, name, lines in parts:
        is_marked = piece.opening.is_marked
        may_go_on = named and not name and not is_marked
        goes_on = may_go_on and (holds or _is_unfinished(named[-1].text))
        speaker = named[-1].speaker if goes_on else name
        named.append(Speech(piece.cue, speaker, " ".join(lines), is_marked and not name))
    return named


def _is_unfinished(text: str) -> bool:
    return not text or not ends_sentence(text)


def _pieces(speech: Speech, given: GivenSpeakers) -> Iterator[_Piece]:
    """The cue's lines, which are also cut before a mark within them."""
    opens_cue = True
    for line in speech.text.split("\n"):
        line = line.strip()
        cut = _BEFORE_DASH if line.startswith(("-", "–", "—")) else _BEFORE_CHEVRONS
        for part in filter(None, cut.split(line)):
            mark = _MARK.match(part)
            whole = part[mark.end() :] if mark else part
            label, text = given.split_label(whole)
            opening = Opening(label, text, None, opens_cue or bool(mark), bool(mark))
            yield _Piece(speech.cue, opens_cue, whole, opening)
            opens_cue = False


def _speakers(pieces: list[_Piece]) -> set[str]:
    """Speech has few colons after a capitalised word, so such a label is not left in doubt."""
    starts = [piece.opening for piece in pieces if piece.opens_cue]
    share_labelled = sum(1 for start in starts if start.label) / max(len(starts), 1)
    is_mostly_labelled = share_labelled > 0.5
    opening_labels = {start.label for start in starts}
    verdicts = verdicts_on([piece.opening for piece in pieces])
    speakers = {label for label, verdict in verdicts.items() if verdict is Verdict.SPEAKER}
    has_nicknames = any(map(str.islower, speakers))
    for label, verdict in verdicts.items():
        if verdict is not Verdict.DOUBTFUL or names.is_heading(label):
            continue
        least_share = 0.5 if label.islower() else 0.8  # "Big news" is spelt like a sentence
        is_usual = share_labelled > least_share or (has_nicknames and " " not in label)
        if names.is_capitalised(label) or (is_usual and label in opening_labels):
            speakers.add(label)
    if speakers and (is_mostly_labelled or _names_its_speakers(pieces, speakers)):
        return speakers
    return _marked(speakers, pieces)


def _without_addressees(speakers: set[str], pieces: list[_Piece], file: File) -> set[str]:
    """In `kit: look`, the nickname may be who speaks or who is addressed. Doubt is refused."""
    unmarked = speakers - _marked(speakers, pieces)
    nicks = {label for label in unmarked if label.islower() and " " not in label}
    labels = [piece.opening.label for piece in pieces if piece.opens_cue]
    opening_nicks = nicks.intersection(labels)
    if not opening_nicks:
        return speakers - nicks

    cue_names = [label if label in speakers else None for label in labels]
    names_most_cues = cue_names.count(None) < len(labels) / 5 or not names_hold(cue_names)
    is_habit = names_most_cues or labels[0] in nicks
    doubtful = nicks - opening_nicks if is_habit else nicks
    if doubtful:
        number = next(piece.cue.number for piece in pieces if piece.opening.label in doubtful)
        raise in_doubt(sorted(doubtful), sorted(speakers - doubtful), f"{file.path}, line {number}")
    return speakers


def _marked(speakers: set[str], pieces: list[_Piece]) -> set[str]:
    """Those that follow a mark, or that can only be speakers."""
    marked = {piece.opening.label for piece in pieces if piece.opening.is_marked}
    return {label for label in speakers if label in marked or names.is_formal(label)}


def _names_its_speakers(pieces: list[_Piece], speakers: set[str]) -> bool:
    """Whether the labels are a habit of the file, and not a credit or a stray colon."""
    counts = Counter(piece.opening.label for piece in pieces if piece.opening.label in speakers)
    spoken = [piece for piece in pieces if not piece.whole.startswith(("[", "(", "♪"))] or pieces
    first = spoken[0]
    if first.opening.label not in speakers:
        opening_pieces = spoken[: max(5, len(spoken) // 5)]
        starts_early = any(piece.opening.label in speakers for piece in opening_pieces)
        return len(counts) > 1 and counts.total() > (len(counts) if starts_early else 10)
    if counts.total() > 1:
        return True
    # A lone name opens a monologue if a sentence follows it. A credit has none.
    said = [piece.whole for piece in pieces if piece.cue is first.cue]
    later = next((piece.whole for piece in spoken if piece.cue is not first.cue), "")
    is_sentence = ends_sentence(said[-1]) or not later[:1].isupper()
    return is_sentence and names.is_capitalised(first.opening.label)
