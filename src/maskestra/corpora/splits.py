"""Splits for corpora that come without usable ones."""

from maskestra.files import draw

SPLITS = ["train", "val", "test"]


def split_of(key: str) -> str:
    """80/10/10. Put the corpus's name in the key: `fit` holds dialogues out by their bare id."""
    place = draw(key)
    return "val" if place < 0.1 else "test" if place >= 0.9 else "train"
