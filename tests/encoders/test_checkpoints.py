"""A Hugging Face checkpoint either works, or is refused with one message when it is opened."""

import json
import shutil
from pathlib import Path

import pytest
import torch
import transformers
from checkpoints import SETTINGS, make_checkpoint
from planted import batch_of, hearings, network_for
from safetensors.torch import load_file, save_file
from torch.testing import assert_close

from maskestra import InputError
from maskestra.encoders import Transformer
from maskestra.heads import SummaryHead, TagHead, WordHead
from maskestra.model.folder import load_model, save_model
from maskestra.model.predictor import Predictor

DIALOGUES = hearings(2)


def network_on(folder):
    heads = {"tag": TagHead(), "word": WordHead(), "summary": SummaryHead(most_tokens=4)}
    return network_for(DIALOGUES, heads, encoder=Transformer(checkpoint=str(folder)))


def token_states(network):
    with torch.no_grad():
        return network.encoder(batch_of(network, DIALOGUES, heads=["tag"]).inputs).tokens


@pytest.fixture
def copy_of(checkpoint, tmp_path):
    return lambda kind: Path(shutil.copytree(checkpoint(kind), tmp_path / "checkpoint"))


def remove_key(path, key):
    settings = json.loads(path.read_text())
    del settings[key]
    path.write_text(json.dumps(settings))


@pytest.mark.parametrize("kind", SETTINGS)
def test_it_trains_in_bf16_and_predicts_the_same_after_saving(checkpoint, tmp_path, kind):
    network = network_on(checkpoint(kind))
    with torch.autocast("cpu", torch.bfloat16):
        losses = network.train()(batch_of(network, DIALOGUES))
    sum(loss.total for loss in losses.values()).backward()
    matrices = [weight for weight in network.encoder.backbone.parameters() if weight.ndim == 2]
    reached = [weight.grad for weight in matrices if weight.grad is not None]
    assert len(reached) >= len(matrices) - 2  # XLNet's segments are not used
    assert all(gradient.isfinite().all() for gradient in reached)

    save_model(network.eval(), tmp_path / "model")
    loaded = load_model(tmp_path / "model")
    before, after = (list(Predictor(n).predict(DIALOGUES, True)) for n in (network, loaded))
    assert before == after != DIALOGUES


@pytest.mark.parametrize("kind", ["bert", "deberta"])
def test_the_trial_of_bf16_leaves_a_step_as_it_would_be_after_resuming(checkpoint, kind):
    network = network_on(checkpoint(kind)).train()
    batch, gradients = batch_of(network, DIALOGUES), []
    for _ in range(2):
        torch.manual_seed(0)
        network.zero_grad()
        with torch.autocast("cpu", torch.bfloat16):
            loss = network(batch)["tag"].total
        loss.backward()
        gradients.append([weight.grad for weight in network.encoder.backbone.parameters()])
    assert_close(*gradients, rtol=0, atol=0)


@pytest.mark.parametrize(("kind", "mask"), [("deberta-v2", "[MASK]"), ("mt5", "▁<extra_id_0>")])
def test_a_sentencepiece_file_is_tokenizer_enough(checkpoint, kind, mask):
    tokenizer = Transformer(checkpoint=checkpoint(kind)).make_tokenizer([])
    (encoding,) = tokenizer.encode(["the loan"])
    assert tokenizer.decode([encoding.ids]) == ["the loan"]
    assert tokenizer.tokens()[tokenizer.mask] == mask


@pytest.mark.parametrize("kind", SETTINGS)
def test_a_folder_without_tokenizer_files_is_refused(copy_of, kind):
    folder = copy_of(kind)
    for path in [*folder.glob("tokenizer*"), *folder.glob("*.model")]:
        path.unlink()
    with pytest.raises(InputError, match=r"tokenizer files are missing.*save_pretrained"):
        network_on(folder)


def test_a_tokenizer_with_more_tokens_than_the_model_is_refused(tmp_path):
    with pytest.raises(InputError, match="has embeddings for 100"):
        network_on(make_checkpoint("bert", tmp_path, vocab_size=100))


def test_a_mask_without_an_embedding_gives_way_to_the_unknown_token(tmp_path):
    tokenizer = transformers.AutoTokenizer.from_pretrained(make_checkpoint("bart", tmp_path))
    make_checkpoint("bart", tmp_path, vocab_size=len(tokenizer))
    tokenizer.add_special_tokens({"mask_token": "<mask>"})
    tokenizer.save_pretrained(tmp_path)
    network = network_on(tmp_path)
    assert network.recipe.tokenizer.mask == tokenizer.unk_token_id
    assert network(batch_of(network, DIALOGUES))["word"].total.isfinite()


def test_the_decoders_first_token_may_stand_in_either_config_but_must_stand_in_one(copy_of):
    folder = copy_of("t5")
    remove_key(folder / "config.json", "decoder_start_token_id")
    assert network_on(folder).recipe.tokenizer.start == SETTINGS["t5"]["decoder_start_token_id"]
    remove_key(folder / "generation_config.json", "decoder_start_token_id")
    with pytest.raises(InputError, match="Set decoder_start_token_id"):
        network_on(folder)
    (folder / "generation_config.json").unlink()
    with pytest.raises(InputError, match="Set decoder_start_token_id"):
        network_on(folder)


def test_a_folder_may_be_named_from_home(copy_of, monkeypatch):
    folder = copy_of("bert")
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(folder.parent))
    assert_close(token_states(network_on("~/checkpoint")), token_states(network_on(folder)))
    with pytest.raises(InputError, match="no such folder"):
        network_on("~/elsewhere")


@pytest.mark.parametrize("name", ["config.json", "tokenizer.json", "model.safetensors"])
@pytest.mark.parametrize("damage", ["cut", "deleted"])
def test_a_damaged_file_is_refused(copy_of, name, damage):
    path = copy_of("bert") / name
    if damage == "cut":
        path.write_bytes(path.read_bytes()[:100])
    else:
        path.unlink()
    with pytest.raises(InputError, match="cannot be opened"):
        network_on(path.parent)


def test_a_model_that_treats_embeddings_otherwise_than_ids_is_refused(checkpoint, monkeypatch):
    forward = transformers.BertModel.forward

    def shifting(self, input_ids=None, inputs_embeds=None, **settings):
        if inputs_embeds is not None:
            inputs_embeds = inputs_embeds.roll(1, 1)
        return forward(self, input_ids=input_ids, inputs_embeds=inputs_embeds, **settings)

    monkeypatch.setattr(transformers.BertModel, "forward", shifting)
    with pytest.raises(InputError, match="other states from embeddings than from token ids"):
        network_on(checkpoint("bert"))


def test_a_pegasus_model_saved_without_a_scale_keeps_the_states_it_was_trained_on(tmp_path):
    """Such a model read its embeddings unscaled, as a checkpoint without scaling does."""
    scaled = network_on(make_checkpoint("pegasus", tmp_path))
    unscaled = network_on(make_checkpoint("pegasus", tmp_path, scale_embedding=False))
    del scaled.encoder.fitted["embedding_scale"]
    save_model(scaled, tmp_path / "model")
    assert_close(token_states(load_model(tmp_path / "model")), token_states(unscaled))


def test_sinusoidal_positions_need_not_be_stored(checkpoint, copy_of):
    path = copy_of("pegasus") / "model.safetensors"
    weights = {name: x.clone() for name, x in load_file(path).items() if "positions" not in name}
    save_file(weights, path, {"format": "pt"})
    whole = network_on(checkpoint("pegasus"))
    assert_close(token_states(network_on(path.parent)), token_states(whole))


def test_opening_leaves_the_logging_of_transformers_as_it_was(checkpoint):
    folder, logging = checkpoint("bert"), transformers.logging
    logging.set_verbosity_warning()
    logging.enable_progress_bar()
    network_on(folder)
    assert logging.get_verbosity() == logging.WARNING
    assert logging.is_progress_bar_enabled()
