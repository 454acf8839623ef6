"""Decoders: text from a dialogue's utterance states."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from maskestra.data.ragged import Ragged
from maskestra.data.tokenizer import Tokenizer
from maskestra.layers.attention import attend
from maskestra.layers.dropout import Dropout
from maskestra.layers.embedding import Embedding, WordOutput
from maskestra.layers.linear import Linear
from maskestra.layers.lstm import LSTM


@dataclass(frozen=True)
class Prompts:
    """What each text is written from."""

    seed: Tensor  # (texts, width): the state that says which text is wanted
    memory: Tensor  # (rows, width): the states that each text attends to, end to end
    by_text: Ragged


class Decoder(nn.Module):
    """The contract: `forward` for training, `begin` and `step` for generation."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        super().__init__()
        self.start, self.end = tokenizer.start, tokenizer.end

    def forward(self, prompts: Prompts, previous: Tensor, texts: Ragged) -> Tensor:
        """(tokens, vocabulary): the logits that follow each of the true `previous` tokens."""
        raise NotImplementedError

    def begin(self, prompts: Prompts) -> Any:
        raise NotImplementedError

    def step(self, state: Any, previous: Tensor) -> tuple[Tensor, Any]:
        """(texts, vocabulary): the logits of each text's next token. And the new state."""
        raise NotImplementedError

    def teach(self, prompts: Prompts, tokens: Tensor, lengths: Any) -> tuple[Tensor, Tensor]:
        """The logits for true texts and for their ends, and the tokens that they should pick.

        `tokens` is (texts, longest), and `lengths` says how much of each row is text.
        """
        texts = Ragged(lengths + 1, tokens.device)
        tokens = tokens[:, : texts.longest - 1]
        previous = texts.unpad(nn.functional.pad(tokens, (1, 0), value=self.start))
        following = previous.roll(-1).index_fill_(0, texts.tensor(texts.offsets[1:] - 1), self.end)
        return self(prompts, previous, texts), following

    def generate(self, prompts: Prompts, most_tokens: int) -> list[list[int]]:
        """The likeliest token at each step, up to the end of each text."""
        state = self.begin(prompts)
        previous = prompts.seed.new_full((len(prompts.seed),), self.start, dtype=torch.int64)
        written = []
        for _ in range(most_tokens):
            logits, state = self.step(state, previous)
            previous = torch.where(previous == self.end, self.end, logits.argmax(1))
            written.append(previous)
            if (previous == self.end).all():
                break
        return [[t for t in text if t != self.end] for text in torch.stack(written, 1).tolist()]


class LSTMDecoder(Decoder):
    """An LSTM with Luong's general attention. The seed joins its input at every step."""

    def __init__(
        self, tokenizer: Tokenizer, words: Embedding, width: int, hidden: int, dropout: float
    ) -> None:
        super().__init__(tokenizer)
        self.words = words
        self.seed = nn.Sequential(Linear(width, hidden), nn.Tanh())
        self.lstm = LSTM(words.embedding_dim + hidden, hidden, bidirectional=False)
        self.query = Linear(hidden, width, bias=False)
        self.output = WordOutput(hidden + width, words)
        self.dropout = Dropout(dropout)

    def forward(self, prompts: Prompts, previous: Tensor, texts: Ragged) -> Tensor:
        inputs = self._inputs(previous, self.seed(prompts.seed).index_select(0, texts.owner))
        return self._logits(self.lstm(inputs, texts), texts, prompts)

    def begin(self, prompts: Prompts) -> Any:
        seed = self.seed(prompts.seed)
        return prompts, seed, torch.zeros_like(seed), torch.zeros_like(seed)

    def step(self, state: Any, previous: Tensor) -> tuple[Tensor, Any]:
        prompts, seed, hidden, cell = state
        hidden, cell = self.lstm.step(self._inputs(previous, seed), hidden, cell)
        one_each = Ragged(np.ones(len(seed)), seed.device)
        return self._logits(hidden, one_each, prompts), (prompts, seed, hidden, cell)

    def _inputs(self, previous: Tensor, seed: Tensor) -> Tensor:
        return torch.cat([self.dropout(self.words(previous).to(seed.dtype)), seed], 1)

    def _logits(self, states: Tensor, texts: Ragged, prompts: Prompts) -> Tensor:
        context = attend(self.query(states), texts, prompts.memory, prompts.memory, prompts.by_text)
        return self.output(self.dropout(torch.cat([states, context], 1)))
