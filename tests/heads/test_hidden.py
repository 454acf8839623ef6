"""Hidden means hidden: change the hidden value, and what the head sees stays the same."""

from copy import deepcopy

import numpy as np
import pytest
import torch
from planted import all_heads, batch_of, hearings, masked_of, network_for

from maskestra.corpora.hearings import ROLES
from maskestra.data.words import Mark
from maskestra.heads import TagHead

DIALOGUES = hearings(20)
SEEDS = range(8)


@pytest.fixture(scope="module")
def network():
    return network_for(DIALOGUES)


@torch.no_grad()
def seen_by(network, name, dialogue, seed, heads=None):
    """Everything that the head is handed but its answers, and those answers."""
    batch = batch_of(network, [dialogue], seed, heads or [name])
    ((encoded, targets),) = [given for head, _, *given in network.serve(batch) if head == name]
    inputs = encoded.inputs
    tensors = [encoded.tokens, encoded.own, encoded.in_context, encoded.knowledge, targets.index]
    tensors += [inputs.tokens, inputs.roles, inputs.speakers, inputs.turns]
    return [None if t is None else t.tolist() for t in tensors], targets


def assert_hidden(network, name, dialogue, changed, seed=0, heads=None):
    before, old = seen_by(network, name, dialogue, seed, heads)
    after, new = seen_by(network, name, changed, seed, heads)
    answers = [x.value if x.choices is None else x.choices.probabilities for x in (old, new)]
    assert answers[0].tolist() != answers[1].tolist()
    assert before == after


@pytest.mark.parametrize("seed", SEEDS)
def test_word(network, seed):
    words = np.array(["the", "rate", "qzx", "was", "is", "jkv"] * 4)  # two are of several subwords
    dialogue = {"utterances": [{"text": " ".join(words)}]}
    (masked,) = masked_of(network, [dialogue], seed, ["word"])
    word_of = np.cumsum(masked.example.marks & Mark.WORD_START != 0) - 1
    hidden = np.unique(word_of[masked.targets["word"].index])
    assert ((masked.tokens == network.recipe.tokenizer.mask) == np.isin(word_of, hidden)).all()
    others = {"the": "a", "rate": "the", "was": "the", "is": "the", "qzx": "zqx", "jkv": "kjv"}
    words[hidden] = [others[word] for word in words[hidden]]  # of as many subwords
    assert_hidden(network, "word", dialogue, {"utterances": [{"text": " ".join(words)}]}, seed)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("speaker", ["a stranger", "the previous one", None])
def test_role_with_its_speaker(network, seed, speaker):
    dialogue = deepcopy(max(DIALOGUES, key=lambda d: len(d.utterances)))
    if speaker is None:  # then the roles are all that tells speakers apart
        for utterance in dialogue.utterances:
            del utterance["speaker"]
    changed = deepcopy(dialogue)
    for number in seen_by(network, "role", dialogue, seed)[1].index.tolist():
        utterance = changed.utterances[number]
        utterance["role"] = ROLES[ROLES.index(utterance.role) - 1]
        previous = dialogue.utterances[number - 1].speaker
        utterance["speaker"] = previous if speaker == "the previous one" else speaker
    assert_hidden(network, "role", dialogue, changed, seed)


@pytest.mark.parametrize("seed", SEEDS)
def test_sentence_with_its_length(network, seed):
    dialogue, changed = DIALOGUES[seed], deepcopy(DIALOGUES[seed])
    (number,) = seen_by(network, "sentence", dialogue, seed)[1].index.tolist()
    changed.utterances[number]["text"] = "Something else, under Article 12, " * 5
    assert_hidden(network, "sentence", dialogue, changed, seed, ["sentence", "reference"])


@pytest.mark.parametrize("name", ["Article 58", "ARTICLE-44", "article\n 17"])
def test_reference_with_its_spoken_names_and_its_text(network, name):
    def citing(id, spoken):
        return {"utterances": [{"text": f"I rely on {spoken} here."}], "references": [id]}

    assert_hidden(
        network, "reference", citing("article-12", "Article 12"), citing("article-23", name)
    )
    (masked,) = masked_of(network, [citing("article-12", name)], heads=["reference"])
    assert (masked.tokens == network.recipe.tokenizer.mask).sum() == 1


def test_tag_sees_no_label_and_no_reference(network):
    changed = {**deepcopy(DIALOGUES[0]), "references": ["article-58"]}
    for utterance in changed["utterances"]:
        utterance["label"] = "interest"
    assert_hidden(network, "tag", DIALOGUES[0], changed)


def test_tag_reads_references_when_told_to():
    network = network_for(DIALOGUES, {"tag": TagHead(use_references=True)})
    views = [
        seen_by(network, "tag", {**DIALOGUES[0], "references": [id]}, 0)[0]
        for id in ("article-12", "article-58")
    ]
    assert views[0] != views[1]


def test_speakers_names_are_never_seen(network):
    renamed = deepcopy(DIALOGUES[0])
    for utterance in renamed.utterances:
        utterance["speaker"] = utterance.speaker[::-1] + "!"
    assert seen_by(network, "tag", DIALOGUES[0], 0)[0] == seen_by(network, "tag", renamed, 0)[0]


@pytest.mark.parametrize("seed", SEEDS)
def test_other_heads_take_no_target_from_a_hidden_utterance(network, seed):
    batch = batch_of(network, DIALOGUES, seed)
    hidden, utterances = batch.targets["sentence"].index, batch.inputs.utterances
    assert len(hidden) == len(DIALOGUES)
    assert (utterances.lengths[hidden] == 1).all()
    assert (batch.inputs.tokens[batch.targets["word"].index] == network.recipe.tokenizer.mask).all()
    others = [
        utterances.owner[batch.targets["word"].index],
        *(batch.targets[h].index for h in ("role", "tag")),
    ]
    assert not torch.isin(torch.cat(others), hidden).any()


def test_the_order_of_heads_changes_no_mask(network):
    names = list(all_heads())
    forwards, backwards = (
        batch_of(network, DIALOGUES, heads=order) for order in (names, names[::-1])
    )
    assert forwards.inputs.tokens.equal(backwards.inputs.tokens)
    assert all(forwards.targets[n].index.equal(backwards.targets[n].index) for n in names)


@pytest.mark.parametrize("name", ["word", "role"])
def test_fifteen_percent_are_hidden(network, name):
    hidden = total = 0
    for seed in range(20):
        for masked in masked_of(network, DIALOGUES, seed, [name]):
            index = masked.targets[name].index if masked.targets else []
            units = (
                masked.example.marks & Mark.WORD_START != 0 if name == "word" else masked.roles >= 0
            )
            hidden, total = hidden + units[index].sum(), total + units.sum()
    assert hidden / total == pytest.approx(0.15, abs=0.01)
