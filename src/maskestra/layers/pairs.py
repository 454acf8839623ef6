"""States for a grid of candidates: `[j, d - 1]` is the link from utterance `j - d` to `j`."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from maskestra.data.batch import Inputs
from maskestra.data.ragged import ranges
from maskestra.data.schema import ABSENT
from maskestra.layers.dropout import Dropout
from maskestra.layers.linear import Linear
from maskestra.weak.decoding import reach

FEATURES = 10


@dataclass(frozen=True)
class Grid:
    valid: Tensor  # (utterances, distance): whether the parent lies within the example
    parents: Tensor  # (utterances, distance): the parent's row; its own where there is none

    @classmethod
    def of(cls, inputs: Inputs, distance: int) -> Self:
        examples = inputs.examples
        valid = reach(ranges(0, examples.lengths), distance)
        parents = np.arange(len(valid))[:, None] - valid * np.arange(1, distance + 1)
        return cls(examples.tensor(valid), examples.tensor(parents))

    def above(self, rows: Tensor) -> Tensor:
        """(utterances, ...) -> (utterances, distance, ...): each candidate's parent's row."""
        return rows.index_select(0, self.parents.flatten()).unflatten(0, self.parents.shape)

    def turn_taking(self, speakers: Tensor) -> Tensor:
        """(utterances, distance, FEATURES): how the two speakers took turns, without names."""
        parent = self.above(speakers)
        known = self.valid & (parent != ABSENT) & (speakers[:, None] != ABSENT)
        same = known & (parent == speakers[:, None])
        nearer = torch.ones(parent.shape[1:] * 2, dtype=torch.bool, device=parent.device).tril(-1)
        again = ((parent[:, :, None] == parent[:, None]) & nearer).sum(2)  # the parent's speaker
        between = same.cumsum(1) - same.long()  # how often the child's speaker spoke since
        changes = torch.diff(parent, dim=1, prepend=speakers[:, None]) != 0
        turns = changes.cumsum(1)
        opens = ~(self.above(same[:, 0]))  # the parent opens its turn
        features = [known, same, again == 0, again > 1, between == 0, between > 1]
        features += [turns == 0, turns == 1, turns == 2, opens]
        return torch.stack(features, 2) & known[:, :, None]


class Rivalry(nn.Module):
    """Tells each candidate of the others that share its child or its parent, and of the links
    that lead into its parent."""

    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.norm, self.strength = nn.LayerNorm(width), Linear(width, 1, bias=False)
        self.update = nn.Sequential(
            Linear(6 * width, 2 * width), nn.GELU(), Dropout(dropout), Linear(2 * width, width)
        )

    def forward(self, pairs: Tensor, grid: Grid) -> Tensor:
        """(utterances, distance, width) in and out."""
        states = self.norm(pairs)
        strength = self.strength(states).float().masked_fill(~grid.valid[:, :, None], -1e4)
        offered = strength.softmax(1) * grid.valid[:, :, None] * states
        best = offered.sum(1)  # (utterances, width): each unit's likely link to its parent
        nearer = offered.cumsum(1) - offered

        # Row i of `children` holds the candidates whose parent is i.
        cells = grid.parents[:, :, None].expand_as(offered)
        children = torch.zeros_like(offered).scatter_add(0, cells, offered)
        earlier = (children.cumsum(1) - children).gather(0, cells)
        later = grid.above(children.sum(1)) - earlier - offered
        heard = [states, nearer, best[:, None] - nearer - offered, earlier, later, grid.above(best)]
        return pairs + self.update(torch.cat(heard, 2))
