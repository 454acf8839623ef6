"""Next-utterance selection, a pretraining task."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from maskestra.data.batch import Targets
from maskestra.data.example import Example
from maskestra.data.ragged import Ragged
from maskestra.data.schema import Schema
from maskestra.data.task import AmongUtterances, Request, Task
from maskestra.encoders import Encoded, Encoder
from maskestra.heads.choosing import ChoosingHead
from maskestra.kernels.precision import without_autocast
from maskestra.layers.linear import Linear

WIDTH = 128  # of the space in which utterances are matched


@dataclass(frozen=True)
class Follow(AmongUtterances):
    """Asks which utterance comes next."""

    def choose(self, example: Example, rng: Generator) -> Request:
        """Each utterance that is followed by another in its own window."""
        followed = np.setdiff1d(example.owned, example.borders - 1)
        return Request(index=followed, value=followed + 1)


class NextHead(ChoosingHead):
    """Pick the utterance that follows each one, and the one that precedes it, from its window.

    It reads each utterance's own state. The rivals share the topic, so what tells them apart is
    what an utterance does: a question is followed by something that looks like an answer.
    """

    @property
    def task(self) -> Task:
        self.require("use_references", not self.use_references, "off, as it reads own states")
        return Follow()

    def unsuited(self, encoder: Encoder) -> str | None:
        if encoder.reads_apart:
            return None
        return f"{type(encoder).__name__} reads utterances together, so it sees their order"

    def build(self, encoder: Encoder, schema: Schema) -> None:
        self.sides = Linear(encoder.width, 2 * WIDTH)

    def choices(self, encoded: Encoded, targets: Targets) -> tuple[Tensor, Tensor]:
        """Logits over a window's places, and the right places.

        The first half asks what follows each target, and the second what precedes its follower.
        """
        windows = encoded.inputs.windows
        matches = self._match_scores(encoded)

        slot = encoded.inputs.own_slot[targets.index]
        window = windows.owner[slot]
        place = slot - windows.starts[window]
        next_place = place + 1
        forwards = matches[window, place]
        backwards = matches[window, :, next_place]
        return torch.cat([forwards, backwards]), torch.cat([next_place, place])

    def _match_scores(self, encoded: Encoded) -> Tensor:
        """(windows, earlier, later): how well each utterance of a window follows each other."""
        windows = encoded.inputs.windows
        sides = self.sides(encoded.own).index_select(0, encoded.inputs.slots)
        padded = windows.pad(sides.to(self.sides.weight.dtype))
        as_earlier, as_later = padded.chunk(2, 2)
        with without_autocast(padded):  # a product in bf16 is planned anew for each new shape
            matches = as_earlier @ as_later.mT * WIDTH**-0.5
        return matches.masked_fill(_impossible_pairs(windows), -1e9)


def _impossible_pairs(windows: Ragged) -> Tensor:
    """(windows, earlier, later): the pairs of an utterance with itself, or with padding."""
    with_itself = torch.eye(windows.longest, dtype=torch.bool, device=windows.device)
    both_real = windows.mask[:, None] & windows.mask[..., None]
    return with_itself | ~both_real
