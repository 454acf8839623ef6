import numpy as np
import pytest
import torch
from planted import batch_of, hearings, network_for
from torch.testing import assert_close

from maskestra.encoders import DAHS2S, Transformer
from maskestra.heads import SummaryHead

DIALOGUES = hearings(3)


def prompted(encoder):
    network = network_for(DIALOGUES, {"summary": SummaryHead()}, encoder=encoder)
    ((_, head, encoded, targets),) = network.serve(batch_of(network, DIALOGUES))
    return head.decoder, head.prompts(encoded, targets), targets


@pytest.mark.parametrize("kind", ["lstm", "pointer", "t5", "bart"])
@torch.no_grad()
def test_stepping_with_reordered_beams_gives_the_logits_of_training(kind, checkpoint):
    encoders = {"lstm": None, "pointer": DAHS2S(embedding=8, hidden=8)}
    decoder, prompts, targets = prompted(
        encoders[kind] if kind in encoders else Transformer(checkpoint=checkpoint(kind))
    )
    taught = decoder.teach(prompts, targets.value, targets.filled)[0].split(
        (targets.filled + 1).tolist()
    )
    state, true = decoder.begin(prompts, 2), torch.full([3], decoder.start)
    for step in range(int(targets.filled.min())):
        # Each text's second beam is the true one; the first is fed noise and then replaced.
        logits = decoder.step(state, torch.stack([torch.full_like(true, 7), true], 1).flatten())
        assert_close(logits[1::2], torch.stack([own[step] for own in taught]), rtol=1e-4, atol=1e-4)
        decoder.reorder(state, torch.tensor([1, 1, 3, 3, 5, 5]))
        true = targets.value[:, step]


@torch.no_grad()
def test_word_attention_is_rescaled_by_utterance_attention_and_sees_coverage():
    decoder, prompts, _ = prompted(DAHS2S(embedding=8, hidden=8))
    source, inputs = decoder.remember(prompts), prompts.inputs
    queries = decoder.queries(torch.randn(2, 8))
    coverage = torch.rand(2, source.by_text.longest)
    found = decoder.attention(queries, coverage, source, np.array([2, 0]))
    for row, text in enumerate([2, 0]):
        for_words, for_utterances = queries[row].chunk(2)
        utterances, words = inputs.examples.owner == text, inputs.example_tokens.owner == text
        keys = decoder.utterance_key(prompts.utterances[utterances])
        beta = ((keys + for_utterances).tanh() @ decoder.vectors[1]).softmax(0)
        covered = coverage[row, : words.sum(), None] * decoder.vectors[2]
        keys = decoder.word_key(prompts.tokens[words])
        alpha = ((keys + for_words + covered).tanh() @ decoder.vectors[0]).softmax(0)
        alpha *= beta.repeat_interleave(torch.from_numpy(inputs.utterances.lengths)[utterances])
        assert_close(found[row, : words.sum()], alpha / alpha.sum())


@torch.no_grad()
def test_with_its_switch_on_the_pointer_writes_only_its_own_dialogues_tokens():
    decoder, prompts, _ = prompted(DAHS2S(embedding=8, hidden=8))
    decoder.switch.bias.fill_(50)
    chances = decoder.step(decoder.begin(prompts, 1), torch.full([3], decoder.start)).exp()
    for text, row in enumerate(chances):
        spoken = prompts.inputs.tokens[prompts.inputs.example_tokens.owner == text].unique()
        assert row[spoken].sum() == pytest.approx(1, abs=1e-5)
        assert row.sum() == pytest.approx(1, abs=1e-5)
