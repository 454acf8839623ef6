"""Features of an utterance's place in the conversation: turn-taking, length and repeated words."""

import numpy as np

from maskestra.data.batch import Inputs
from maskestra.data.ragged import Array, Ragged
from maskestra.data.schema import ABSENT
from maskestra.layers.features.blocks import Block, rows_of

LENGTH_STEP = 0.5  # between the centres of the length features, in log words
LENGTH_CENTRES = LENGTH_STEP * np.arange(1, 10)
TURN_WIDTH = 4
ECHO_DISTANCES = (-2, -1, 1)
ECHO_WIDTH = 4 * len(ECHO_DISTANCES)


class Neighbours:
    """Finds the utterance at some distance from each one, within its own example."""

    def __init__(self, inputs: Inputs) -> None:
        examples: Ragged = inputs.examples
        self.owner = np.repeat(np.arange(len(examples)), examples.lengths)
        self.speakers = inputs.speakers.cpu().numpy()

    def at(self, distance: int) -> tuple[Array, Array]:
        """Each neighbour's row, and whether there is one. A negative distance looks back."""
        wanted = np.arange(len(self.owner)) + distance
        rows = wanted.clip(0, len(self.owner) - 1)
        return rows, (rows == wanted) & (self.owner[rows] == self.owner)

    def features(self, block: Block, distance: int) -> Block:
        """The neighbours' rows of a block, and zero where there is no neighbour."""
        return rows_of(block, *self.at(distance))

    def is_another_speaker(self, distance: int) -> Array:
        """Whether the neighbour is known to be someone else's."""
        rows, exists = self.at(distance)
        theirs = self.speakers[rows]
        return exists & (theirs != self.speakers) & (theirs != ABSENT) & (self.speakers != ABSENT)


def turn_taking(neighbours: Neighbours) -> Array:
    """(utterances, TURN_WIDTH): whether it opens or closes a turn, or the whole dialogue."""
    columns = []
    for distance in (-1, 1):
        _, exists = neighbours.at(distance)
        columns += [neighbours.is_another_speaker(distance), ~exists]
    return np.stack(columns, 1)


def lengths(words: Array) -> Array:
    """(utterances, centres): how near its length is to each centre. A row's norm is about one."""
    distances = (np.log1p(words)[:, None] - LENGTH_CENTRES) / LENGTH_STEP
    return np.exp(-(distances**2) / 2) / np.pi**0.25


def echoes(vocabulary: Block, neighbours: Neighbours) -> Array:
    """(utterances, ECHO_WIDTH): the share of its words that a neighbour has too, and the reverse.

    `vocabulary` weights each word by its rarity. Repeating another speaker is told apart from
    repeating oneself.
    """
    totals = vocabulary.sum(1) + 1e-3
    columns = []
    for distance in ECHO_DISTANCES:
        rows, _ = neighbours.at(distance)
        shared = vocabulary.minimum(neighbours.features(vocabulary, distance)).sum(1)
        of_another = neighbours.is_another_speaker(distance)
        for share in (shared / totals, shared / totals[rows]):
            columns += [share * of_another, share * ~of_another]
    return np.stack(columns, 1)
