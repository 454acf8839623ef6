"""Annotate new dialogues, from a model folder alone."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import torch

from maskestra.dialogue import Dialogue, copies, runs
from maskestra.errors import InputError, listed
from maskestra.formats import adjusted
from maskestra.formats.settings import Reading, Unit
from maskestra.kernels.hardware import choose_device, has_bf16, return_freed_memory
from maskestra.model.folder import load_model
from maskestra.model.inference import annotate
from maskestra.model.marks import mark
from maskestra.model.network import Network
from maskestra.model.notes import Notes

log = logging.getLogger(__name__)

READ_AHEAD = 4096  # utterances
CHUNKS_BETWEEN_TRIMS = 16


class Predictor:
    """A trained model. It keeps nothing between calls, so several threads can share one."""

    def __init__(self, network: Network, device: str = "cpu", precision: str = "fp32") -> None:
        if precision not in ("fp32", "auto"):
            raise InputError(f"--precision: {precision} is neither fp32 nor auto.")
        if not network.predicting:
            raise InputError(
                f"This model has only masking heads ({listed(network.heads)}), so it has nothing "
                "to predict. Fine-tune it: maskestra fit --config tag --model.init_from=..."
            )
        self.device = choose_device(device)
        self.network = network.to(self.device).eval()
        self.bf16 = precision == "auto" and has_bf16(self.device.type)

    @classmethod
    def open(cls, folder: str | PathLike[str], device: str, precision: str) -> Predictor:
        """From a model folder."""
        if not isinstance(folder, str | PathLike):
            raise InputError(f"Expected the path of a model folder, not {folder!r:.60}.")
        return cls(load_model(Path(folder).expanduser()), device, precision)

    def predict(
        self,
        dialogues: Iterable[Mapping[str, Any]],
        probabilities: bool = False,
        unit: Unit | None = None,
    ) -> Iterator[Dialogue]:
        """Yield an annotated copy of each dialogue, in order.

        Args:
            dialogues: Dialogues, or plain dicts of the same shape.
            probabilities: Whether to add every label's probability.
            unit: Cut the dialogues anew, or "none". By default, they are cut as in training.
        """
        network = self.network
        if unit is None and network.reading.get("unit") in ("sentence", "turn"):
            unit = network.reading["unit"]
            log.info(f'The input is cut by {unit}, as in training. The unit "none" leaves it.')
        cut = adjusted(copies(dialogues), Reading(unit=unit))
        notes = Notes(network.recipe)
        in_full = network.predicting if probabilities else ()
        done: list[Dialogue] = []
        position = 0
        for number, chunk in enumerate(runs(cut, READ_AHEAD), 1):
            if number % CHUNKS_BETWEEN_TRIMS == 0:
                return_freed_memory()
            yield from done
            with torch.inference_mode():
                corpus = annotate(network, chunk, in_full, bf16=self.bf16)
            notes.add(corpus, np.ones(len(chunk), bool))
            mark(network, network.record, chunk, position)
            done, position = chunk, position + len(chunk)
        # Before the last results, which a caller may never ask past.
        notes.report("Input", "--roles")
        yield from done
