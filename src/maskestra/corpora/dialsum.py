"""DialSum: three parallel files a split, of excerpts, acts and summaries."""

from collections.abc import Iterator
from pathlib import Path

from maskestra.dialogue import Dialogue, Utterance

SPLITS = {"train": "train", "valid": "val", "test": "test"}  # by folder
PARTS = ("in", "da", "sum")
FILES = [f"{name}/{part}" for name in SPLITS for part in PARTS]


def dialogues(folder: Path) -> Iterator[tuple[str, Dialogue]]:
    """Yield each excerpt with its split."""
    for name, split in SPLITS.items():
        files = [(folder / name / part).read_text("utf-8").splitlines() for part in PARTS]
        for number, (excerpt, acts, summary) in enumerate(zip(*files, strict=True), 1):
            *texts, last = map(str.strip, excerpt.split("<EOS>"))
            utterances = [
                Utterance(text=text, act=act) for text, act in zip(texts, acts.split(), strict=True)
            ]
            if last:  # an utterance after the last <EOS> has no act
                utterances.append(Utterance(text=last))
            id = f"{split}-{number}"
            yield split, Dialogue(id=id, utterances=utterances, summary=summary.strip())
