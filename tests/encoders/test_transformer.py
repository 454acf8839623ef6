import json
import shutil

import pytest
import torch
import transformers
from checkpoints import SETTINGS
from planted import batch_of, hearings, network_for
from torch.testing import assert_close

import maskestra
from maskestra import InputError
from maskestra.encoders import Transformer
from maskestra.heads import SummaryHead, TagHead
from maskestra.model.folder import load_model, save_model
from maskestra.model.transfer import inherited_encoder, transfer

DIALOGUES = hearings(3)


def tagger_on(folder, **settings):
    return network_for(
        DIALOGUES, {"tag": TagHead()}, encoder=Transformer(checkpoint=str(folder), **settings)
    )


@pytest.mark.parametrize("kind", SETTINGS)
@torch.no_grad()
def test_in_bf16_token_states_are_those_of_fp32_to_its_rounding(checkpoint, kind):
    network = tagger_on(checkpoint(kind), passage_tokens=24)
    for weight in network.encoder.backbone.parameters():
        if weight.ndim > 1:
            weight.normal_(std=0.2)  # as it starts, attention is even and adds little
    inputs = batch_of(network, DIALOGUES).inputs
    exact = network.encoder(inputs).tokens
    with torch.autocast("cpu", torch.bfloat16):
        found = network.encoder(inputs).tokens.float()
    assert (found - exact).norm() < 0.02 * (exact - exact.mean(0)).norm()


@pytest.mark.parametrize("kind", SETTINGS)
@torch.no_grad()
def test_token_states_are_the_checkpoints_own_for_each_passage_alone(checkpoint, kind):
    network = tagger_on(checkpoint(kind), passage_tokens=24)
    long = {"utterances": [{"text": "the loan " * 40, "label": "none"}, {"text": ""}]}
    inputs, tokenizer = batch_of(network, [*DIALOGUES, long]).inputs, network.recipe.tokenizer
    model = transformers.AutoModel.from_pretrained(checkpoint(kind)).eval()
    opener = [] if model.config.is_encoder_decoder else [tokenizer.start]
    model, room = model if opener else model.get_encoder(), 24 - len(opener)

    passages = []  # of (token, whether it was spoken)
    for number, tokens in enumerate(inputs.tokens.split(inputs.utterances.lengths.tolist())):
        said = [(token, True) for token in tokens.tolist()] + [(tokenizer.end, False)]
        if number not in inputs.examples.offsets and len(passages[-1] + said) <= room:
            passages[-1] += said
        else:
            passages += [said[start : start + room] for start in range(0, len(said), room)]
    expected = []
    for passage in passages:
        ids, spoken = zip(*passage, strict=True)
        states = model(input_ids=torch.tensor([[*opener, *ids]])).last_hidden_state[0]
        expected.append(states[len(opener) :][list(spoken)])
    assert_close(network.encoder(inputs).tokens, torch.cat(expected), rtol=1e-4, atol=1e-4)


def test_a_passage_never_outgrows_the_checkpoints_positions(checkpoint):
    network = tagger_on(checkpoint("roberta"))
    batch = batch_of(network, [{"utterances": [{"text": "loan " * 200, "label": "none"}]}])
    assert network(batch)["tag"].total.isfinite()


def test_a_tagger_holds_no_decoder_and_a_summariser_made_from_it_gets_the_pretrained_one(
    checkpoint,
):
    tagger = tagger_on(checkpoint("t5"))
    assert not [name for name in tagger.state_dict() if "decoder" in name]
    encoder = inherited_encoder(tagger.encoder, Transformer, {})
    writer = network_for(DIALOGUES, {"summary": SummaryHead()}, encoder=encoder)
    transfer(tagger, writer)
    pretrained = transformers.AutoModelForSeq2SeqLM.from_pretrained(checkpoint("t5"))
    assert_close(writer.heads["summary"].decoder.model.state_dict(), pretrained.state_dict())


def test_a_checkpoint_that_lacks_weights_is_refused(checkpoint, tmp_path):
    folder = shutil.copytree(checkpoint("bert"), tmp_path / "checkpoint")
    config = json.loads((folder / "config.json").read_text()) | {"num_hidden_layers": 2}
    (folder / "config.json").write_text(json.dumps(config))
    with pytest.raises(InputError, match=r"lacks the weights encoder\.layer\.1"):
        tagger_on(folder)


@pytest.mark.parametrize("kind", ["bert", "t5"])
def test_it_pretrains_fine_tunes_at_its_own_rate_and_predicts_without_its_checkpoint(
    fit, court, checkpoint, tmp_path, caplog, kind
):
    folder = shutil.copytree(checkpoint(kind), tmp_path / "checkpoint")
    data = [
        f"--data.train={court}/hearings.jsonl",
        f"--data.references={court}/articles.jsonl",
        "--trainer.max_steps=3",
    ]
    encoder = ["--model.encoder=Transformer", f"--model.encoder.checkpoint={folder}"]
    base = fit("pretrain", tmp_path / "base", *data, *encoder, tiny=False)
    shutil.rmtree(folder)
    flags = [
        f"--model.init_from={base}/model",
        "--model.heads.summary.most_tokens=8",
        encoder[0],
        "--model.encoder.learning_rate=0",
    ]
    run = fit("summarize", tmp_path / "run", *data, *flags, tiny=False)
    assert "the decoder of head summary (from sentence)" in caplog.text

    before, after = (load_model(r / "model").encoder for r in (base, run))
    assert_close(after.backbone.state_dict(), before.backbone.state_dict(), rtol=0, atol=0)
    assert not after.own_norm.weight.equal(before.own_norm.weight)
    (result,) = maskestra.load(run / "model").predict(DIALOGUES[:1])
    assert isinstance(result.predicted["summary"], str)


def test_a_checkpoints_code_is_never_run(checkpoint, tmp_path):
    folder = shutil.copytree(checkpoint("bert"), tmp_path / "checkpoint")
    (folder / "custom.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    remote = {
        "auto_map": dict.fromkeys(("AutoConfig", "AutoModel"), "custom.Thing"),
        "_attn_implementation_internal": "no-such-kernel",
    }
    config = json.loads((folder / "config.json").read_text()) | remote
    (folder / "config.json").write_text(json.dumps(config))
    save_model(tagger_on(folder), tmp_path / "model")

    saved = json.loads((tmp_path / "model/config.json").read_text())
    saved["encoder"]["learnt"]["config"] |= remote
    (tmp_path / "model/config.json").write_text(json.dumps(saved))
    assert (
        load_model(tmp_path / "model").encoder.backbone.config._attn_implementation == "maskestra"
    )

    (folder / "config.json").write_text(json.dumps(config | {"model_type": "custom"}))
    with pytest.raises(InputError, match="no architecture that transformers itself holds"):
        network_for(
            DIALOGUES, {"summary": SummaryHead()}, encoder=Transformer(checkpoint=str(folder))
        )
    assert not (tmp_path / "ran").exists()
