"""Score the most frequent training answer of each masking head, beside a run's own metrics.

    python benchmarks/masking_baselines.py RUN --train sgd:train --val sgd:val

The answers are scored on the masks that the run was validated on.
"""

import argparse
import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from maskestra import terminal
from maskestra.data.batch import Targets
from maskestra.data.mix import Mix
from maskestra.data.tokenizer import Tokenizer
from maskestra.identity.record import Record
from maskestra.model.folder import load_model
from maskestra.scoring import labels, texts
from maskestra.training.config import DataConfig
from maskestra.training.datamodule import VALIDATION_SEED, DialogueData
from maskestra.training.splits.split import Split, Survey


def answers(mix: Mix, head: str, together: list[str]) -> Iterator[object]:
    for order in mix.orders(8192, VALIDATION_SEED, shuffle=False, rank=0, ranks=1):
        if targets := mix.batch(order, together).targets.get(head):
            yield from truths(head, targets, mix.recipe.tokenizer)


def truths(head: str, targets: Targets, tokenizer: Tokenizer) -> list[object]:
    value = targets.value.numpy()
    if head == "word":
        return [tuple(word) for word in np.split(value[:, 0], np.flatnonzero(value[:, 1])[1:])]
    if head == "sentence":
        return tokenizer.decode([row[row >= 0].tolist() for row in value])
    if head == "reference":
        return [frozenset(map(str, np.flatnonzero(row))) for row in targets.choices.probabilities]
    return value.tolist()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("--train", required=True)
    parser.add_argument("--val", required=True)
    options = parser.parse_args()
    network = load_model(options.run / "model")
    config = DataConfig(options.train, options.val)
    survey = Survey(config, network.recipe.tasks, network.recipe.schema)
    sides = {side: survey.read(side) for side in ("train", "val")}
    data = DialogueData(Split(sides, Record.blank()), network, config, seed=0)

    baselines = {}
    for name, head in network.heads.items():
        together = [other for other, h in network.heads.items() if h.predicts == head.predicts]
        train, val = (list(answers(data.mixes[s], name, together)) for s in ("train", "val"))
        if name == "reference":
            commonest = Counter(id for ids in train for id in ids).most_common(1)[0][0]
            figures = head.metrics(labels.tally(val, [[commonest]] * len(val)))
        elif name == "sentence":
            guesses = [Counter(train).most_common(1)[0][0]] * len(val)
            figures = head.metrics(texts.bleu_tally(val, guesses))
        else:
            figures = {"accuracy": val.count(Counter(train).most_common(1)[0][0]) / len(val)}
        baselines |= {f"val/{name}/{metric}": x for metric, x in figures.items()}
    own = json.loads((options.run / "metrics.json").read_text("utf-8"))
    rows = [[metric, own[metric], baseline] for metric, baseline in baselines.items()]
    terminal.console(stderr=False).print(terminal.table(["", "model", "most frequent"], rows))


if __name__ == "__main__":
    main()
