"""Predictions set beside their gold values, as the page and `show` present them."""

from dataclasses import dataclass
from typing import Any

from maskestra.dialogue import Dialogue, Label, Link, label_key, labels_in
from maskestra.formats.tables import cells


@dataclass(frozen=True)
class Tag:
    """One field's labels: the predicted ones if there are any, or else the gold ones."""

    field: str
    labels: list[tuple[Label, float | None]]  # with their probabilities
    predicted: bool
    gold: list[Label] | None = None  # only where it differs


def tag_of(field: str, prediction: Any, value: Any) -> Tag:
    """Compare a field's prediction with its gold `value`. Either may be None."""
    gold = labels_in(value)
    if field == "references" and isinstance(prediction, list):
        prediction = cells.as_tag(prediction)
    if not isinstance(prediction, dict):
        return Tag(field, [(label, None) for label in gold or ()], predicted=False)
    labels = labels_in(prediction.get("value")) or []
    probabilities = [
        number if isinstance(number, int | float) else None
        for number in labels_in(prediction.get("probability")) or []
    ]
    probabilities += [None] * (len(labels) - len(probabilities))
    agrees = gold is None or set(map(label_key, gold)) == set(map(label_key, labels))
    with_probabilities = list(zip(labels, probabilities, strict=False))
    return Tag(field, with_probabilities, predicted=True, gold=None if agrees else gold)


def dialogue_tags(dialogue: Dialogue) -> list[Tag]:
    """The labels and references that were predicted for the whole dialogue."""
    return [
        tag_of(field, prediction, dialogue.value(field))
        for field, prediction in dialogue.predicted.items()
        if field == "references" or (isinstance(prediction, dict) and "value" in prediction)
    ]


def predicted_fields(dialogue: Dialogue) -> list[str]:
    """The fields for which some utterance has a prediction."""
    fields = (field for utterance in dialogue.utterances for field in utterance.predicted)
    return list(dict.fromkeys(fields))


def parents_of(dialogue: Dialogue) -> dict[int, list[tuple[Link, str]]]:
    """Each utterance's links, with whether each is gold, predicted, right, wrong or missed.

    A predicted link is right or wrong only if its utterance is annotated.
    """
    predicted_links = dialogue.predicted_links()
    gold = {(link.source, link.target): link for link in dialogue.links or ()}
    predicted = {(link.source, link.target): link for link in predicted_links or ()}
    annotated = set(dialogue.links_annotated)
    parents: dict[int, list[tuple[Link, str]]] = {}
    for ends, link in sorted((gold | predicted).items()):
        if predicted_links is None:
            verdict = "gold"
        elif link.target not in annotated:
            verdict = "predicted"
        elif ends not in predicted:
            verdict = "missed"
        else:
            verdict = "right" if ends in gold else "wrong"
        parents.setdefault(link.target, []).append((link, verdict))
    return parents
