"""LSTM decoders, for the encoders that bring no pretrained one."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from maskestra.data.ragged import Ragged
from maskestra.data.tokenizer import Tokenizer
from maskestra.layers.attention import attend
from maskestra.layers.decoders.base import Decoder, Prompts
from maskestra.layers.dropout import Dropout
from maskestra.layers.embedding import WordOutput
from maskestra.layers.linear import Linear
from maskestra.layers.rnn import LSTM


@dataclass
class BeamState:
    """What an LSTM decoder keeps between the steps of beam search."""

    beams: int
    memory: Any  # shared by a text's beams
    seed: Tensor
    rows: dict[str, Tensor]  # what each beam has of its own


class SeededDecoder(Decoder):
    """An LSTM whose input at every step is the previous word and the seed.

    A subclass says how its states read the dialogue.
    """

    def __init__(
        self, tokenizer: Tokenizer, words: nn.Embedding, width: int, hidden: int, dropout: float
    ) -> None:
        super().__init__(tokenizer)
        self.words = words
        self.seed = nn.Sequential(Linear(width, hidden), nn.Tanh())
        self.lstm = LSTM(words.embedding_dim + hidden, hidden, bidirectional=False)
        self.add_attention(width, hidden)
        self.output = WordOutput(hidden + width, words)
        self.dropout = Dropout(dropout)

    def add_attention(self, width: int, hidden: int) -> None:
        """Make the layers through which the LSTM's states read the dialogue."""
        raise NotImplementedError

    def remember(self, prompts: Prompts) -> Any:
        """The memory that attention reads, which is computed once for each text."""
        raise NotImplementedError

    def read_texts(self, states: Tensor, texts: Ragged, memory: Any) -> Tensor:
        """The logits at every position of true texts."""
        raise NotImplementedError

    def read_step(self, states: Tensor, state: BeamState) -> Tensor:
        """The logits at each beam's current position."""
        raise NotImplementedError

    def forward(self, prompts: Prompts, previous: Tensor, texts: Ragged) -> Tensor:
        seed = self.seed(prompts.seed).index_select(0, texts.owner)
        states = self.lstm(self._inputs(previous, seed), texts)
        return self.read_texts(states, texts, self.remember(prompts))

    def begin(self, prompts: Prompts, beams: int) -> BeamState:
        seed = self.seed(prompts.seed).repeat_interleave(beams, 0)
        rows = {"hidden": torch.zeros_like(seed), "cell": torch.zeros_like(seed)}
        return BeamState(beams, self.remember(prompts), seed, rows)

    def step(self, state: BeamState, previous: Tensor) -> Tensor:
        rows = state.rows
        inputs = self._inputs(previous, state.seed)
        rows["hidden"], rows["cell"] = self.lstm.step(inputs, rows["hidden"], rows["cell"])
        return self.read_step(rows["hidden"], state)

    def reorder(self, state: BeamState, rows: Tensor) -> None:
        state.rows = {name: own[rows] for name, own in state.rows.items()}

    def _inputs(self, previous: Tensor, seed: Tensor) -> Tensor:
        words = self.words(previous).type_as(seed)
        return torch.cat([self.dropout(words), seed], 1)


class LSTMDecoder(SeededDecoder):
    """An LSTM with Luong's general attention over the utterances, as in Wang et al."""

    def add_attention(self, width: int, hidden: int) -> None:
        self.query = Linear(hidden, width, bias=False)

    def remember(self, prompts: Prompts) -> tuple[Tensor, Ragged]:
        rows, by_text = prompts.own_utterances
        return prompts.utterances.index_select(0, rows), by_text

    def read_texts(self, states: Tensor, texts: Ragged, memory: tuple[Tensor, Ragged]) -> Tensor:
        utterances, by_text = memory
        context = attend(self.query(states), texts, utterances, utterances, by_text)
        return self.output(self.dropout(torch.cat([states, context], 1)))

    def read_step(self, states: Tensor, state: BeamState) -> Tensor:
        texts = len(states) // state.beams
        beams = Ragged([state.beams] * texts, states.device)
        return self.read_texts(states, beams, state.memory)
