"""What a model had seen of the things that it is scored on.

Each prediction says so itself, so that results can be scored without the model at hand.
"""

import logging
from collections import Counter
from itertools import zip_longest
from typing import Any, Literal

from maskestra.dialogue import Dialogue

log = logging.getLogger(__name__)

# Nothing; only the text; the label, to pick and calibrate the model; the label, to train on.
Seen = Literal["no", "text", "validation", "label"]
# The marks that stand in a dialogue's `predicted`. A tag has its own, under "seen".
DIALOGUE_MARKS = ("summary_seen", "references_seen", "links_seen")
_RISING = ("no", "text", "validation", None, "label")  # None is for a model without a record


class SeenCounts:
    """Counts the gold values of each field by what the model had seen of them."""

    def __init__(self) -> None:
        self.counts: Counter[tuple[str, object]] = Counter()

    def admits(self, field: str, seen: object) -> bool:
        """Count one gold value, and say whether it may be scored."""
        self.counts[field, seen if isinstance(seen, str) else None] += 1
        return seen != "label"

    @property
    def left_out(self) -> dict[str, int]:
        """By field, how many gold values the model was trained on."""
        return {field: count for (field, seen), count in self.counts.items() if seen == "label"}

    def report(self, source: str) -> None:
        """Say what is left out of the scores, and what else may have raised them."""
        for field in dict.fromkeys(field for field, _ in self.counts):
            total = sum(count for (name, _), count in self.counts.items() if name == field)
            for seen, remark in _REMARKS.items():
                count = self.counts[field, seen]
                if count:
                    log.warning(f'{source}: {count:,} of {total:,} labels in "{field}" {remark}')


def share_seen(first: Dialogue, second: Dialogue) -> None:
    """Give two results on one dialogue the same marks: whatever either model had seen."""
    items = zip([first, *first.utterances], [second, *second.utterances], strict=True)
    for one, other in items:
        for field in one.predicted.keys() & other.predicted.keys():
            ours, theirs = one.predicted[field], other.predicted[field]
            if isinstance(ours, dict) and isinstance(theirs, dict) and "value" in ours:
                _share(ours, theirs, "seen")
    for key in DIALOGUE_MARKS:
        _share(first.predicted, second.predicted, key)


def _share(ours: dict[str, Any], theirs: dict[str, Any], key: str) -> None:
    marks = ours.get(key), theirs.get(key)
    if any(isinstance(mark, list) for mark in marks):
        lists = (mark if isinstance(mark, list) else [] for mark in marks)
        ours[key] = theirs[key] = [_most(pair) for pair in zip_longest(*lists)]
    elif marks != (None, None):
        ours[key] = theirs[key] = _most(marks)


def _most(marks: tuple[Any, ...]) -> Any:
    return max((mark if mark in _RISING else None for mark in marks), key=_RISING.index)


_REMARKS = {
    "label": "are left out, since the model was trained on them.",
    "validation": "were its validation data, which picked the model. They are scored.",
    "text": "are on text that the model has read without those labels. They are scored.",
    None: (
        "cannot be checked, and may be ones that the model was trained on: their predictions "
        "have no record of what it has seen. A model of format 1 keeps no digests of its "
        "training data."
    ),
}
