"""One dialogue, or a stretch of a long one, as the tasks see it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from maskestra.data.ragged import Array
from maskestra.data.schema import Field, Schema
from maskestra.data.tokenizer import Tokenizer


@dataclass(frozen=True)
class Example:
    """The tokens, speakers and labels of one window, or of several that are read together."""

    schema: Schema
    tokenizer: Tokenizer
    dialogue: int  # its number in the corpus
    start: int  # the number of the first utterance in the dialogue
    tokens: Array  # (tokens,)
    marks: Array  # (tokens,) of `Mark` bits
    offsets: Array  # (utterances + 1,) into the tokens
    roles: Array  # (utterances,) into `schema.roles`, or ABSENT
    speakers: Array  # (utterances,) anonymous, or ABSENT
    borders: Array  # (windows + 1,): window k owns the utterances from border k to border k + 1
    margin: int
    cited: Array  # (references,) into the reference texts
    labels: dict[Field, list[Any]]  # each utterance's list of labels or None; or the dialogue's
    stands_for_dialogue: bool  # whether it takes the targets of its whole dialogue
    texts: Sequence[str] = ()  # (utterances,), if the encoder reads them

    @property
    def size(self) -> int:
        """Its number of utterances."""
        return len(self.roles)

    @cached_property
    def owned(self) -> Array:
        """The utterances that take their targets here. The others are context."""
        return np.arange(self.borders[0], self.borders[-1])

    @cached_property
    def utterance_of(self) -> Array:
        """(tokens,): the utterance that each token belongs to."""
        return np.repeat(np.arange(self.size), np.diff(self.offsets))
