"""Splits for corpora that come without usable ones."""

from maskestra.files import draw

SPLITS = ["train", "val", "test"]


def split_of(key: str) -> str:
    """Split 80/10/10 by a hash. Put the corpus's name in the key, to differ from `fit`'s hash."""
    place = draw(key)
    if place < 0.1:
        return "val"
    return "test" if place >= 0.9 else "train"


def split_of_few(key: str) -> str:
    """Split 50/15/35 by a hash, for a corpus so small that a tenth would test too little."""
    place = draw(key)
    if place < 0.15:
        return "val"
    return "test" if place >= 0.65 else "train"
