import pytest
import torch
from planted import hearings, network_for

import maskestra
from maskestra import InputError
from maskestra.data.masking import FIRST_ROLE
from maskestra.encoders import DAHS2S, DEFAULT, RoleAware
from maskestra.heads import RoleHead, TagHead, WordHead
from maskestra.model.folder import load_model
from maskestra.model.transfer import transfer
from maskestra.training.datamodule import DialogueData
from maskestra.training.module import Maskestra


def started(run, path, heads, encoder=None, **settings):
    module = Maskestra(encoder or DEFAULT(), heads, init_from=str(run / "model"), **settings)
    module.prepare(DialogueData(str(path), str(path)), "fit")
    return module.network


def test_it_brings_the_tokenizer_encoder_and_fitting_heads_and_takes_in_new_roles(
    pretrained, tmp_path, caplog
):
    dialogues = hearings()
    dialogues[0].utterances[0]["role"] = role = (
        "bailiff of the second chamber of the high court of appeal"
    )
    maskestra.write(dialogues, tmp_path / "new.jsonl")
    heads = {"role": RoleHead(), "word": WordHead(), "tag": TagHead()}
    saved = load_model(pretrained / "model")
    network = started(pretrained, tmp_path / "new.jsonl", heads, without=["word"])

    assert network.recipe.tokenizer.json == saved.recipe.tokenizer.json
    assert network.recipe.schema.roles.names == (*saved.recipe.schema.roles.names, role)
    assert len(network.encoder.roles.weight) == FIRST_ROLE + 5
    old = saved.state_dict()
    for name, tensor in network.state_dict().items():
        assert name.startswith("head.tag") or tensor[: len(old[name])].equal(old[name]), name
    assert (
        f"Loaded: tokenizer, encoder RoleAware, head role. New: head tag, roles ({role})."
        in caplog.text
    )


def test_a_taggers_rows_follow_their_labels_names(tagger, tmp_path):
    utterances = [{"text": "x", "label": label} for label in ("amber", "red", "green")]
    maskestra.write([{"utterances": utterances}], tmp_path / "new.jsonl")
    old = load_model(tagger / "model").heads["tag"]
    new = started(tagger, tmp_path / "new.jsonl", {"tag": TagHead()}).heads["tag"]
    assert new.labels.names == ("amber", "green", "red")
    for label in ("green", "red"):
        rows = (head.classifier.weight[head.labels.index(label)] for head in (old, new))
        assert next(rows).equal(next(rows))


def test_a_crfs_transitions_follow_their_labels_names():
    def chained(labels):
        dialogues = [{"utterances": [{"text": "a", "label": label} for label in labels]}]
        return network_for(dialogues, {"tag": TagHead(crf=True)})

    old, new = chained("bcd"), chained("abd")
    old.heads["tag"].chain.transitions.data = torch.arange(1.0, 10).view(3, 3)
    transfer(old, new)
    assert new.heads["tag"].chain.transitions.tolist() == [[0, 0, 0], [0, 1, 3], [0, 7, 9]]


def test_dropout_can_change_but_sizes_cannot(pretrained, echo):
    network = started(pretrained, echo / "val.jsonl", {"tag": TagHead()}, RoleAware(dropout=0.4))
    assert (network.encoder.dropout, network.encoder.hidden) == (0.4, 16)
    refused = [RoleAware(hidden=32), RoleAware(layers=3), RoleAware(lowercase=False), DAHS2S()]
    for encoder, message in zip(
        refused, ["sizes", "sizes", "lowercase", "holds a RoleAware"], strict=True
    ):
        with pytest.raises(InputError, match=message):
            started(pretrained, echo / "val.jsonl", {"tag": TagHead()}, encoder)
