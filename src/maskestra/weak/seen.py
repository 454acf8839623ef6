"""Remember which gold links tuned a label model, so that `score` can leave them out."""

from collections.abc import Sequence

import numpy as np

from maskestra.dialogue import Dialogue
from maskestra.errors import foreign
from maskestra.identity.fingerprints import Fingerprints
from maskestra.identity.record import Record, Side

FIELD = "link.links"


def with_dev(stored: bytes, dev: Sequence[Dialogue]) -> bytes:
    """A stored record, with the annotated utterances of `dev` added to it."""
    prints = Fingerprints.of_dialogues(dev)
    owners = prints.arrays["utterances"]
    annotated = [
        np.isin(owners[prints.rows_of(number)], dialogue.links_annotated)
        for number, dialogue in enumerate(dev)
    ]
    sides = np.full(len(dev), Side.TRAIN, np.int8)
    own = Record(prints, sides, {FIELD: np.concatenate(annotated)})
    return Record.joined([_opened(stored), own] if stored else [own]).to_bytes()


def mark_seen(dialogues: Sequence[Dialogue], stored: bytes) -> None:
    """Say of each utterance whether the label model was tuned on its gold links."""
    if not stored:
        for dialogue in dialogues:
            dialogue.predicted["links_seen"] = ["no"] * len(dialogue.utterances)
        return
    exposures = _opened(stored).exposures(Fingerprints.of_dialogues(dialogues))
    for dialogue, exposure in zip(dialogues, exposures, strict=True):
        dialogue.predicted["links_seen"] = exposure.of_utterances(FIELD, len(dialogue.utterances))


def _opened(stored: bytes) -> Record:
    with foreign('The label model\'s "tuned_on" is damaged'):
        return Record.from_bytes(stored)
