"""Schema-Guided Dialogue.

Its own validation and test splits use services that training lacks, which no reference head can
name. So its training dialogues are split 80/10/10 by id.

Only 96 of the 127 training shards are read: those that the manual's figures were measured on.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from maskestra.corpora.splits import split_of
from maskestra.dialogue import Dialogue, Utterance
from maskestra.formats.references import Reference

LEFT_OUT = {37, *range(52, 57), 58, 60, 66, 68, *range(70, 86), 93, 94, 104, 117, 118}
SHARDS = [f"dialogues_{number:03}.json" for number in range(1, 128) if number not in LEFT_OUT]
FILES = [*SHARDS, "schema.json"]


def dialogues(folder: Path) -> Iterator[tuple[str, Dialogue]]:
    """Yield each dialogue with its split. Its references are the services that it uses."""
    for file in sorted(folder.glob("dialogues_*.json")):
        for raw in msgspec.json.decode(file.read_bytes()):
            id = raw["dialogue_id"]
            utterances = [_utterance(turn) for turn in raw["turns"]]
            dialogue = Dialogue(id=id, utterances=utterances, references=raw["services"])
            yield split_of(f"sgd {id}"), dialogue


def references(folder: Path) -> Iterator[Reference]:
    """Yield each service with its description."""
    for service in msgspec.json.decode((folder / "schema.json").read_bytes()):
        yield Reference(service["service_name"], service["description"])


def _utterance(turn: dict[str, Any]) -> Utterance:
    acts = {action["act"] for frame in turn["frames"] for action in frame["actions"]}
    speaker = turn["speaker"]
    return Utterance(
        speaker=speaker, role=speaker.lower(), text=turn["utterance"], act=sorted(acts)
    )
