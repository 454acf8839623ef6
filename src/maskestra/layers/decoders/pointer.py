"""The decoder of Cohan et al. (2018), with utterances for their sections."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from maskestra.data.ragged import Ragged
from maskestra.layers.decoders.base import Prompts
from maskestra.layers.decoders.lstm import SeededDecoder, Writing
from maskestra.layers.linear import Linear

ATTENTION = 64  # the width in which attention is scored


@dataclass(frozen=True)
class Source:
    """Each text's dialogue, end to end."""

    words: Tensor  # (words, width)
    word_keys: Tensor  # (words, ATTENTION)
    ids: Tensor  # (words,): the masked tokens, which are what can be copied
    by_text: Ragged  # of the words
    utterance_of: Tensor  # (words,) into the utterances
    utterance_keys: Tensor  # (utterances, ATTENTION)
    utterances_by_text: Ragged


def _scores(keys: Tensor, vector: Tensor) -> Tensor:
    """tanh(keys) @ vector, up to a constant that the softmax ignores. A sigmoid is quicker."""
    with torch.autocast(keys.device.type, enabled=False):
        return (2 * keys).sigmoid() @ (2 * vector)


class PointerDecoder(SeededDecoder):
    """Discourse-aware attention over words, with coverage, and a switch that copies from them."""

    def add_attention(self, width: int, hidden: int) -> None:
        self.word_key, self.utterance_key = Linear(width, ATTENTION), Linear(width, ATTENTION)
        self.queries = Linear(hidden, 2 * ATTENTION, bias=False)
        self.vectors = nn.Parameter(torch.randn(3, ATTENTION) * ATTENTION**-0.5)
        self.switch = Linear(hidden + width, 1)

    def remember(self, prompts: Prompts) -> Source:
        (words, by_text), (utterances, utterances_by_text) = (
            prompts.own_tokens,
            prompts.own_utterances,
        )
        states = prompts.tokens.index_select(0, words)
        first = prompts.inputs.examples.offsets[prompts.example]
        shift = by_text.tensor(utterances_by_text.offsets[:-1] - first)[by_text.owner]
        return Source(
            words=states,
            word_keys=self.word_key(states).float(),
            ids=prompts.inputs.tokens[words],
            by_text=by_text,
            utterance_of=prompts.inputs.utterances.owner[words] + shift,
            utterance_keys=self.utterance_key(
                prompts.utterances.index_select(0, utterances)
            ).float(),
            utterances_by_text=utterances_by_text,
        )

    def attention(
        self, queries: Tensor, coverage: Tensor, source: Source, texts: np.ndarray
    ) -> Tensor:
        """One step of some texts: (texts, most words), summing to one over each text's words.

        A word's weight is rescaled by its utterance's, and its score sees how much attention it
        has had so far.
        """
        for_words, for_utterances = queries.float().chunk(2, 1)
        word_vector, utterance_vector, coverage_vector = self.vectors
        rows, askers = source.utterances_by_text.select(texts)
        keys = source.utterance_keys.index_select(0, rows) + for_utterances.index_select(
            0, askers.owner
        )
        by_utterance = _scores(keys, utterance_vector)

        words, owners = source.by_text.select(texts)
        covered = owners.unpad(coverage[:, : owners.longest])[:, None] * coverage_vector
        keys = (
            source.word_keys.index_select(0, words)
            + for_words.index_select(0, owners.owner)
            + covered
        )
        shift = askers.tensor(askers.offsets[:-1] - source.utterances_by_text.offsets[texts])
        # Adding the utterance's score before the softmax multiplies by its weight after it.
        scores = _scores(keys, word_vector) + by_utterance.index_select(
            0, source.utterance_of[words] + shift[owners.owner]
        )
        weights = owners.pad(scores, -torch.inf).softmax(1)
        return nn.functional.pad(weights, (0, coverage.shape[1] - owners.longest))

    def read_texts(self, states: Tensor, texts: Ragged, memory: Source) -> Tensor:
        order, inverse = (index[0] for index in texts.by_time)
        longest_first = np.argsort(-texts.lengths, kind="stable")
        coverage = memory.word_keys.new_zeros(len(texts), memory.by_text.longest)
        weights = []
        for queries in self.queries(states)[order].split(texts.steps):
            coverage = coverage[: len(queries)]
            weights.append(self.attention(queries, coverage, memory, longest_first[: len(queries)]))
            coverage = coverage + weights[-1]
        return self._mixture(states, torch.cat(weights)[inverse], texts, memory)

    def read_step(self, states: Tensor, state: Writing) -> Tensor:
        source: Source = state.memory
        beams = Ragged([state.beams] * len(source.by_text), states.device)
        coverage = state.rows.get("coverage")
        if coverage is None:
            coverage = source.word_keys.new_zeros(len(states), source.by_text.longest)
        texts = np.repeat(np.arange(len(beams)), state.beams)
        weights = self.attention(self.queries(states), coverage, source, texts)
        state.rows["coverage"] = coverage + weights
        return self._mixture(states, weights, beams, source)

    def _mixture(self, states: Tensor, weights: Tensor, texts: Ragged, source: Source) -> Tensor:
        """Log-probabilities of generating a token or copying it."""
        with torch.autocast(states.device.type, enabled=False):
            context = texts.unpad(texts.pad(weights) @ source.by_text.pad(source.words.float()))
        features = self.dropout(torch.cat([states, context.to(states.dtype)], 1))
        copying = self.switch(features).float().sigmoid()
        generated = self.output(features).float().softmax(1) * (1 - copying)
        ids = source.by_text.pad(source.ids)[texts.owner]
        return (generated.scatter_add(1, ids, weights * copying) + 1e-20).log()
