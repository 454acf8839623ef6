"""States for a grid of candidate links: `[j, d - 1]` is the link from utterance `j - d` to `j`.

Utterance `j` is the link's child, and `j - d` is its parent.
"""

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

FEATURES = 10  # the number that `Grid.turn_taking` gives


@dataclass(frozen=True)
class Grid:
    """Each utterance's candidate parents, nearest first."""

    valid: Tensor  # (utterances, distance): whether the parent lies within the example
    parents: Tensor  # (utterances, distance): the parent's row; the child's where there is none

    @classmethod
    def of(cls, inputs: Inputs, distance: int) -> Self:
        """The candidates of a batch, up to this many utterances back."""
        examples = inputs.examples
        places = ranges(0, examples.lengths)  # of each utterance, within its example
        valid = reach(places, distance)
        gaps = np.where(valid, np.arange(1, distance + 1), 0)
        parents = np.arange(len(valid))[:, None] - gaps
        return cls(examples.tensor(valid), examples.tensor(parents))

    def above(self, rows: Tensor) -> Tensor:
        """(utterances, ...) -> (utterances, distance, ...): each candidate's parent's row."""
        return rows.index_select(0, self.parents.flatten()).unflatten(0, self.parents.shape)

    def turn_taking(self, speakers: Tensor) -> Tensor:
        """(utterances, distance, FEATURES): how the two speakers took turns, without names."""
        child_speaker = speakers[:, None]
        parent_speaker = self.above(speakers)
        known = self.valid & (parent_speaker != ABSENT) & (child_speaker != ABSENT)
        same_speaker = known & (parent_speaker == child_speaker)

        # How often each of the two speakers spoke between the parent and the child.
        parents_match = parent_speaker[:, :, None] == parent_speaker[:, None]
        parent_spoke = parents_match.tril(-1).sum(2)
        child_spoke = same_speaker.cumsum(1) - same_speaker.long()

        changes_speaker = torch.diff(parent_speaker, dim=1, prepend=child_speaker) != 0
        turns_apart = changes_speaker.cumsum(1)
        continues_turn = same_speaker[:, 0]  # (utterances,)
        parent_opens_turn = ~self.above(continues_turn)

        features = [
            known,
            same_speaker,
            parent_spoke == 0,
            parent_spoke > 1,
            child_spoke == 0,
            child_spoke > 1,
            turns_apart == 0,
            turns_apart == 1,
            turns_apart == 2,
            parent_opens_turn,
        ]
        return torch.stack(features, 2) & known[:, :, None]


class Rivalry(nn.Module):
    """A layer in which candidate links see their competitors.

    Each candidate is told of the others that share its child or its parent, and of the links that
    lead into its parent. Each of those counts as much as it is likely.
    """

    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.strength = Linear(width, 1, bias=False)
        self.update = nn.Sequential(
            Linear(6 * width, 2 * width), nn.GELU(), Dropout(dropout), Linear(2 * width, width)
        )

    def forward(self, pairs: Tensor, grid: Grid) -> Tensor:
        """(utterances, distance, width) in and out."""
        states = self.norm(pairs)
        invalid = ~grid.valid[:, :, None]
        scores = self.strength(states).float().masked_fill(invalid, -1e4)
        weighted = scores.softmax(1).masked_fill(invalid, 0) * states

        # The candidates with the same child, whose parents are nearer or further.
        likely_link = weighted.sum(1)  # (utterances, width)
        nearer = weighted.cumsum(1) - weighted
        further = likely_link[:, None] - nearer - weighted

        # The candidates with the same parent, whose children are earlier or later.
        parents = grid.parents[:, :, None].expand_as(weighted)
        by_parent = torch.zeros_like(weighted).scatter_add(0, parents, weighted)
        earlier = (by_parent.cumsum(1) - by_parent).gather(0, parents)
        later = grid.above(by_parent.sum(1)) - earlier - weighted

        into_parent = grid.above(likely_link)
        context = torch.cat([states, nearer, further, earlier, later, into_parent], 2)
        return pairs + self.update(context)
