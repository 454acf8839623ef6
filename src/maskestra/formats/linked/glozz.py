"""STAC's Glozz files: annotations in an .aa file, which point into the text of an .ac file.

A game's folder holds each part of the game in three stages: `unannotated/`, then
`units/ANNOTATOR/` with acts and addressees, and `discourse/ANNOTATOR/` with links.
"""

from __future__ import annotations

import logging
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from maskestra.dialogue import Dialogue, Link, Utterance
from maskestra.errors import InputError
from maskestra.formats.linked.discourse import EVENT_SPEAKERS, relation_name
from maskestra.formats.settings import Reading
from maskestra.formats.text import lines, opened, plain

log = logging.getLogger(__name__)

ANNOTATORS = ["gold", "silver", "bronze"]  # the best first
ACTS = {"Offer", "Counteroffer", "Accept", "Refusal", "Other", "Strategic_comment"}
SEGMENTS = {"Segment", "NonplayerSegment"}
UNSET = ("", "?", "Please choose...")


@dataclass(frozen=True)
class Span:
    id: str
    kind: str
    start: int
    end: int
    features: dict[str, str]


@dataclass(frozen=True)
class Annotations:
    spans: list[Span]  # in the order of the text
    groups: dict[str, list[str]]  # each complex unit's members
    relations: list[tuple[str, str, str]]  # parent, child, kind

    def of(self, kinds: set[str]) -> list[Span]:
        return [span for span in self.spans if kinds & set(span.kind.split("/"))]


def one_each(files: Iterable[Path]) -> list[Path]:
    """Of the stages and annotators of one part, the file that leads to all that is known."""
    best: dict[Path, Path] = {}
    for file in sorted(files, key=_rank):
        best.setdefault(_game(file) / file.name, file)
    return list(best.values())


def read(path: Path, reading: Reading) -> Iterator[Dialogue]:
    own = _annotations(path)
    segments = own.of(SEGMENTS | ACTS)
    utterances = _utterances(path, own, segments, reading.encoding)
    parts = own.of({"Dialogue", "dialogue"})
    owners = [_holder(parts, segment) for segment in segments]
    dialogues: dict[int | None, Dialogue] = {}
    places: dict[str, tuple[int | None, int]] = {}  # by id: its dialogue, and its number there
    linked = _stage(path) == "discourse" or bool(own.relations)
    for segment, utterance, owner in zip(segments, utterances, owners, strict=True):
        if owner not in dialogues:
            dialogues[owner] = dialogue = Dialogue(id=f"{plain(path).stem}-{len(dialogues) + 1}")
            dialogue.update({"game": _game(path).name} if _stage(path) else {}, utterances=[])
            dialogue.update({"links": []} if linked else {})
            dialogue.origin = f"{path}, dialogue {len(dialogues)}"
        places[segment.id] = owner, len(dialogues[owner].utterances)
        dialogues[owner].utterances.append(utterance)

    order = {segment.id: number for number, segment in enumerate(segments)}
    crossing = 0
    for *ends, kind in own.relations:
        (owner, source), (other, target) = (places[_head(e, own, order, path)] for e in ends)
        link = Link(source=source, target=target, relation=relation_name(kind))
        if owner != other:
            crossing += 1
        elif source != target and link not in dialogues[owner]["links"]:
            dialogues[owner]["links"].append(link)
    if crossing:
        log.warning(f"{path}: {crossing} relations between two dialogues are left out.")
    yield from (Dialogue.parse(dialogue, dialogue.origin) for dialogue in dialogues.values())


def _head(id: str, annotations: Annotations, order: dict[str, int], path: Path) -> str:
    """A complex unit stands for its first unit, however deep that lies."""
    found, seen, waiting = [], set(), [id]
    while waiting:
        if (member := waiting.pop()) not in seen:
            seen.add(member)
            found += [member] * (member in order)
            waiting += annotations.groups.get(member, [])
    if not found:
        raise InputError(f"{path}: a relation ends at {id}, which is no discourse unit here.")
    return min(found, key=order.__getitem__)


def _utterances(
    path: Path, own: Annotations, segments: Sequence[Span], encoding: str
) -> Iterator[Utterance]:
    name, folders = plain(path).with_suffix(".ac").name, (path.parent, _game(path) / "unannotated")
    texts = [folder / (name + end) for folder in folders for end in ("", ".gz")]
    if not (source := next((file for file in texts if file.exists()), None)):
        raise InputError(f"{path}: its text, {texts[0].name}, must lie beside it.")
    text = "".join(lines(source, encoding))
    acts = own.of(ACTS)
    if _stage(path) == "discourse":
        others = [file for file in _game(path).glob("units/*/*") if file.name == path.name]
        acts = _annotations(min(others, key=_rank)).of(ACTS) if others else []
    turns = own.of({"Turn", "NonplayerTurn"})
    for segment in segments:
        if not 0 <= segment.start <= segment.end <= len(text):
            raise InputError(f"{path}: the unit {segment.id} lies outside the text of {source}.")
        utterance = Utterance()
        if (number := _holder(turns, segment)) is not None:
            given = turns[number].features
            names = {"Emitter": "speaker", "Identifier": "turn", "Timestamp": "time"}
            utterance.update({key: given[name] for name, key in names.items() if name in given})
        utterance["text"] = text[segment.start : segment.end].strip()
        if segment.kind == "NonplayerSegment" or utterance.speaker in EVENT_SPEAKERS:
            utterance["event"] = True
        if (number := _holder(acts, segment)) is not None:
            act = acts[number]
            utterance["act"] = act.kind.split("/")[0].replace("Strategic_comment", "Other")
            if "Surface_act" in act.features:
                utterance["surface_act"] = act.features["Surface_act"]
            if "Addressee" in act.features:
                utterance["addressees"] = [n.strip() for n in act.features["Addressee"].split(",")]
        yield utterance


def _holder(spans: Sequence[Span], segment: Span) -> int | None:
    """Which span holds the segment's middle. Its edges differ a little between stages."""
    middle = (segment.start + segment.end) / 2
    number = bisect_right(spans, middle, key=lambda span: span.start) - 1
    return number if number >= 0 and middle <= spans[number].end else None


def _annotations(path: Path) -> Annotations:
    try:
        with opened(path) as file:
            root = ElementTree.parse(file).getroot()
    except InputError:
        raise
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"{path}: not a Glozz file: {error}.") from None
    found = Annotations([], {}, [])
    for element in root:
        id, kind = element.get("id", ""), element.findtext("characterisation/type", "").strip()
        members = [member.get("id", "") for member in element.iterfind("positioning/*")]
        if element.tag == "schema" and kind == "Complex_discourse_unit":
            found.groups[id] = members
        elif element.tag == "relation" and kind != "Anaphora":
            if len(members) != 2:
                raise InputError(f"{path}: the relation {id} does not have two ends.")
            found.relations.append((members[0], members[1], kind))
        elif element.tag == "unit":
            ends = [end.get("index", "") for end in element.iterfind("positioning/*/*")]
            if len(ends) != 2 or not all(end.isdecimal() for end in ends):
                raise InputError(f"{path}: the unit {id} has no start and end.")
            features = {
                feature.get("name", ""): value
                for feature in element.iter("feature")
                if (value := (feature.text or "").strip()) not in UNSET
            }
            found.spans.append(Span(id, kind, int(ends[0]), int(ends[1]), features))
    found.spans.sort(key=lambda span: (span.start, span.end))
    return found


def _stage(path: Path) -> str | None:
    folder = path.absolute().parent
    if folder.name == "unannotated":
        return folder.name
    return folder.parent.name if folder.parent.name in ("discourse", "units") else None


def _game(path: Path) -> Path:
    return path.absolute().parents[{None: 0, "unannotated": 1}.get(_stage(path), 2)]


def _rank(path: Path) -> tuple[int, int, Path]:
    stage = ["discourse", "units", "unannotated", None].index(_stage(path))
    return stage, [*ANNOTATORS, path.parent.name.lower()].index(path.parent.name.lower()), path
