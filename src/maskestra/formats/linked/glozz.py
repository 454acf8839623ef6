"""STAC's Glozz files: annotations in an .aa file, which point into the text of an .ac file.

A game's folder holds each part of the game in three stages: `unannotated/`, then
`units/ANNOTATOR/` with acts and addressees, and `discourse/ANNOTATOR/` with links.
"""

from __future__ import annotations

import logging
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from maskestra.dialogue import Dialogue, Link, Utterance
from maskestra.errors import InputError
from maskestra.formats.format import File, Format, any_file
from maskestra.formats.linked.discourse import EVENT_SPEAKERS, relation_name
from maskestra.formats.text import lines, opened, plain, suffix

log = logging.getLogger(__name__)

ANNOTATORS = ["gold", "silver", "bronze"]  # the best first
ACTS = {"Offer", "Counteroffer", "Accept", "Refusal", "Other", "Strategic_comment"}
SEGMENTS = {"Segment", "NonplayerSegment"}
UNSET = ("", "?", "Please choose...")


@dataclass(frozen=True)
class Span:
    """An annotated stretch of the text: a discourse unit, a turn or a dialogue."""

    id: str
    kind: str
    start: int
    end: int
    features: dict[str, str]


@dataclass(frozen=True)
class Annotations:
    """What an .aa file holds."""

    spans: list[Span]  # in the order of the text
    groups: dict[str, list[str]]  # each complex unit's members
    relations: list[tuple[str, str, str]]  # parent, child, kind

    def of(self, kinds: set[str]) -> list[Span]:
        """The spans of these kinds. A span may be of several, with slashes between them."""
        return [span for span in self.spans if kinds & set(span.kind.split("/"))]


def companions(files: set[Path]) -> set[Path]:
    """Of the stages and annotators of one part, all but the file that leads to the others."""
    annotations = {file for file in files if suffix(file) == ".aa"}
    texts = {file for file in files if suffix(file) == ".ac"}
    best: dict[Path, Path] = {}
    for file in sorted(annotations, key=_rank):
        best.setdefault(_game(file) / file.name, file)
    return texts | annotations.difference(best.values())


def read(file: File) -> Iterator[Dialogue]:
    """The dialogues of one part of a game."""
    path, reading = file.path, file.reading
    annotations = _annotations(path)
    segments = annotations.of(SEGMENTS | ACTS)
    utterances = _utterances(path, annotations, segments, reading.encoding)
    dialogue_spans = annotations.of({"Dialogue", "dialogue"})
    has_links = _stage(path) == "discourse" or bool(annotations.relations)
    dialogues: dict[int | None, Dialogue] = {}  # by the number of their span
    places: dict[str, tuple[Dialogue, int]] = {}  # each segment's dialogue and index, by its id
    for segment, utterance in zip(segments, utterances, strict=True):
        span = _span_around(dialogue_spans, segment)
        if span not in dialogues:
            dialogues[span] = _empty_dialogue(path, len(dialogues) + 1, has_links)
        dialogue = dialogues[span]
        places[segment.id] = dialogue, len(dialogue.utterances)
        dialogue.utterances.append(utterance)
    _add_links(path, annotations, segments, places)
    for dialogue in dialogues.values():
        yield Dialogue.parse(dialogue, dialogue.origin)


def _empty_dialogue(path: Path, number: int, has_links: bool) -> Dialogue:
    dialogue = Dialogue(id=f"{plain(path).stem}-{number}")
    dialogue.origin = f"{path}, dialogue {number}"
    if _stage(path):
        dialogue["game"] = _game(path).name
    dialogue["utterances"] = []
    if has_links:
        dialogue["links"] = []
    return dialogue


def _add_links(
    path: Path,
    annotations: Annotations,
    segments: Sequence[Span],
    places: dict[str, tuple[Dialogue, int]],
) -> None:
    order = {segment.id: number for number, segment in enumerate(segments)}
    crossing = 0
    for parent, child, kind in annotations.relations:
        dialogue, source = places[_first_unit(parent, annotations, order, path)]
        childs_dialogue, target = places[_first_unit(child, annotations, order, path)]
        link = Link(source=source, target=target, relation=relation_name(kind))
        if dialogue is not childs_dialogue:
            crossing += 1
        elif source != target and link not in dialogue["links"]:
            dialogue["links"].append(link)
    if crossing:
        log.warning(f"{path}: {crossing} relations between two dialogues are left out.")


def _first_unit(id: str, annotations: Annotations, order: dict[str, int], path: Path) -> str:
    """A complex unit stands for its first unit, however deep that lies."""
    members = set()
    waiting = [id]
    while waiting:
        member = waiting.pop()
        if member not in members:
            members.add(member)
            waiting += annotations.groups.get(member, [])
    units = [member for member in members if member in order]
    if not units:
        raise InputError(f"{path}: a relation ends at {id}, which is no discourse unit here.")
    return min(units, key=lambda unit: order[unit])


def _utterances(
    path: Path, annotations: Annotations, segments: Sequence[Span], encoding: str
) -> Iterator[Utterance]:
    text_file = _text_file(path)
    text = "".join(lines(text_file, encoding))
    acts = _acts(path, annotations)
    turns = annotations.of({"Turn", "NonplayerTurn"})
    for segment in segments:
        if not 0 <= segment.start <= segment.end <= len(text):
            raise InputError(f"{path}: the unit {segment.id} lies outside the text of {text_file}.")
        utterance = Utterance()
        turn = _span_around(turns, segment)
        if turn is not None:
            utterance.update(_turn_fields(turns[turn]))
        utterance["text"] = text[segment.start : segment.end].strip()
        if segment.kind == "NonplayerSegment" or utterance.speaker in EVENT_SPEAKERS:
            utterance["event"] = True
        act = _span_around(acts, segment)
        if act is not None:
            utterance.update(_act_fields(acts[act]))
        yield utterance


def _text_file(path: Path) -> Path:
    name = plain(path).with_suffix(".ac").name
    for folder in (path.parent, _game(path) / "unannotated"):
        for file in (folder / name, folder / f"{name}.gz"):
            if file.exists():
                return file
    raise InputError(f"{path}: its text, {name}, must lie beside it.")


def _acts(path: Path, annotations: Annotations) -> list[Span]:
    """The discourse stage has no acts, so they come from the best annotator of the units."""
    if _stage(path) != "discourse":
        return annotations.of(ACTS)
    files = [file for file in _game(path).glob("units/*/*") if file.name == path.name]
    return _annotations(min(files, key=_rank)).of(ACTS) if files else []


def _turn_fields(turn: Span) -> dict[str, str]:
    keys = {"Emitter": "speaker", "Identifier": "turn", "Timestamp": "time"}
    return {key: turn.features[name] for name, key in keys.items() if name in turn.features}


def _act_fields(act: Span) -> dict[str, Any]:
    fields: dict[str, Any] = {"act": act.kind.split("/")[0].replace("Strategic_comment", "Other")}
    if "Surface_act" in act.features:
        fields["surface_act"] = act.features["Surface_act"]
    if "Addressee" in act.features:
        fields["addressees"] = [name.strip() for name in act.features["Addressee"].split(",")]
    return fields


def _span_around(spans: Sequence[Span], segment: Span) -> int | None:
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
    found = Annotations(spans=[], groups={}, relations=[])
    for element in root:
        id = element.get("id", "")
        kind = element.findtext("characterisation/type", "").strip()
        members = [member.get("id", "") for member in element.iterfind("positioning/*")]
        if element.tag == "schema" and kind == "Complex_discourse_unit":
            found.groups[id] = members
        elif element.tag == "relation" and kind != "Anaphora":
            if len(members) != 2:
                raise InputError(f"{path}: the relation {id} does not have two ends.")
            found.relations.append((members[0], members[1], kind))
        elif element.tag == "unit":
            found.spans.append(_span(element, id, kind, path))
    found.spans.sort(key=lambda span: (span.start, span.end))
    return found


def _span(element: ElementTree.Element, id: str, kind: str, path: Path) -> Span:
    ends = [end.get("index", "") for end in element.iterfind("positioning/*/*")]
    if len(ends) != 2 or not all(end.isdecimal() for end in ends):
        raise InputError(f"{path}: the unit {id} has no start and end.")
    features = {}
    for feature in element.iter("feature"):
        value = (feature.text or "").strip()
        if value not in UNSET:
            features[feature.get("name", "")] = value
    return Span(id, kind, int(ends[0]), int(ends[1]), features)


def _stage(path: Path) -> str | None:
    """The stage of annotation that a file's folder stands for, if it lies in a game's folder."""
    folder = path.absolute().parent
    if folder.name == "unannotated":
        return folder.name
    return folder.parent.name if folder.parent.name in ("discourse", "units") else None


def _game(path: Path) -> Path:
    """The folder of the file's game."""
    folder = path.absolute().parent
    stage = _stage(path)
    if stage is None:
        return folder
    return folder.parent if stage == "unannotated" else folder.parent.parent


def _rank(path: Path) -> tuple[int, int, Path]:
    """Sorts the latest stage first, and within it the best annotator."""
    stage = ["discourse", "units", "unannotated", None].index(_stage(path))
    annotator = path.parent.name.lower()
    quality = ANNOTATORS.index(annotator) if annotator in ANNOTATORS else len(ANNOTATORS)
    return stage, quality, path


FORMAT = Format("glozz", (".aa",), any_file, read, companions=companions)
