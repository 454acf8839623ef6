from itertools import product
from types import SimpleNamespace

import pytest
import torch

from maskestra.layers.decoders.base import Decoder
from maskestra.layers.decoders.search import beam_search

MASK, START, END, WORDS = 0, 1, 2, [3, 4]
TEXTS, LONGEST = 6, 5


class Table(Decoder):
    """Each text has logits of its own for every pair of previous tokens."""

    def __init__(self, seed):
        super().__init__(SimpleNamespace(mask=MASK, start=START, end=END))
        self.logits = torch.randn(TEXTS, 5, 5, 5, generator=torch.Generator().manual_seed(seed)) * 2
        self.logits[..., START] = -torch.inf

    def begin(self, prompts, beams):
        return {
            "text": prompts.seed.repeat_interleave(beams),
            "before": torch.full([len(prompts.seed) * beams], START),
        }

    def step(self, state, previous):
        before, state["before"] = state["before"], previous
        return self.logits[state["text"], before, previous]

    def reorder(self, state, rows):
        state["before"] = state["before"][rows]

    def score(self, text, words, power):
        tokens = [START, START, *words, END][: LONGEST + 2]
        triples = list(zip(tokens, tokens[1:], tokens[2:], strict=False))
        return (
            sum(self.logits[text, a, b].log_softmax(0)[c] for a, b, c in triples)
            / len(triples) ** power
        )


def search(decoder, texts, beams, no_repeat=0, power=0.5):
    found = beam_search(
        decoder, SimpleNamespace(seed=torch.tensor(texts)), beams, LONGEST, no_repeat, power
    )
    return [tuple(row[row >= 0].tolist()) for row in found]


@pytest.mark.parametrize(("seed", "power"), [(0, 0), (1, 0.5), (2, 1), (3, 1)])
@pytest.mark.parametrize("no_repeat", [0, 1, 2, 3])
def test_a_beam_wide_enough_finds_the_best_of_all_texts(seed, power, no_repeat):
    def allowed(words):
        runs = [words[i : i + no_repeat] for i in range(len(words) - no_repeat + 1)]
        return not no_repeat or len(set(runs)) == len(runs)

    decoder = Table(seed)
    every = [w for n in range(1, LONGEST + 1) for w in product(WORDS, repeat=n) if allowed(w)]
    best = [
        max(every, key=lambda words: decoder.score(text, words, power)) for text in range(TEXTS)
    ]
    assert search(decoder, range(TEXTS), 64, no_repeat, power) == best


@pytest.mark.parametrize("beams", [1, 2, 3])
def test_a_batch_gives_what_each_text_gives_alone(beams):
    decoder = Table(0)
    assert search(decoder, range(TEXTS), beams) == [
        search(decoder, [t], beams)[0] for t in range(TEXTS)
    ]
