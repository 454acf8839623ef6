"""Score predictions against the gold values beside them."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from maskestra.dialogue import Dialogue, Label, labels_in
from maskestra.errors import InputError, listed
from maskestra.scoring import Tally, labels

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Scores:
    metrics: dict[str, float]
    per_label: dict[str, dict[str, dict[str, Any]]]  # by field, then by label


def score(dialogues: Iterable[Dialogue], source: str) -> Scores:
    """Tags are named by their field. An item without a gold value is not scored."""
    tags: dict[str, Tally] = defaultdict(Counter)
    references: Tally = Counter()
    predicted: set[str] = set()
    labelled: Counter[str] = Counter()
    for dialogue in dialogues:
        try:
            for utterance in dialogue.utterances:
                labelled.update(key for key, value in utterance.items() if value not in (None, ""))
                for field, prediction in utterance.predicted.items():
                    predicted.add(field)
                    if (gold := labels_in(utterance.get(field))) is not None:
                        tags[field].update(labels.tally([gold], [_guess(prediction, "value")]))
            if isinstance(cited := dialogue.predicted.get("references"), list):
                predicted.add("references")
                if (gold := labels_in(dialogue.references)) is not None:
                    guess = [label for entry in cited for label in _guess(entry, "id")]
                    references.update(labels.tally([gold], [guess]))
        except InputError as error:
            raise InputError(f"{dialogue.origin}: {error}.") from None

    if not predicted:
        raise InputError(f"{source} holds no predictions. Score the output of maskestra predict.")
    if not tags and not references:
        raise InputError(f"{source} has no gold values for {listed(sorted(predicted))}.")
    metrics: dict[str, float] = {}
    for field, counts in tags.items():
        metrics |= {f"{field}/{name}": x for name, x in labels.tag_metrics(counts).items()}
        if (unscored := labelled[field] - counts["items"]) > 0:
            log.warning(f"{unscored} utterances have a gold {field} but no prediction: not scored.")
    if references:
        metrics |= {f"reference/{name}": x for name, x in labels.set_metrics(references).items()}
        tags["reference"] = references
    return Scores(metrics, {field: labels.per_label(counts) for field, counts in tags.items()})


def _guess(prediction: Any, key: str) -> list[Label]:
    if not isinstance(prediction, dict) or key not in prediction:
        raise InputError(f'the prediction {prediction!r:.60} has no "{key}"')
    return labels_in(prediction[key]) or []
