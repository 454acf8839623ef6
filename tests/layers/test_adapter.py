"""An adapter carries a tuned encoder's changes to the checkpoint that it was made for."""

import pytest
import safetensors
import torch
from planted import hearings, network_for
from stand_ins import cases
from torch.testing import assert_close

import maskestra
from maskestra.encoders import Frozen
from maskestra.encoders.frozen import CHECKPOINT
from maskestra.heads import TagHead
from maskestra.layers.backbone.adapter import SHIPPED
from maskestra.model.adapter import make_adapter
from maskestra.model.folder import load_model
from maskestra.training.parsing import parse_flags


@pytest.fixture(scope="module")
def tuned(checkpoint, tmp_path_factory):
    """A run of the shipped config, on stand-ins for its corpora."""
    overrides = {
        "model.encoder.checkpoint": checkpoint("bert"),
        "model.encoder.learning_rate": 0.01,
        "model.without": ["service_act"],
        "trainer.precision": 32,
        "trainer.accelerator": "cpu",
    }
    out = tmp_path_factory.mktemp("adapter")
    maskestra.fit("adapter", train=list(cases("train", 20)), out=out, overrides=overrides)
    return out / "model"


def backbone_of(checkpoint, adapter):
    encoder = Frozen(checkpoint=checkpoint, adapter=adapter and str(adapter))
    return network_for(hearings(), {"tag": TagHead()}, encoder=encoder).encoder.states.backbone


def test_it_gives_the_tuned_weights_back_and_more_nearly_at_a_higher_rank(
    tuned, checkpoint, tmp_path
):
    wanted = load_model(tuned).encoder.backbone
    errors = []
    for rank in (None, 2, 16, 32):
        path = rank and tmp_path / f"{rank}.safetensors"
        if rank:
            make_adapter(tuned, path, rank)
        found = backbone_of(checkpoint("bert"), path)
        pairs = zip(found.parameters(), wanted.parameters(), strict=True)
        errors.append(torch.cat([(a - b).flatten() for a, b in pairs]).norm().item())
    assert errors == sorted(errors, reverse=True) and errors[2] < errors[0] / 5
    assert_close(found.state_dict(), wanted.state_dict(), atol=1e-3, rtol=0)


def test_one_for_another_checkpoint_or_a_damaged_one_is_refused(tuned, checkpoint, tmp_path):
    path = tmp_path / "own.safetensors"
    make_adapter(tuned, path)
    with pytest.raises(maskestra.InputError, match="made for another checkpoint"):
        backbone_of(checkpoint("roberta"), path)
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(maskestra.InputError, match="not an adapter"):
        backbone_of(checkpoint("bert"), path)


def test_the_shipped_one_is_small_credited_and_left_off_other_checkpoints(checkpoint):
    assert SHIPPED.stat().st_size <= 5_000_000
    with safetensors.safe_open(SHIPPED, "pt") as file:
        notes = file.metadata()
    config = parse_flags(["--config=adapter"])
    assert notes["checkpoint"] == config.model.encoder.checkpoint == CHECKPOINT
    for source in config.data.sources("train"):
        assert source.path.removesuffix(":train") in notes["credit"]
    plain, automatic = (backbone_of(checkpoint("bert"), adapter) for adapter in (None, "auto"))
    assert_close(plain.state_dict(), automatic.state_dict(), atol=0, rtol=0)
