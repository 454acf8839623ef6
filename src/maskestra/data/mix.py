"""Weighted corpora as one list of batches, shared out over ranks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import ceil

import numpy as np

from maskestra.data.batch import Batch
from maskestra.data.corpus import Corpus
from maskestra.data.masking import Masked
from maskestra.data.ragged import Array, offsets


def by_budget(tokens: Array, batches: int) -> list[Array]:
    """Cut a row of examples into runs of about equal tokens, none empty if there are enough."""
    examples = np.arange(len(tokens))
    if len(examples) <= batches:
        return np.array_split(examples, batches)
    bounds = offsets(tokens)
    midpoints = bounds[:-1] + tokens / 2
    batches_before = np.arange(1, batches)  # each cut
    even_cuts = np.searchsorted(midpoints, bounds[-1] * batches_before / batches)
    # Each batch gets one example. Only the spare ones are shared out by their tokens.
    spare_before = np.clip(even_cuts - batches_before, 0, len(examples) - batches)
    cuts = batches_before + np.maximum.accumulate(spare_before)
    return np.split(examples, cuts)


def in_batches(tokens: Array, batch_tokens: int) -> list[Array]:
    """Cut a row of examples into as many runs as it takes to have about `batch_tokens` in each."""
    batches = min(ceil(tokens.sum() / batch_tokens), len(tokens))
    return by_budget(tokens, batches) if batches else []


@dataclass(frozen=True)
class Order:
    """What one rank does in one step."""

    seed: tuple[int, ...]
    draws: Array  # (examples, 3): its place in the epoch, its corpus, and its number there


class Mix:
    """Several corpora that are read together, each as often as its weight says.

    A corpus of weight 2 is read twice an epoch; one of weight 0.5 gives a new half each time.
    """

    def __init__(self, corpora: Sequence[Corpus], weights: Sequence[float]) -> None:
        self.corpora = corpora
        self.weights = weights
        self.recipe = corpora[0].recipe
        weighted = list(zip(corpora, weights, strict=True))
        # What one epoch holds: tokens in all, and examples by corpus.
        self.tokens = sum(weight * int(corpus.tokens.sum()) for corpus, weight in weighted)
        self._example_counts = [ceil(weight * len(corpus)) for corpus, weight in weighted]

    def steps(self, step_tokens: int) -> int:
        """The number of steps in an epoch, which is the same for every epoch and rank."""
        by_tokens = ceil(self.tokens / step_tokens)
        examples = sum(self._example_counts)
        return max(1, min(by_tokens, examples))

    def orders(
        self, step_tokens: int, seed: tuple[int, ...], shuffle: bool, rank: int, ranks: int
    ) -> list[Order]:
        """What a rank does in each step of one epoch.

        A step's examples and masks do not depend on the number of ranks.
        """
        rng = np.random.default_rng(seed)
        arrange = rng.permutation if shuffle else np.arange
        draws, tokens = self._draw_epoch(arrange)
        sequence = arrange(len(draws))

        orders = []
        for stretch in by_budget(tokens[sequence], self.steps(step_tokens)):
            in_step = sequence[stretch]
            shares = by_budget(tokens[in_step], ranks)
            on_rank = in_step[shares[rank]]
            orders.append(Order(seed, draws[on_rank]))
        return orders

    def _draw_epoch(self, arrange: Callable[[int], Array]) -> tuple[Array, Array]:
        """An epoch's examples as rows of `Order.draws`, corpus after corpus, and their tokens."""
        numbers, tokens = [], []
        for corpus, count in zip(self.corpora, self._example_counts, strict=True):
            drawn = np.resize(arrange(len(corpus)), count)  # cut short, or repeated
            numbers.append(drawn)
            tokens.append(corpus.tokens[drawn])
        corpus_indices = np.repeat(np.arange(len(self.corpora)), self._example_counts)
        places = np.arange(len(corpus_indices))
        draws = np.stack([places, corpus_indices, np.concatenate(numbers)], axis=1)
        return draws, np.concatenate(tokens)

    def batch(self, order: Order, heads: Sequence[str]) -> Batch:
        """Mask an order's examples, for those of `heads` that are on in each one's corpus."""
        masked = []
        for place, corpus_index, number in order.draws.tolist():
            corpus = self.corpora[corpus_index]
            active_heads = [head for head in corpus.heads if head in heads]
            masked.append(self.recipe.chosen(corpus[number], active_heads, (*order.seed, place)))
        return self.recipe.collate(masked or [self._placeholder()])

    def _placeholder(self) -> Masked:
        """An example without targets, on which a rank with nothing to do keeps in step."""
        corpus = next(corpus for corpus in self.corpora if len(corpus))
        return self.recipe.chosen(corpus[0], heads=[], seed=())
