"""Run methods on the draws of the few-label race, and add their rows to a table.

    cd benchmarks
    python -m few_labels.race commonest tfidf embeddings maskestra
    python -m few_labels.race setfit --program PYTHON --sizes 100 300 --ways scattered --seeds 0

A row that the table has already is not run again, so a race can be stopped and resumed.
"""

import argparse
import csv
import logging
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

from few_labels import draws, judging, peers, slow_peers

import maskestra
from maskestra.encoders.frozen import CHECKPOINT

TABLE = Path(__file__).parents[2] / "docs" / "few-labels" / "race.csv"
KEY = ["method", "corpus", "size", "way", "seed"]
COLUMNS = [*KEY, "kappa", "unused_kappa", "fold_kappa", "low", "high", "bootstrap", "dialogues"]
QUICK_PEERS = {"commonest": peers.commonest, "tfidf": peers.tfidf, "embeddings": peers.embeddings}
VARIANTS = {  # of our default, by their overrides
    "maskestra": {},
    "no-adapter": {"model.encoder.adapter": None},
    "no-checkpoint": {"model.encoder.checkpoint": None},
    "multilingual": {
        "model.encoder.checkpoint": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    },
    "pretrained": {"model.init_from": "{pretrained}/{corpus}/model"},
}


def ours(method, draw, test, options):
    """Test κ and, for the default, how well the interval from the folds describes the truth."""
    overrides = {"trainer.enable_progress_bar": False}
    for flag, value in VARIANTS[method].items():
        overrides[flag] = value and value.format(pretrained=options.pretrained, corpus=draw.corpus)
    with TemporaryDirectory() as out:
        run = maskestra.fit("tag", train=draws.training_of(draw), out=out, overrides=overrides)
        model = maskestra.load(run.folder / "model", precision="auto")
        out_of_fold = list(maskestra.read(run.folder / "out_of_fold.jsonl"))
    model.network.encoder.begin_training([])  # so that the draws share the test text's states

    def predictions(dialogues):
        return judging.predictions_of(
            model.predict(map(draws.keeping_labels, dialogues)), dialogues
        )

    tested = predictions(test)
    row = {"kappa": judging.kappa(judging.gold_of(test), tested)}
    if method != "maskestra" or options.validation:
        return row
    unused = draws.unused_of(draw)
    return row | {
        "unused_kappa": judging.kappa(judging.gold_of(test + unused), tested + predictions(unused)),
        "fold_kappa": 100 * run.metrics["val/tag/kappa"],
        "low": 100 * run.metrics["val/tag/kappa_low"],
        "high": 100 * run.metrics["val/tag/kappa_high"],
        "bootstrap": judging.bootstrap_width(out_of_fold),
        "dialogues": len(out_of_fold),
    }


def figures_of(method, draw, options):
    test = draws.validation_of(draw) if options.validation else draws.test_of(draw.corpus)
    if method in VARIANTS:
        return ours(method, draw, test, options)
    training = draws.training_of(draw)
    if method in QUICK_PEERS:
        predicted = QUICK_PEERS[method](training, test)
    else:
        if method == "setfit":
            results, _ = slow_peers.setfit(options.program, CHECKPOINT, training, test)
        else:
            results, _ = slow_peers.release(options.program, training, test)
        predicted = judging.predictions_of(results, test)
    return {"kappa": judging.kappa(judging.gold_of(test), predicted)}


def rows_of(table):
    if not table.exists():
        return []
    return list(csv.DictReader(table.read_text("utf-8").splitlines()))


def add_row(table, row):
    is_new = not table.exists()
    with table.open("a", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, COLUMNS, lineterminator="\n")
        if is_new:
            writer.writeheader()
        writer.writerow({k: f"{x:.1f}" if isinstance(x, float) else x for k, x in row.items()})


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument(
        "methods", nargs="+", choices=[*QUICK_PEERS, *VARIANTS, "setfit", "release"]
    )
    parser.add_argument("--corpora", nargs="+", default=list(draws.FIELDS))
    parser.add_argument("--sizes", nargs="+", type=int, default=draws.SIZES)
    parser.add_argument("--ways", nargs="+", default=draws.WAYS)
    parser.add_argument("--seeds", nargs="+", type=int, default=draws.SEEDS)
    parser.add_argument("--program", help="a python that has SetFit, or the release's maskestra")
    parser.add_argument("--pretrained", help="a folder with a run of pretrain for each corpus")
    parser.add_argument("--validation", action="store_true", help="score there, to try settings")
    parser.add_argument("--table", type=Path, default=TABLE)
    options = parser.parse_args()
    if options.validation and options.table == TABLE:
        parser.error("--validation needs a --table of its own.")
    logging.getLogger("maskestra").setLevel(logging.ERROR)

    done = {tuple(row[name] for name in KEY) for row in rows_of(options.table)}
    for draw in draws.every_draw(options.corpora, options.sizes, options.ways, options.seeds):
        for method in options.methods:
            key = {"method": method} | asdict(draw) | {"corpus": Path(draw.corpus).stem}
            if tuple(str(key[name]) for name in KEY) not in done:
                began = perf_counter()
                row = key | figures_of(method, draw, options)
                add_row(options.table, row)
                print(*key.values(), f"κ {row['kappa']:.1f}, {perf_counter() - began:.1f} s")


if __name__ == "__main__":
    main()
