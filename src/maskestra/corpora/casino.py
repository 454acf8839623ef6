"""CaSiNo: negotiations over camping supplies, of which 396 are annotated with strategies.

Its own test split has few labels, so the annotated dialogues are split anew. The others are
training text without labels.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from maskestra.corpora.splits import split_of_few
from maskestra.dialogue import Dialogue, Utterance

FILES = ["casino_train.json", "casino_valid.json", "casino_test.json"]
BUTTONS = {"Submit-Deal", "Accept-Deal", "Reject-Deal", "Walk-Away"}  # pressed, and not written
NO_STRATEGY = {"non-strategic", ""}


def dialogues(folder: Path) -> Iterator[tuple[str, Dialogue]]:
    """Yield each negotiation with its split. An utterance without a strategy has an empty list."""
    for name in FILES:
        for raw in msgspec.json.decode((folder / name).read_bytes()):
            id = str(raw["dialogue_id"])
            split = split_of_few(f"casino {id}") if raw["annotations"] else "train"
            yield split, Dialogue(id=id, utterances=list(_utterances(raw)))


def _utterances(raw: dict[str, Any]) -> Iterator[Utterance]:
    """The annotations repeat the messages' texts in order, and leave a few messages out."""
    annotations = list(raw["annotations"])
    for message in raw["chat_logs"]:
        if message["text"] in BUTTONS:
            continue
        utterance = Utterance(speaker=message["id"], text=message["text"].strip())
        if annotations and annotations[0][0] == message["text"]:
            _, strategies = annotations.pop(0)
            utterance["strategy"] = sorted(set(strategies.split(",")) - NO_STRATEGY)
        yield utterance
