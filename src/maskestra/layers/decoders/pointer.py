"""The decoder of Cohan et al. (2018), with utterances for their sections."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from maskestra.data.ragged import Array, Ragged
from maskestra.kernels.activations import additive_scores
from maskestra.kernels.precision import without_autocast
from maskestra.layers.decoders.base import Prompts
from maskestra.layers.decoders.lstm import BeamState, SeededDecoder
from maskestra.layers.linear import Linear

ATTENTION = 64  # the width in which attention is scored


@dataclass(frozen=True)
class Source:
    """The dialogue that each text is written from, end to end."""

    words: Tensor  # (words, width)
    word_keys: Tensor  # (words, ATTENTION)
    ids: Tensor  # (words,): the tokens after masking, which are what can be copied
    by_text: Ragged  # the words, by text
    utterance_of: Tensor  # (words,) into the utterances
    utterance_keys: Tensor  # (utterances, ATTENTION)
    utterances_by_text: Ragged


class PointerDecoder(SeededDecoder):
    """Discourse-aware attention over words, with coverage, and a switch that copies from them."""

    def add_attention(self, width: int, hidden: int) -> None:
        self.word_key = Linear(width, ATTENTION)
        self.utterance_key = Linear(width, ATTENTION)
        self.queries = Linear(hidden, 2 * ATTENTION, bias=False)
        self.vectors = nn.Parameter(torch.randn(3, ATTENTION) * ATTENTION**-0.5)
        self.switch = Linear(hidden + width, 1)

    def remember(self, prompts: Prompts) -> Source:
        inputs = prompts.inputs
        word_rows, by_text = prompts.own_tokens
        utterance_rows, utterances_by_text = prompts.own_utterances
        words = prompts.tokens.index_select(0, word_rows)
        utterances = prompts.utterances.index_select(0, utterance_rows)

        # Each text's utterances start at one row of the batch, and at another of the source.
        shifts = utterances_by_text.offsets[:-1] - inputs.examples.offsets[prompts.example]
        utterance_of = inputs.utterances.owner[word_rows] + by_text.tensor(shifts)[by_text.owner]
        return Source(
            words=words,
            word_keys=self.word_key(words).float(),
            ids=inputs.tokens[word_rows],
            by_text=by_text,
            utterance_of=utterance_of,
            utterance_keys=self.utterance_key(utterances).float(),
            utterances_by_text=utterances_by_text,
        )

    def attention(self, queries: Tensor, coverage: Tensor, source: Source, texts: Array) -> Tensor:
        """The attention of some texts at one step, (texts, most words). Each row sums to one.

        A word's weight is rescaled by its utterance's. Its score also sees its coverage, which is
        the attention that it has had so far.
        """
        word_queries, utterance_queries = queries.float().chunk(2, 1)
        word_vector, utterance_vector, coverage_vector = self.vectors

        utterance_rows, utterances = source.utterances_by_text.select(texts)
        keys = source.utterance_keys.index_select(0, utterance_rows)
        keys = keys + utterance_queries.index_select(0, utterances.owner)
        utterance_scores = additive_scores(keys, utterance_vector)

        word_rows, words = source.by_text.select(texts)
        covered = words.unpad(coverage[:, : words.longest])
        keys = source.word_keys.index_select(0, word_rows)
        keys = keys + word_queries.index_select(0, words.owner)
        keys = keys + covered[:, None] * coverage_vector
        word_scores = additive_scores(keys, word_vector)

        # Adding the utterance's score before the softmax multiplies by its weight after it.
        shifts = utterances.offsets[:-1] - source.utterances_by_text.offsets[texts]
        utterance_of = source.utterance_of[word_rows] + words.tensor(shifts)[words.owner]
        scores = word_scores + utterance_scores.index_select(0, utterance_of)
        weights = words.pad(scores, -torch.inf).softmax(1)
        return nn.functional.pad(weights, (0, coverage.shape[1] - words.longest))

    def read_texts(self, states: Tensor, texts: Ragged, memory: Source) -> Tensor:
        order, inverse = (index[0] for index in texts.by_time)
        longest_first = np.argsort(-texts.lengths, kind="stable")
        coverage = memory.word_keys.new_zeros(len(texts), memory.by_text.longest)
        all_weights = []
        for queries in self.queries(states)[order].split(texts.steps):
            running = len(queries)
            coverage = coverage[:running]
            weights = self.attention(queries, coverage, memory, longest_first[:running])
            coverage = coverage + weights
            all_weights.append(weights)
        return self._generate_or_copy(states, torch.cat(all_weights)[inverse], texts, memory)

    def read_step(self, states: Tensor, state: BeamState) -> Tensor:
        source: Source = state.memory
        beams = Ragged([state.beams] * len(source.by_text), states.device)
        coverage = state.rows.get("coverage")
        if coverage is None:
            coverage = source.word_keys.new_zeros(len(states), source.by_text.longest)
        texts = np.repeat(np.arange(len(beams)), state.beams)
        weights = self.attention(self.queries(states), coverage, source, texts)
        state.rows["coverage"] = coverage + weights
        return self._generate_or_copy(states, weights, beams, source)

    def _generate_or_copy(
        self, states: Tensor, weights: Tensor, texts: Ragged, source: Source
    ) -> Tensor:
        """The log-probability of each token, which may be generated or copied."""
        with without_autocast(states):
            words = source.by_text.pad(source.words.float())
            context = texts.unpad(texts.pad(weights) @ words)
        features = self.dropout(torch.cat([states, context.type_as(states)], 1))
        copying = self.switch(features).float().sigmoid()
        generated = self.output(features).float().softmax(1) * (1 - copying)
        ids = source.by_text.pad(source.ids)[texts.owner]
        probabilities = generated.scatter_add(1, ids, weights * copying)
        return (probabilities + 1e-20).log()
