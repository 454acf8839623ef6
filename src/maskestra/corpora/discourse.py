"""STAC, Molweni and the Minecraft Structured Dialogue Corpus: chats with discourse links."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from maskestra.dialogue import Dialogue
from maskestra.formats import read_files
from maskestra.formats.settings import Reading

STAC_FILES = {"train": "train/train.json", "test": "test/test.json"}
MOLWENI_FILES = {"train": "train.json", "val": "dev.json", "test": "test.json"}
MSDC_FILES = {
    "train": "TRAIN_307_bert_reformat.json",
    "val": "VAL_100_bert_reformat.json",
    "test": "TEST_133_bert_reformat.json",
}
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
        for dialogue in read_files([folder / name], Reading()):
            yield split, dialogue


def stac(folder: Path) -> Iterator[tuple[str, Dialogue]]:
    """Yield each dialogue with its split, numbered within its game."""
    seen: Counter[str] = Counter()
    for split, dialogue in _read(folder, STAC_FILES):
        game = dialogue["id"]
        seen[game] += 1
        dialogue.update(id=f"{game}-{seen[game]}", game=game)
        yield "val" if game in STAC_VALIDATION else split, dialogue


def molweni(folder: Path) -> Iterator[tuple[str, Dialogue]]:
    """Yield each dialogue with its split."""
    return _read(folder, MOLWENI_FILES)


def msdc(folder: Path) -> Iterator[tuple[str, Dialogue]]:
    """Yield each dialogue with its split. Only their text tells the builder's moves from chat."""
    for split, dialogue in _read(folder, MSDC_FILES):
        for utterance in dialogue.utterances:
            utterance["role"] = utterance["speaker"].lower()
            if utterance.role == "builder" and _MOVE.match(utterance.text):
                utterance.update(role="move", event=True)
        yield split, dialogue
