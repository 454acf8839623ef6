"""Time and memory against the size of a corpus, through the commands.

The corpus is synthetic: dialogues of 30 utterances, drawn from those of SwDA. Memory is the peak of
the process's own, without the pages of files that it maps. Linux only.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from time import perf_counter, sleep

import maskestra
from maskestra import terminal

TINY = {"embedding": 16, "hidden": 16, "role_embedding": 4, "layers": 1, "feedforward": 32}


def write_corpus(path: Path, utterances: int) -> None:
    said = [u | {"role": u.speaker} for d in maskestra.read("swda:train") for u in d.utterances]
    rng = Random(0)
    dialogues = ({"id": n, "utterances": rng.choices(said, k=30)} for n in range(utterances // 30))
    maskestra.write(dialogues, path)


def measure(folder: Path, *args: str) -> tuple[float, float]:
    """Seconds, and MiB."""
    began, peak = perf_counter(), 0
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(
            [sys.executable, "-m", "maskestra", *args],
            cwd=folder,
            env=os.environ | {"MASKESTRA_CACHE": str(folder / "cache")},
            stdout=subprocess.DEVNULL,
            stderr=log,
        )
        while process.poll() is None:
            status = Path(f"/proc/{process.pid}/status").read_text().splitlines()
            peak = max([peak, *(int(line.split()[1]) for line in status if "RssAnon" in line)])
            sleep(0.02)
    if process.returncode:
        sys.exit((folder / "log").read_text())
    return perf_counter() - began, peak / 1024


def size_of(path: Path) -> str:
    files = filter(Path.is_file, [path, *path.rglob("*")])
    return f"{sum(file.stat().st_size for file in files) / 2**20:,.0f} MiB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("millions", type=float, nargs="*", default=[1, 10], help="of utterances")
    columns = {}
    for millions in parser.parse_args().millions:
        with TemporaryDirectory() as name:
            folder = Path(name)
            write_corpus(folder / "corpus.jsonl", int(millions * 1e6))
            write_corpus(folder / "small.jsonl", 3000)
            data = ["--data.train=corpus.jsonl", "--trainer.limit_val_batches=1"]
            pretrain = ["fit", "--config=wang/pretrain", *data]
            tag = ["fit", "--config=wang/tag", "--data.train=small.jsonl", "--trainer.max_steps=1"]
            tag += ["--model.heads.tag.field=act", "--model.heads.tag.own_state=true"]
            tag += ["--out=tagger"]
            measure(folder, *tag, *(f"--model.encoder.{key}={x}" for key, x in TINY.items()))
            runs = {
                "prepare, and one step": [*pretrain, "--trainer.max_steps=1"],
                "the same from the cache": [*pretrain, "--trainer.max_steps=1"],
                "100 steps from the cache": [*pretrain, "--trainer.max_steps=100"],
                "predict with a tiny model": ["predict", "tagger/model", "corpus.jsonl"],
            }
            column = {
                k: "{:,.0f} s, {:,.0f} MiB".format(*measure(folder, *x)) for k, x in runs.items()
            }
            column |= {
                "the file": size_of(folder / "corpus.jsonl"),
                "the cache": size_of(folder / "cache"),
            }
            columns[f"{millions:g} million"] = column
    rows = ([row, *(own[row] for own in columns.values())] for row in column)
    terminal.console(stderr=False).print(terminal.table(["", *columns], rows))


if __name__ == "__main__":
    main()
