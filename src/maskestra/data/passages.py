"""Lay a batch out for an encoder that reads a limited run of tokens at a time."""

from dataclasses import dataclass

import numpy as np

from maskestra.data.batch import Inputs
from maskestra.data.ragged import Array, Ragged, offsets, ranges

SPREAD = 1.5  # passages are padded together if their lengths are within about this factor


@dataclass(frozen=True)
class Passages:
    """Runs of whole utterances, each followed by a separator, grouped by length.

    A passage is a list of sources. A source is the index of one of the batch's tokens, or one of
    the two numbers after those, which stand for the opener and for the separator.
    """

    groups: list[tuple[Array, Ragged]]  # the passages' sources end to end, and how they divide
    place: Array  # (tokens,): where each token is, among all the groups' sources

    @classmethod
    def of(cls, inputs: Inputs, most_tokens: int, opener: bool, apart: bool = False) -> "Passages":
        """Divide a batch into passages, each of which starts with the opener if one is wanted.

        No passage crosses an example, so the layout does not depend on the rest of the batch.
        With `apart`, no passage holds two utterances.
        """
        tokens = len(inputs.tokens)
        opener_source, separator_source = tokens, tokens + 1
        sources = np.insert(np.arange(tokens), inputs.utterances.offsets[1:], separator_source)
        lengths = _passage_lengths(inputs, most_tokens - 1 if opener else most_tokens, apart)
        if opener:
            sources = np.insert(sources, offsets(lengths)[:-1], opener_source)
            lengths = lengths + 1

        starts = offsets(lengths)[:-1]
        buckets = np.ceil(np.emath.logn(SPREAD, lengths / most_tokens))
        groups = []
        for bucket in np.unique(buckets):
            chosen = buckets == bucket
            group_sources = sources[ranges(starts[chosen], lengths[chosen])]
            groups.append((group_sources, Ragged(lengths[chosen], inputs.utterances.device)))

        grouped_sources = np.concatenate([group_sources for group_sources, _ in groups])
        place = np.empty(tokens + 2, np.int64)
        place[grouped_sources] = np.arange(len(sources))
        return cls(groups, place[:tokens])


def _passage_lengths(inputs: Inputs, room: int, apart: bool) -> Array:
    """Fill each passage with whole utterances. Only one that is too long for any is split."""
    first_utterances = set(inputs.examples.offsets.tolist())
    lengths: list[int] = []
    for number, tokens in enumerate(inputs.utterances.lengths.tolist()):
        with_separator = tokens + 1
        if apart or number in first_utterances or lengths[-1] + with_separator > room:
            full_passages, rest = divmod(tokens, room)
            lengths += [room] * full_passages
            lengths.append(rest + 1)
        else:
            lengths[-1] += with_separator
    return np.array(lengths)
