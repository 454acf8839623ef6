import pytest
import torch
from planted import hearings, network_for, prepared

import maskestra
from maskestra import InputError
from maskestra.data.masking import FIRST_ROLE
from maskestra.encoders import DEFAULT, RoleAware
from maskestra.heads import Head, RoleHead, TagHead, WordHead
from maskestra.model.folder import load_model
from maskestra.model.transfer import transfer


def started(run, path, heads, **settings):
    encoder = load_model(run / "model").encoder.unbuilt()
    other = path.with_name("other.jsonl")
    maskestra.write([{"utterances": [{"text": "y", "label": "red", "role": "judge"}]}], other)
    return prepared(str(path), heads, encoder, 0, str(run / "model"), val=str(other), **settings)[0]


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


def test_dropout_can_change_and_the_rest_is_inherited(fit, pretrained, echo, tmp_path):
    flags = [f"--data.train={echo}/val.jsonl", f"--model.init_from={pretrained}/model"]
    flags += ["--model.encoder=RoleAware", "--model.encoder.dropout=0.4"]
    run = fit("tag", tmp_path, *flags, tiny=False)
    encoder = load_model(run / "model").encoder
    assert (type(encoder), encoder.dropout, encoder.hidden) == (RoleAware, 0.4, 16)


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--model.encoder.hidden=32", "sizes"),
        ("--model.encoder.hidden=256", "sizes"),  # the default, which is given all the same
        ("--model.encoder.layers=2", "sizes"),
        ("--model.encoder.lowercase=false", "lowercase"),
        ("--model.encoder=DAHS2S", "holds a RoleAware"),
        (f"--model.encoder={DEFAULT.__name__}", "holds a RoleAware"),
    ],
)
def test_what_cannot_be_obeyed_is_refused(fit, pretrained, echo, tmp_path, flag, message):
    flags = [f"--data.train={echo}/val.jsonl", f"--model.init_from={pretrained}/model"]
    with pytest.raises(InputError, match=message):
        fit("tag", tmp_path / "run", *flags, "--model.encoder=RoleAware", flag, tiny=False)


def test_a_value_that_equals_the_default_is_obeyed(fit, echo, tmp_path):
    data = f"--data.train={echo}/val.jsonl"
    base = fit("pretrain", tmp_path / "base", data, "--model.encoder.dropout=0.3")
    flags = [data, f"--model.init_from={base}/model", "--model.encoder.dropout=0.1"]
    assert load_model(fit("tag", tmp_path / "run", *flags) / "model").encoder.dropout == 0.1


@pytest.mark.parametrize("config", ["summarize", "link"])
def test_a_runs_config_without_init_from_gives_its_twin(fit, pretrained, court, tmp_path, config):
    flags = [f"--data.train={court}/hearings.jsonl", f"--model.init_from={pretrained}/model"]
    brief = ["--trainer.max_steps=1", "--trainer.limit_val_batches=1", "--data.fraction=0.2"]
    run = fit(config, tmp_path / "run", *flags, *brief, "--data.window=32", tiny=False)
    twin = fit(run / "config.yaml", tmp_path / "twin", "--model.init_from=null", tiny=False)
    ours, theirs = (load_model(folder / "model") for folder in (run, twin))
    assert theirs.encoder.describe() == ours.encoder.describe()
    assert (type(theirs.encoder), theirs.recipe.schema.window) == (RoleAware, 32)
    assert not theirs.encoder.own_norm.weight.equal(ours.encoder.own_norm.weight)


@pytest.mark.parametrize("name", Head.registry)
def test_every_head_starts_from_a_saved_one_of_its_kind(name):
    old, new = (network_for(hearings(), {"it": Head.registry[name]()}) for _ in range(2))
    for weight in old.parameters():
        weight.data += 1
    assert "head it. New: none" in transfer(old, new)
    torch.testing.assert_close(new.state_dict(), old.state_dict())
