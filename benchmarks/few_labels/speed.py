"""Time a whole `fit` beside SetFit's, and a second `fit` with more labels.

    cd benchmarks
    python -m few_labels.speed --setfit PYTHON

Both start in a new process with the checkpoint on disk, and ours with an empty cache.
"""

import argparse
import os
import resource
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

from few_labels import draws, slow_peers

import maskestra
from maskestra.encoders.frozen import CHECKPOINT

QUIET = {"trainer.enable_progress_bar": False}


def training_of(corpus, size):
    return draws.training_of(draws.Draw(corpus, size, "scattered", 0))


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--corpus", default="talkmoves", choices=draws.FIELDS)
    parser.add_argument("--setfit", help="a python that has SetFit")
    options = parser.parse_args()
    training = {size: training_of(options.corpus, size) for size in (300, 310, 400, 1200)}

    with TemporaryDirectory() as name:
        folder = Path(name)
        os.environ["MASKESTRA_CACHE"] = str(folder / "cache")
        maskestra.write(training[300], folder / "train.jsonl")
        command = [sys.executable, "-m", "maskestra", "fit", "--config=tag", "--out=run"]
        began = perf_counter()
        subprocess.run(
            [*command, "--data.train=train.jsonl"], cwd=folder, check=True, capture_output=True
        )
        ours = perf_counter() - began
        mib = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
        print(f"The command, 300 labels: {ours:.1f} s, {mib:,.0f} MiB")

        for size in (310, 400, 1200):  # the first also imports Lightning and transformers
            began = perf_counter()
            maskestra.fit("tag", train=training[size], out=folder / str(size), overrides=QUIET)
            print(f"Again from Python, {size:,} labels: {perf_counter() - began:.1f} s")

    if options.setfit:
        _, theirs = slow_peers.setfit(options.setfit, CHECKPOINT, training[300], training[300][:1])
        print(f"SetFit, 300 labels: {theirs:.0f} s, which is {theirs / ours:.1f} times the command")


if __name__ == "__main__":
    main()
