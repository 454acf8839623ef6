"""Weighted corpora as one list of batches, shared out over ranks."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil

import numpy as np

from maskestra.data.batch import Batch
from maskestra.data.corpus import Corpus
from maskestra.data.ragged import Array, offsets


def by_budget(tokens: Array, batches: int) -> list[Array]:
    """Cut a row of examples into runs of about equal tokens, none empty if there are enough."""
    if len(tokens) <= batches:
        return np.array_split(np.arange(len(tokens)), batches)
    ends, steps = offsets(tokens), np.arange(1, batches)
    cuts = np.searchsorted(ends[:-1] + tokens / 2, ends[-1] * steps / batches)
    spare = np.maximum.accumulate(np.clip(cuts - steps, 0, len(tokens) - batches))
    return np.split(np.arange(len(tokens)), spare + steps)


@dataclass(frozen=True)
class Order:
    """What one rank does in one step."""

    seed: tuple[int, ...]
    draws: Array  # (examples, 3): its place in the epoch, its corpus, and its number there


class Mix:
    """A corpus of weight 2 is read twice an epoch; one of weight 0.5 gives a new half each time."""

    def __init__(self, corpora: Sequence[Corpus], weights: Sequence[float]) -> None:
        self.corpora, self.weights = corpora, weights
        self.recipe = corpora[0].recipe
        self.tokens = sum(w * int(c.tokens.sum()) for c, w in zip(corpora, weights, strict=True))
        self._counts = [ceil(w * len(c)) for c, w in zip(corpora, weights, strict=True)]

    def steps(self, step_tokens: int) -> int:
        """The same for every epoch and rank."""
        return max(1, min(ceil(self.tokens / step_tokens), sum(self._counts)))

    def orders(
        self, step_tokens: int, seed: tuple[int, ...], shuffle: bool, rank: int, ranks: int
    ) -> list[Order]:
        """One epoch. A step's examples and masks do not depend on the number of ranks."""
        rng = np.random.default_rng(seed)
        arrange = rng.permutation if shuffle else np.arange
        numbers = [
            np.resize(arrange(len(corpus)), count)
            for corpus, count in zip(self.corpora, self._counts, strict=True)
        ]
        tokens = np.concatenate([c.tokens[n] for c, n in zip(self.corpora, numbers, strict=True)])
        corpus = np.repeat(np.arange(len(numbers)), self._counts)
        draws = np.stack([np.arange(len(tokens)), corpus, np.concatenate(numbers)], axis=1)
        order = arrange(len(tokens))
        steps = (order[step] for step in by_budget(tokens[order], self.steps(step_tokens)))
        return [Order(seed, draws[step[by_budget(tokens[step], ranks)[rank]]]) for step in steps]

    def batch(self, order: Order, heads: Sequence[str]) -> Batch:
        masked = []
        for place, index, number in order.draws.tolist():
            corpus = self.corpora[index]
            on = [name for name in corpus.heads if name in heads]
            masked.append(self.recipe.chosen(corpus[number], on, (*order.seed, place)))
        if not masked:  # a rank with nothing to do keeps in step on an example without targets
            masked.append(self.recipe.chosen(next(c for c in self.corpora if len(c))[0], [], ()))
        return self.recipe.collate(masked)
