"""The contract of a decoder: text from a dialogue's states."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn

from maskestra.data.batch import Inputs
from maskestra.data.ragged import Array, Ragged
from maskestra.data.tokenizer import Tokenizer


@dataclass(frozen=True)
class Prompts:
    """What each text is written from."""

    seed: Tensor  # (texts, width): the state that says which text is wanted
    example: Array  # (texts,): the example that each text is about
    inputs: Inputs
    utterances: Tensor  # (utterances, width), of the whole batch
    tokens: Tensor  # (tokens, width), of the whole batch

    @cached_property
    def own_utterances(self) -> tuple[Tensor, Ragged]:
        """The rows of `utterances` that each text may read, and how they divide."""
        return self.inputs.examples.select(self.example)

    @cached_property
    def own_tokens(self) -> tuple[Tensor, Ragged]:
        """The rows of `tokens` that each text may read, and how they divide."""
        return self.inputs.example_tokens.select(self.example)


class Decoder(nn.Module):
    """Writes texts a token at a time.

    Training calls `teach`, which calls `forward`. Beam search calls `begin`, `step` and `reorder`.
    """

    def __init__(self, tokenizer: Tokenizer) -> None:
        super().__init__()
        self.start = tokenizer.start
        self.end = tokenizer.end
        self.mask = tokenizer.mask

    def forward(self, prompts: Prompts, previous: Tensor, texts: Ragged) -> Tensor:
        """(tokens, vocabulary): the logits that follow each of the true `previous` tokens."""
        raise NotImplementedError

    def begin(self, prompts: Prompts, beams: int) -> Any:
        """The state before the first token. Its rows are each text's beams, text after text."""
        raise NotImplementedError

    def step(self, state: Any, previous: Tensor) -> Tensor:
        """(rows, vocabulary): the logits of each row's next token. It moves `state` on."""
        raise NotImplementedError

    def reorder(self, state: Any, rows: Tensor) -> None:
        """Let each row continue from another beam of the same text."""
        raise NotImplementedError

    def teach(self, prompts: Prompts, tokens: Tensor, lengths: Array) -> tuple[Tensor, Tensor]:
        """Teacher forcing: the logits at each token of true texts and at their ends, and the
        tokens that those logits should pick.

        `tokens` is (texts, longest), and `lengths` says how much of each row is text.
        """
        texts = Ragged(lengths + 1, tokens.device)
        tokens = tokens[:, : texts.longest - 1]
        previous = texts.unpad(nn.functional.pad(tokens, (1, 0), value=self.start))
        last_rows = texts.tensor(texts.offsets[1:] - 1)
        following = torch.roll(previous, -1).index_fill_(0, last_rows, self.end)
        return self(prompts, previous, texts), following
