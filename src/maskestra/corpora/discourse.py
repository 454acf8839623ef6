"""STAC, Molweni and the Minecraft Structured Dialogue Corpus: chats with discourse links."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from maskestra.dialogue import Dialogue
from maskestra.formats import jsonl
from maskestra.formats.settings import Reading

# The repository's validation file is its test file again, so whole training games are held out.
STAC_VALIDATION = {
    "pilot20",
    "s1-league2-game1",
    "s1-league3-game1",
    "s2-league5-game3",
    "s2-practice4",
}
_MOVE = re.compile(r"(place|pick) \w+( -?\d+){3}")


def _read(folder: Path, names: dict[str, str]) -> Iterator[tuple[str, Dialogue]]:
    for split, name in names.items():
        if not (folder / name).exists():
            raise FileNotFoundError(name)
        for dialogue in jsonl.read(folder / name, Reading()):
            yield split, dialogue


def stac(folder: Path) -> Iterator[tuple[str, Dialogue]]:
    seen: Counter[str] = Counter()
    for split, dialogue in _read(folder, {"train": "train/train.json", "test": "test/test.json"}):
        game = dialogue["id"]
        seen[game] += 1
        dialogue.update(id=f"{game}-{seen[game]}", game=game)
        yield "val" if game in STAC_VALIDATION else split, dialogue


def molweni(folder: Path) -> Iterator[tuple[str, Dialogue]]:
    return _read(folder, {"train": "train.json", "val": "dev.json", "test": "test.json"})


def msdc(folder: Path) -> Iterator[tuple[str, Dialogue]]:
    """The builder's moves are told from the builder's chat only by their text."""
    sizes = {"train": "TRAIN_307", "val": "VAL_100", "test": "TEST_133"}
    for split, dialogue in _read(folder, {s: f"{n}_bert_reformat.json" for s, n in sizes.items()}):
        for utterance in dialogue.utterances:
            utterance["role"] = utterance["speaker"].lower()
            if utterance.role == "builder" and _MOVE.match(utterance.text):
                utterance.update(role="move", event=True)
        yield split, dialogue
