"""Cross-validate each head, and then solve it on all its labels."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from maskestra.data.ragged import Array
from maskestra.dialogue import Dialogue
from maskestra.heads.solving import SolvingHead
from maskestra.identity.record import Record
from maskestra.identity.turns import WithGaps
from maskestra.layers.features.ridge import Ridge, Solution
from maskestra.model.marks import mark
from maskestra.model.network import Network
from maskestra.scoring import labels
from maskestra.training.datamodule import WholeDialogues
from maskestra.training.solving.folds import folds_of, groups_of_items
from maskestra.training.solving.items import Items
from maskestra.training.splits.subset import Subset
from maskestra.training.totals import Results, Totals


@dataclass(frozen=True)
class Fold:
    """Some items, and what the solution from all the others makes of them."""

    rows: Array
    solution: Solution
    logits: Tensor


class CrossValidation:
    """Solves a network's heads one by one, and collects their out-of-fold predictions.

    Args:
        network: Its encoder gives only features.
        train: The training data.
        grouped: Whether the user has said which dialogues must be held out together.
        seed: It deals the dialogues to the folds.
    """

    def __init__(self, network: Network, train: Sequence[Subset], grouped: bool, seed: int) -> None:
        self.network, self.train, self.grouped, self.seed = network, train, grouped, seed
        self.totals = Totals("val")
        self.about: dict[str, dict[str, float]] = {}  # by head, for `metrics.json`
        self.dialogues = {
            (number, place): WithGaps(_without_predictions(one), network.recipe.schema.reads_gaps)
            for number, subset in enumerate(train)
            for place, one in enumerate(subset.files.dialogues())
            if subset.usable[place]
        }

    @torch.no_grad()
    def solve(self, name: str, items: Items) -> None:
        """Cross-validate and calibrate one head, and leave it with the weights of all its items."""
        head = self.network.heads[name]
        assert isinstance(head, SolvingHead)
        weights = np.array([subset.files.source.weight for subset in self.train])[items.subset]
        problem = head.problem(items.features, items.choices, weights)
        everything = np.arange(len(weights))
        may_cut = head.task.scope == "utterance" and not self.grouped
        held_out = folds_of(groups_of_items(items, self.train, may_cut), self.seed)
        folds = [_fold(problem, rows, np.setdiff1d(everything, rows)) for rows in held_out]

        for fold in folds:
            self.totals.add(name, *head.assess_choices(fold.logits, items.choices[fold.rows]))
        head.calibrate(self.totals.tallies[name])
        for fold in folds:
            self._annotate(head, items, fold)

        # Every second training item gives the point before this one on the learning curve.
        halves = [
            _fold(problem, fold.rows, _half(fold.solution.rows, number))
            for number, fold in enumerate(folds)
        ]
        gain = _kappa(head, items, folds) - _kappa(head, items, halves)
        self.about[name] = {"folds": len(folds), "labels": len(weights), "gain_from_doubling": gain}
        head.take(problem, problem.solve(everything))

    def _annotate(self, head: SolvingHead, items: Items, fold: Fold) -> None:
        by_dialogue = defaultdict(list)
        for number, row in enumerate(fold.rows):
            by_dialogue[items.subset[row], items.dialogue[row]].append(number)
        head.choose_as(fold.solution)
        for origin, numbers in by_dialogue.items():
            places = items.place[fold.rows[numbers]].tolist()
            logits = fold.logits[numbers].to(self.network.device)
            if head.task.scope == "dialogue":
                places, logits = [0], head.join_parts(logits)
            head.annotate(self.dialogues[origin].dialogue, places, logits, probabilities=True)

    def close(self, inherited: Record) -> tuple[list[Dialogue], Results]:
        """The labelled dialogues with their out-of-fold predictions, and the scores of those.

        A label that the model in `init_from` was trained on is not scored.
        """
        dialogues = [spaced.hand_back() for spaced in self.dialogues.values()]
        mark(self.network, inherited, dialogues, position=0)
        self.totals.score(self.network, WholeDialogues(0, dialogues, tuple(self.network.heads)))
        return dialogues, self.totals.close(self.network)


def _without_predictions(dialogue: Dialogue) -> Dialogue:
    for item in (dialogue, *dialogue.utterances):
        item.pop("predicted", None)
    return dialogue


def _fold(problem: Ridge, rows: Array, training: Array) -> Fold:
    solution = problem.solve(training)
    return Fold(rows, solution, problem.logits(solution, rows))


def _half(rows: Array, number: int) -> Array:
    return rows[number % 2 :: 2] if len(rows) > 1 else rows


def _kappa(head: SolvingHead, items: Items, folds: Sequence[Fold]) -> float:
    gold, predicted = [], []
    for fold in folds:
        head.choose_as(fold.solution)
        predicted += head.decode(fold.logits.to(head.of_features.bias.device))[0]
        gold += [np.flatnonzero(row).tolist() for row in items.choices.probabilities[fold.rows]]
    return labels.kappa(labels.tally(gold, predicted))
