"""Lay a batch out for an encoder that reads a limited run of tokens at a time."""

from dataclasses import dataclass

import numpy as np

from maskestra.data.batch import Inputs
from maskestra.data.ragged import Array, Ragged, offsets, ranges

SPREAD = 1.5  # passages run together if their lengths are within about this factor


@dataclass(frozen=True)
class Passages:
    """Runs of whole utterances, each followed by a separator, grouped by length.

    Sources below the number of tokens are tokens. Then come the opener and the separator.
    """

    groups: list[tuple[Array, Ragged]]  # the passages' sources end to end, and how they divide
    place: Array  # (tokens,): where each token is, among all the groups' sources

    @classmethod
    def of(cls, inputs: Inputs, most_tokens: int, opener: bool) -> "Passages":
        """No passage crosses an example, so the layout does not depend on batch companions."""
        utterances, tokens = inputs.utterances, len(inputs.tokens)
        room = most_tokens - opener
        stream = np.insert(np.arange(tokens), utterances.offsets[1:], tokens + 1)
        opens_example = set(inputs.examples.offsets.tolist())
        lengths: list[int] = []
        for number, length in enumerate((utterances.lengths + 1).tolist()):
            if number in opens_example or lengths[-1] + length > room:
                whole, rest = divmod(length - 1, room)  # an utterance too long for one is split
                lengths += [room] * whole + [rest + 1]
            else:
                lengths[-1] += length
        sizes = np.array(lengths)
        if opener:
            stream, sizes = np.insert(stream, offsets(sizes)[:-1], tokens), sizes + 1

        starts, kind = offsets(sizes), np.ceil(np.emath.logn(SPREAD, sizes / most_tokens))
        groups = []
        for chosen in (np.flatnonzero(kind == k) for k in np.unique(kind)):
            sources = stream[ranges(starts[chosen], sizes[chosen])]
            groups.append((sources, Ragged(sizes[chosen], utterances.device)))
        place = np.empty(tokens + 2, np.int64)
        place[np.concatenate([sources for sources, _ in groups])] = np.arange(len(stream))
        return cls(groups, place[:tokens])
