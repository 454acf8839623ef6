"""The CPU time of reading transcripts. A turn should cost the same in a file of any length."""

import logging
import sys
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from time import process_time

import maskestra

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from producers import SHAPES, random_turns

SIZES = (500, 5_000)


def microseconds_a_turn(path: Path, size: int) -> float:
    path.write_text(SHAPES[path.name].write(random_turns(Random(0), size)), "utf-8")
    began = process_time()
    list(maskestra.read(path))
    return (process_time() - began) / size * 1e6


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    print(f"{'µs a turn, at':20}", *(f"{size:>8,}" for size in SIZES))
    with TemporaryDirectory() as folder:
        for name in SHAPES:
            figures = (microseconds_a_turn(Path(folder, name), size) for size in SIZES)
            print(f"{name:20}", *(f"{figure:8.0f}" for figure in figures))
