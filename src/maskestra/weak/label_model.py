"""A fitted label model with its decoding, which is saved as JSON."""

from __future__ import annotations

from collections.abc import Callable
from math import isfinite
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np

from maskestra.errors import InputError
from maskestra.files import replacing_output
from maskestra.formats.values import value_in
from maskestra.weak.decoding import Array, Decoding, decode
from maskestra.weak.pairwise import Pairwise, fit_paper, fit_snorkel
from maskestra.weak.rivals import Rivals
from maskestra.weak.votes import Votes

FORMAT = 1
MOST_DISTANCE = 200
KINDS: dict[str, Callable[[Votes], Rivals | Pairwise]] = {
    "rivals": Rivals.fit,
    "snorkel": fit_snorkel,
    "paper": fit_paper,
}


class LabelModel(msgspec.Struct):
    """All that turns the votes of these rules into links."""

    format: int
    sets: list[str]  # the shipped ones. A user's file is never named here, so none is run from here
    rules: list[str]
    distance: Annotated[int, msgspec.Meta(ge=1, le=MOST_DISTANCE)]
    decoding: Decoding
    threshold: Annotated[float, msgspec.Meta(ge=0, le=1)]
    parameters: Rivals | Pairwise
    tuned_on: bytes = b""  # a record of the dialogues whose gold links tuned it, as digests

    def tune_threshold(self, votes: Votes, gold: Array, gold_links: int) -> None:
        """Take the threshold that gives the best F1 against the gold links."""
        thresholds, made, right = self._sweep(votes, gold)
        f1 = 2 * right / (made + gold_links)
        self.threshold = float(thresholds[f1.argmax()])

    def guess_threshold(self, votes: Votes) -> None:
        """Set the threshold without gold links.

        A model of pairs alone knows nothing of how many parents a unit has, so it is given about
        one link a unit.
        """
        if isinstance(self.parameters, Rivals):
            self.threshold = 0.5
        elif self.decoding == "parents":
            self.threshold = 1.0
        else:
            thresholds, made, _ = self._sweep(votes, votes.valid)
            children = votes.valid[:, 0].sum()
            self.threshold = float(thresholds[abs(made - children).argmin()])

    def _sweep(self, votes: Votes, gold: Array) -> tuple[Array, Array, Array]:
        """Each threshold that makes a difference, from the top: how many links, how many right."""
        probabilities = self.parameters.probabilities(votes)
        certain = decode(probabilities, votes.valid, self.decoding, 1.0)  # at any threshold
        optional = votes.valid & ~certain
        negated, level = np.unique(-probabilities[optional], return_inverse=True)

        def count_chosen(among: Array) -> Array:
            by_level = np.bincount(level, among[optional], len(negated))
            return among[certain].sum() + np.append(0, by_level.cumsum())

        edges = np.concatenate([[1], -negated, [0]])
        thresholds = (edges[:-1] + edges[1:]) / 2
        return thresholds, count_chosen(votes.valid), count_chosen(gold)

    def save(self, path: Path, overwrite: bool = False) -> None:
        """Write the model as JSON. Only `overwrite` replaces someone's file."""
        with replacing_output(path, overwrite) as draft:
            draft.write_bytes(msgspec.json.format(msgspec.json.encode(self)) + b"\n")

    @classmethod
    def load(cls, path: Path) -> LabelModel:
        """Read a saved model, and refuse one that is damaged."""
        saved = value_in(path, "utf-8")
        if isinstance(saved, dict) and saved.get("format", FORMAT) != FORMAT:
            raise InputError(f"{path}: this label model has a newer format. Upgrade Maskestra.")
        try:
            model = msgspec.convert(saved, cls)
        except msgspec.ValidationError as error:
            raise InputError(f"{path}: not a saved label model: {error}.") from None
        for name, values in msgspec.structs.asdict(model.parameters).items():
            size = {"bias": 1, "distances": model.distance}.get(name, len(model.rules))
            if np.size(values) != size or not isfinite(np.sum(values)):
                raise InputError(f'{path}: not a saved label model: its "{name}" is damaged.')
        return model
