"""Put beside each prediction what `score` needs to know of the model that made it."""

from collections.abc import Sequence
from typing import Any

from maskestra.data.schema import GOLD_LINKS, REFERENCES, Field
from maskestra.dialogue import Dialogue
from maskestra.identity.fingerprints import Fingerprints
from maskestra.identity.record import Exposure, Record
from maskestra.model.network import Network


def mark(
    network: Network, record: Record | None, dialogues: Sequence[Dialogue], position: int
) -> None:
    """Say what the model has seen of each item, and how it reads gold labels.

    Without a record, as in a model of format 1, nothing is said. `position` is that of the first
    dialogue among all that are being predicted.
    """
    if record is None:
        exposures: Sequence[Exposure | None] = [None] * len(dialogues)
    else:
        exposures = record.exposures(Fingerprints.of_dialogues(dialogues, position))

    tasks = [network.recipe.tasks[name] for name in network.predicting]
    fields = {GOLD_LINKS if f.level == "link" else f for task in tasks for f in task.fields}
    for dialogue, exposure in zip(dialogues, exposures, strict=True):
        for field in sorted(fields, key=str):
            if field.level == "utterance":
                _mark_utterances(dialogue, field, exposure, network.reading)
            else:
                _mark_dialogue(dialogue, field, exposure, network.reading)


def _mark_utterances(
    dialogue: Dialogue, field: Field, exposure: Exposure | None, reading: dict[str, Any]
) -> None:
    if exposure is None:
        return
    marks = exposure.of_utterances(field.key, len(dialogue.utterances))
    for index, (utterance, seen) in enumerate(zip(dialogue.utterances, marks, strict=True)):
        prediction = utterance.predicted.get(field.name)
        if isinstance(prediction, dict):
            had_marker = (index, field.name) in dialogue.source.markers
            blank = None if had_marker else reading.get("blank")
            _put(prediction, seen=seen, missing=_markers(reading), blank=blank)


def _mark_dialogue(
    dialogue: Dialogue, field: Field, exposure: Exposure | None, reading: dict[str, Any]
) -> None:
    prediction = dialogue.predicted.get(field.name)
    if prediction is None:
        return
    seen: Any = None
    if exposure is not None and field.level == "link":
        seen = exposure.of_utterances(field.key, len(dialogue.utterances))
    elif exposure is not None:
        seen = exposure.of_dialogue(field.key)
    if isinstance(prediction, dict) and field != REFERENCES:
        _put(prediction, seen=seen, missing=_markers(reading))
    else:
        _put(dialogue.predicted, **{f"{field.name}_seen": seen})


def _markers(reading: dict[str, Any]) -> list[str] | None:
    return list(reading.get("missing") or ()) or None


def _put(into: dict[str, Any], **values: Any) -> None:
    """A value of None takes away what an earlier model had put there."""
    for key, value in values.items():
        if value is None:
            into.pop(key, None)
        else:
            into[key] = value
