"""Start gradient training from a solution, where the labels are only a few thousand."""

from math import ceil

import numpy as np
import torch

from maskestra.heads.solving import SolvingHead
from maskestra.model.network import Network
from maskestra.training.datamodule import DialogueData
from maskestra.training.solving.items import items_of
from maskestra.training.splits.subset import count_labels

MOST_SOLVED = 4000  # labels
LARGEST_STEP = 3  # a solution from less than a third of the labels only holds training back


@torch.no_grad()
def start_from_solutions(network: Network, data: DialogueData) -> None:
    """Solve each new head that reads fixed features, on an even spread of the training labels."""
    if not network.encoder.feature_widths:
        return
    step = ceil(count_labels(data.split.used["train"]) / MOST_SOLVED)
    if step > LARGEST_STEP:
        return
    for name, head in network.heads.items():
        # A head that `init_from` has brought keeps its weights.
        if not isinstance(head, SolvingHead) or head.of_features.bias.any():
            continue
        items = items_of(network, name, data.mixes["train"].corpora, step)
        if items is not None:
            rows = np.arange(len(items.place))
            with torch.autocast("cpu", enabled=False):
                problem = head.problem(items.features, items.choices, np.ones(len(rows)))
                head.take(problem, problem.solve(rows))
            head.of_features.leaning.zero_()  # it would no longer fit once training had begun
