"""Nathan Duran's editions of SwDA, MRDA and bAbI: an utterance a line, with `|` between cells."""

from collections.abc import Iterator
from pathlib import Path

from maskestra.dialogue import Dialogue, Utterance


def swda(folder: Path) -> Iterator[tuple[str, Dialogue]]:
    return _file_each(folder, ["speaker", "text", "act"])


def mrda(folder: Path) -> Iterator[tuple[str, Dialogue]]:
    return _file_each(folder, ["speaker", "text", "act", "general_act", "full_act"])


def babi(folder: Path) -> Iterator[tuple[str, Dialogue]]:
    roles = {"USR": "user", "SYS": "system"}
    for ending, split in {
        "train": "train",
        "eval": "val",
        "test": "test",
        "test_OOV": "test",
    }.items():
        for file in sorted(folder.glob(f"babi_task*_{ending}.txt")):
            for number, block in enumerate(file.read_text("utf-8").strip().split("\n\n"), 1):
                utterances = _utterances(block, ["speaker", "text"])
                for utterance in utterances:
                    utterance["role"] = roles[utterance["speaker"]]
                yield split, Dialogue(id=f"{file.stem}-{number}", utterances=utterances)


def _file_each(folder: Path, keys: list[str]) -> Iterator[tuple[str, Dialogue]]:
    for split in ("train", "val", "test"):
        for file in sorted((folder / split).glob("*.txt")):
            utterances = _utterances(file.read_text("utf-8"), keys)
            yield split, Dialogue(id=file.stem, utterances=utterances)


def _utterances(text: str, keys: list[str]) -> list[Utterance]:
    return [
        Utterance(zip(keys, map(str.strip, line.split("|")), strict=True))
        for line in text.split("\n")
        if line.strip()
    ]
