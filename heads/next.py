"""Next-utterance selection, a pretraining task."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from maskestra.data.batch import Targets
from maskestra.data.example import Example
from maskestra.data.schema import Schema
from maskestra.data.task import AmongUtterances, Request, Task
from maskestra.encoders import Encoded, Encoder
from maskestra.heads.choosing import ChoosingHead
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
        """Logits over a window's places for each pair read forwards, then for each read backwards,
        and the right places."""
        inputs, windows = encoded.inputs, encoded.inputs.windows
        sides = self.sides(encoded.own).index_select(0, inputs.slots)
        earlier, later = windows.pad(sides.to(self.sides.weight.dtype)).chunk(2, 2)
        with torch.autocast(sides.device.type, enabled=False):  # bf16 plans each new shape
            fits = earlier @ later.mT * WIDTH**-0.5  # (windows, earlier, later)
        itself = torch.eye(windows.longest, dtype=torch.bool, device=fits.device)
        fits = fits.masked_fill(itself | ~(windows.mask[:, None] & windows.mask[..., None]), -1e9)

        slot = inputs.own_slot[targets.index]
        window = windows.owner[slot]
        place = slot - windows.tensor(windows.offsets)[window]
        logits = torch.cat([fits[window, place], fits[window, :, place + 1]])
        return logits, torch.cat([place + 1, place])
