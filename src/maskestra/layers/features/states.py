"""The states of a frozen checkpoint, as features of utterances."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from maskestra.data.ragged import Array, Ragged
from maskestra.data.state_cache import StateCache
from maskestra.data.tokenizer import Tokenizer
from maskestra.kernels.huggingface import MixedPrecision
from maskestra.kernels.precision import compute_dtype
from maskestra.layers.backbone.model import encoder_of, most_tokens

DEPTHS = (1 / 3, 2 / 3, 1)  # the top layer holds the topic, and lower ones keep the form
PASS_TOKENS = 1024  # that the checkpoint reads at once, with padding


class Standardised(nn.Module):
    """Gives each column a mean of zero and equal spread, and then each row a length of one."""

    mean: Tensor
    spread: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("spread", torch.ones(width))

    def measure(self, states: Tensor) -> None:
        """Take the statistics from the states of some training utterances."""
        spread = states.std(0, correction=0)
        self.mean.copy_(states.mean(0))
        self.spread.copy_(spread + 0.01 * spread.mean() + 1e-4)

    def forward(self, states: Tensor) -> Tensor:
        return normalize((states - self.mean) / self.spread)


class CheckpointStates(nn.Module):
    """Each utterance's mean token state at three depths of a checkpoint that reads it alone."""

    def __init__(self, model: Any, tokenizer: Tokenizer) -> None:
        super().__init__()
        self.backbone = encoder_of(model).requires_grad_(False).eval()
        self.width = len(DEPTHS) * model.config.hidden_size
        self.start, self.end = tokenizer.start, tokenizer.end
        self.room = (most_tokens(model) or 512) - 2  # between the start and the end token
        self.precision = MixedPrecision()
        self.cache_key: str | None = None  # with one, states are kept in the cache under it

    def train(self, mode: bool = True) -> "CheckpointStates":
        """It never drops anything out, so that a state depends on the text alone."""
        return super().train(False)

    @torch.no_grad()
    def forward(self, tokens: Tensor, utterances: Ragged) -> Tensor:
        """(utterances, width), in fp32. An utterance that recurs is read once."""
        ids = tokens.cpu().numpy()
        originals, original_of = utterances.distinct(ids)
        bounds = utterances.offsets
        texts = [ids[bounds[number] : bounds[number + 1]] for number in originals]
        if self.cache_key is None:
            states = self._read(texts)
        else:
            cache = StateCache(f"{self.cache_key} {compute_dtype(self._words)}", self.width)
            kept = cache.states_of(texts, lambda new: self._read(new).cpu().numpy())
            states = utterances.tensor(kept)
        return states.index_select(0, utterances.tensor(original_of))

    @property
    def _words(self) -> Tensor:
        return self.backbone.get_input_embeddings().weight

    def _read(self, texts: Sequence[Array]) -> Tensor:
        """A text that is too long for the checkpoint is read in pieces."""
        pieces = [
            (number, [self.start, *text[start : start + self.room].tolist(), self.end])
            for number, text in enumerate(texts)
            for start in range(0, len(text), self.room)
        ]
        pieces.sort(key=lambda piece: len(piece[1]))
        sums = self._words.new_zeros(len(texts), self.width)
        counts = self._words.new_zeros(len(texts), 1)
        while pieces:
            fitting = max(PASS_TOKENS // len(pieces[-1][1]), 1)
            numbers, passages = zip(*pieces[-fitting:], strict=True)
            del pieces[-fitting:]
            group = Ragged([len(passage) for passage in passages], sums.device)
            owners = group.tensor(np.array(numbers))
            sums.index_add_(0, owners, self._summed_states(np.concatenate(passages), group))
            counts.index_add_(0, owners, group.mask.sum(1, keepdim=True).float())
        return sums / counts

    def _summed_states(self, tokens: Array, group: Ragged) -> Tensor:
        ids, mask = group.pad(group.tensor(tokens), self.end), group.mask

        def layers(rows: slice) -> Sequence[Tensor]:
            inputs = {"input_ids": ids[rows], "attention_mask": mask[rows].long()}
            return self.backbone(**inputs, output_hidden_states=True).hidden_states

        with self.precision.where_possible(self._words, lambda: layers(slice(1))):
            states = layers(slice(None))
        chosen = [states[round(depth * (len(states) - 1))].float() for depth in DEPTHS]
        return torch.cat([(state * mask[..., None]).sum(1) for state in chosen], 1)
