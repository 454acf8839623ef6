"""The `edus` and `relations` objects that discourse corpora such as STAC are passed around in."""

import re
from typing import Any

from maskestra.dialogue import Dialogue
from maskestra.errors import InputError
from maskestra.formats.format import JSON, File, Format, Specificity, each_record

EVENT_SPEAKERS = ("Server", "UI")  # of STAC's situated edition
_SPELLINGS = {"qap": "question-answer", "question-answer-pair": "question-answer"}


def relation_name(name: object) -> str:
    """One spelling for the several that corpora use."""
    name = re.sub(r"[_\s]+", "-", str(name).strip().lower())
    return _SPELLINGS.get(name, name)


def dialogue_of(record: dict[str, Any], where: str) -> Dialogue:
    """The dialogue of an object with `edus`. A relation's `x` is the parent, its `y` the child."""
    raw = dict(record)
    units = raw.pop("edus", None)
    if not isinstance(units, list):
        raise InputError(f'{where}: "edus" must be a list, not {units!r:.60}.')
    raw["utterances"] = units
    relations = raw.pop("relations", None)
    if relations is not None:
        if not isinstance(relations, list):
            raise InputError(f'{where}: "relations" must be a list, not {relations!r:.60}.')
        raw["links"] = [_link(relation, where) for relation in relations]
    dialogue = Dialogue.parse(raw, where)
    for utterance in dialogue.utterances:
        if utterance.speaker in EVENT_SPEAKERS:
            utterance.setdefault("event", True)
    return dialogue


def _link(relation: object, where: str) -> dict[str, Any]:
    if not isinstance(relation, dict) or not relation.keys() >= {"x", "y"}:
        raise InputError(f'{where}: the relation {relation!r:.60} needs an "x" and a "y".')
    others = dict(relation)
    link = {"source": others.pop("x"), "target": others.pop("y")}
    kind = others.pop("type", None)
    if kind:
        link["relation"] = relation_name(kind)
    return link | others


def fits(file: File) -> bool:
    """Whether the first object has `edus`, and is no dialogue of ours."""
    first = file.first_object
    return "edus" in first and "utterances" not in first


FORMAT = Format("edus", JSON, fits, each_record(dialogue_of), Specificity.LAYOUT)
