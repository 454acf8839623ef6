"""Nathan Duran's editions of SwDA, MRDA and bAbI: an utterance a line, with `|` between cells."""

from collections.abc import Iterator
from pathlib import Path

from maskestra.corpora.splits import SPLITS
from maskestra.dialogue import Dialogue, Utterance

FILES = [f"{split}/*.txt" for split in SPLITS]  # of SwDA and MRDA
BABI_SPLITS = {"train": "train", "eval": "val", "test": "test", "test_OOV": "test"}  # by ending
BABI_FILES = [f"babi_task*_{ending}.txt" for ending in BABI_SPLITS]
BABI_ROLES = {"USR": "user", "SYS": "system"}


def swda(folder: Path) -> Iterator[tuple[str, Dialogue]]:
    """Yield each phone call with its split."""
    return _one_dialogue_a_file(folder, ["speaker", "text", "act"])


def mrda(folder: Path) -> Iterator[tuple[str, Dialogue]]:
    """Yield each meeting with its split."""
    return _one_dialogue_a_file(folder, ["speaker", "text", "act", "general_act", "full_act"])


def babi(folder: Path) -> Iterator[tuple[str, Dialogue]]:
    """Yield each restaurant booking with its split. A blank line ends a dialogue."""
    for ending, split in BABI_SPLITS.items():
        for file in sorted(folder.glob(f"babi_task*_{ending}.txt")):
            blocks = file.read_text("utf-8").strip().split("\n\n")
            for number, block in enumerate(blocks, 1):
                utterances = _utterances(block, ["speaker", "text"])
                for utterance in utterances:
                    utterance["role"] = BABI_ROLES[utterance["speaker"]]
                yield split, Dialogue(id=f"{file.stem}-{number}", utterances=utterances)


def _one_dialogue_a_file(folder: Path, keys: list[str]) -> Iterator[tuple[str, Dialogue]]:
    for split in SPLITS:
        for file in sorted((folder / split).glob("*.txt")):
            utterances = _utterances(file.read_text("utf-8"), keys)
            yield split, Dialogue(id=file.stem, utterances=utterances)


def _utterances(text: str, keys: list[str]) -> list[Utterance]:
    return [
        Utterance(zip(keys, map(str.strip, line.split("|")), strict=True))
        for line in text.split("\n")
        if line.strip()
    ]
