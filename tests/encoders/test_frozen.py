"""The frozen encoder's states against transformers, its cache, and what it must not see."""

import numpy as np
import pytest
import torch
import transformers
from planted import batch_of, hearings, network_for
from torch.testing import assert_close

from maskestra.data.state_cache import StateCache
from maskestra.encoders import Frozen
from maskestra.heads import SentenceHead, TagHead, WordHead
from maskestra.layers.features import blocks


def frozen(checkpoint, dialogues):
    return network_for(dialogues, {"tag": TagHead()}, encoder=Frozen(checkpoint=checkpoint))


@pytest.mark.parametrize("kind", ["bert", "roberta", "distilbert", "deberta"])
@torch.no_grad()
def test_a_state_is_the_mean_of_the_checkpoints_own(checkpoint, kind):
    network = frozen(checkpoint(kind), hearings(2))
    inputs, tokenizer = batch_of(network, hearings(2)).inputs, network.recipe.tokenizer
    found = network.train().encoder.states(inputs.tokens, inputs.utterances)
    reference = transformers.AutoModel.from_pretrained(checkpoint(kind)).eval()
    for state, ids in zip(
        found, inputs.tokens.split(inputs.utterances.lengths.tolist()), strict=True
    ):
        if len(ids) <= network.encoder.states.room:
            passage = torch.tensor([[tokenizer.start, *ids, tokenizer.end]])
            first, last = reference(passage, output_hidden_states=True).hidden_states
            assert_close(state, torch.cat([first, last, last], 2)[0].mean(0), atol=1e-5, rtol=1e-4)


def test_the_end_of_an_utterance_beyond_the_checkpoints_positions_is_read(checkpoint):
    dialogue = {"utterances": [{"text": "the loan " * 50 + end} for end in ("was", "is")]}
    dialogue["utterances"][0]["label"] = "a"
    network = frozen(checkpoint("bert"), [dialogue])
    inputs = batch_of(network, [dialogue]).inputs
    assert inputs.utterances.lengths.min() > 64
    first, second = network.encoder.states(inputs.tokens, inputs.utterances)
    assert not torch.allclose(first, second)


@pytest.mark.parametrize("head", [WordHead(rate=0.3), SentenceHead()])
def test_the_text_of_an_utterance_with_anything_hidden_is_withheld(head):
    network = network_for(hearings(2), {"hiding": head.unbuilt()})
    object.__setattr__(network.recipe, "reads_text", True)
    inputs = batch_of(network, hearings(2)).inputs
    tokens = inputs.tokens.split(inputs.utterances.lengths.tolist())
    is_hidden = [network.recipe.tokenizer.mask in own for own in tokens]
    texts = [utterance.text for dialogue in hearings(2) for utterance in dialogue.utterances]
    assert any(is_hidden) and not all(is_hidden)
    assert inputs.texts == ["" if hidden else x for hidden, x in zip(is_hidden, texts, strict=True)]


def test_neighbours_end_with_the_dialogue_and_repeated_words_are_seen():
    def dialogue(*lines):
        return {"utterances": [{"speaker": who, "text": x, "label": who} for who, x in lines]}

    dialogues = [dialogue(("S", "five tenths"), ("T", "five tenths")), dialogue(("S", "five"))]
    network = frozen(None, dialogues)
    features = network.encoder(batch_of(network, dialogues).inputs).features
    assert (blocks.gram(features["previous_words"]).diag() > 0).tolist() == [False, True, False]
    assert (features["echoes"].sum(1) > 0).tolist() == [True, True, False]


class Counting:
    """Stands in for a checkpoint."""

    def __init__(self):
        self.read = 0

    def __call__(self, texts):
        self.read += len(texts)
        return np.array([[text.sum(), len(text)] for text in texts], np.float32)


@pytest.mark.parametrize("damage", ["none", "emptied", "truncated", "zeroed", "changed"])
def test_the_cache_reads_only_new_text_and_survives_damage(damage, tmp_path, monkeypatch):
    monkeypatch.setenv("MASKESTRA_CACHE", str(tmp_path))
    texts = [np.arange(length) for length in range(1, 400)]
    cache, compute = StateCache("some weights", 2), Counting()
    cache.states_of(texts[:300], compute)
    content = cache.path.read_bytes()
    state = np.array([45, 10], np.float32).tobytes()
    assert state in content
    damaged = {
        "none": content,
        "emptied": b"",
        "truncated": content[: len(content) // 2],
        "zeroed": bytes(len(content)),
        "changed": content.replace(state, bytes(8)),
    }
    cache.path.write_bytes(damaged[damage])
    assert cache.states_of(texts, compute).tolist() == Counting()(texts).tolist()
    assert (compute.read == len(texts)) == (damage == "none")

    compute = Counting()
    cache.states_of(texts, compute)
    assert compute.read == 0
    StateCache("other weights", 2).states_of(texts, compute)
    assert compute.read == len(texts)
