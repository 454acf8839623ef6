"""DialSum: three parallel files a split, of excerpts, acts and summaries."""

from collections.abc import Iterator
from pathlib import Path

from maskestra.dialogue import Dialogue, Utterance


def dialogues(folder: Path) -> Iterator[tuple[str, Dialogue]]:
    for name, split in {"train": "train", "valid": "val", "test": "test"}.items():
        files = [(folder / name / f).read_text("utf-8").splitlines() for f in ("in", "da", "sum")]
        for number, (excerpt, acts, summary) in enumerate(zip(*files, strict=True), 1):
            *texts, last = map(str.strip, excerpt.split("<EOS>"))
            utterances = [
                Utterance(text=text, act=act) for text, act in zip(texts, acts.split(), strict=True)
            ]
            if last:  # an utterance after the last <EOS> has no act
                utterances.append(Utterance(text=last))
            yield (
                split,
                Dialogue(id=f"{split}-{number}", utterances=utterances, summary=summary.strip()),
            )
