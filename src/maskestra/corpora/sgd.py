"""Schema-Guided Dialogue.

Its own validation and test splits use services that training lacks, which no reference head can
name. So its training dialogues are split 80/10/10 by id.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from maskestra.corpora.splits import split_of
from maskestra.dialogue import Dialogue, Utterance
from maskestra.formats.references import Reference


def dialogues(folder: Path) -> Iterator[tuple[str, Dialogue]]:
    for file in sorted(folder.glob("dialogues_*.json")):
        for raw in msgspec.json.decode(file.read_bytes()):
            split = split_of(f"sgd {raw['dialogue_id']}")
            utterances = [_utterance(turn) for turn in raw["turns"]]
            yield (
                split,
                Dialogue(id=raw["dialogue_id"], utterances=utterances, references=raw["services"]),
            )


def references(folder: Path) -> Iterator[Reference]:
    for service in msgspec.json.decode((folder / "schema.json").read_bytes()):
        yield Reference(service["service_name"], service["description"])


def _utterance(turn: dict[str, Any]) -> Utterance:
    acts = {action["act"] for frame in turn["frames"] for action in frame["actions"]}
    speaker = turn["speaker"]
    return Utterance(
        speaker=speaker, role=speaker.lower(), text=turn["utterance"], act=sorted(acts)
    )
