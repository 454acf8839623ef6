"""Annotate new dialogues, from a model folder alone."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from copy import copy
from math import ceil
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from maskestra.data.corpus import Corpus
from maskestra.data.mix import by_budget
from maskestra.data.schema import ABSENT, Schema
from maskestra.dialogue import Dialogue, Utterance, copies, runs
from maskestra.errors import InputError, listed
from maskestra.kernels.hardware import choose_device, has_bf16, return_freed_memory
from maskestra.model.folder import load_model
from maskestra.model.network import Network
from maskestra.model.notes import Notes

BATCH_TOKENS = 8192
READ_AHEAD = 4096  # utterances


class Predictor:
    """Keeps nothing between calls, so several threads can share one."""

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
        return cls(load_model(Path(folder).expanduser()), device, precision)

    def predict(
        self, dialogues: Iterable[Mapping[str, Any]], probabilities: bool = False
    ) -> Iterator[Dialogue]:
        """Yield an annotated copy of each dialogue, in order.

        Args:
            dialogues: Dialogues, or plain dicts of the same shape.
            probabilities: Whether to add every label's probability.
        """
        notes = Notes(self.network.recipe)
        done: list[Dialogue] = []
        for number, chunk in enumerate(runs(copies(dialogues), READ_AHEAD), 1):
            if number % 16 == 0:
                return_freed_memory()
            yield from done
            done = self._annotated(chunk, probabilities, notes)
        # Before the last results, which a caller may never ask past.
        notes.report("Input", "--roles")
        yield from done

    @torch.inference_mode()
    def _annotated(
        self, chunk: list[Dialogue], probabilities: bool, notes: Notes
    ) -> list[Dialogue]:
        recipe, heads = self.network.recipe, self.network.predicting
        corpus = Corpus.of(
            [_with_roles(d, recipe.schema) for d in chunk], recipe, heads, labelled=False
        )
        notes.add(corpus, np.ones(len(chunk), bool))
        if not len(corpus):
            return chunk
        scores: dict[tuple[int, str], list[Tensor]] = defaultdict(list)  # by dialogue and head
        places: dict[tuple[int, str], list[int]] = defaultdict(list)
        batches = min(ceil(corpus.tokens.sum() / BATCH_TOKENS), len(corpus))
        for numbers in by_budget(corpus.tokens, batches):
            masked = [recipe.asked(corpus[number], heads) for number in numbers]
            batch = recipe.collate(masked).to(self.device)
            with torch.autocast(self.device.type, torch.bfloat16, enabled=self.bf16):
                for name, head, encoded, targets in self.network.serve(batch):
                    examples, counts = np.unique(targets.example, return_counts=True)
                    parts = head.scores(encoded, targets).split(counts.tolist())
                    for one, part in zip((masked[n] for n in examples), parts, strict=True):
                        key = one.example.dialogue, name
                        scores[key].append(part)
                        places[key] += (one.example.start + one.targets[name].index).tolist()
        for (number, name), windows in scores.items():
            head = self.network.heads[name]
            head.annotate(chunk[number], places[number, name], torch.cat(windows), probabilities)
        return chunk


def _with_roles(dialogue: Dialogue, schema: Schema) -> Dialogue:
    """A model that took its roles from another field also knows them under `role`."""
    if schema.role_field == "role":
        return dialogue
    seen = copy(dialogue)
    seen["utterances"] = utterances = list(dialogue.utterances)
    for number, utterance in enumerate(utterances):
        if utterance.role is not None and schema.roles.index(utterance.role) != ABSENT:
            utterances[number] = Utterance(utterance | {schema.role_field: utterance.role})
    return seen
