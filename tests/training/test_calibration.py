from random import Random

import numpy as np
import pytest
import torch
from torch.nn.functional import one_hot

import maskestra
from maskestra.layers import calibration


@pytest.mark.parametrize("planted", [0.6, 1.0, 3.0])
def test_a_planted_temperature_is_recovered(planted):
    torch.manual_seed(0)
    logits = torch.randn(5000, 4) * 3
    labels = (logits / planted).softmax(1).multinomial(1)[:, 0]
    one = calibration.tally(logits, one_hot(labels, 4).float(), several=False)
    several = calibration.tally(logits, (logits / planted).sigmoid().bernoulli(), several=True)
    for counts in (one, several):
        assert calibration.best_temperature(counts) == pytest.approx(planted, rel=0.1)


@pytest.mark.parametrize("crf", [False, True])
def test_a_model_is_as_sure_as_it_is_right_on_validation_data(fit, tmp_path, crf):
    """Its training labels are clean, so only validation can show that a third are wrong."""
    rng = Random(0)

    def dialogues(noise):
        for _ in range(60):
            words = rng.choices(["red", "blue"], k=10)
            labels = [w if rng.random() > noise else rng.choice(["red", "blue"]) for w in words]
            yield {
                "utterances": [{"text": w, "label": x} for w, x in zip(words, labels, strict=True)]
            }

    maskestra.write(dialogues(0), tmp_path / "train.jsonl")
    maskestra.write(dialogues(0.6), tmp_path / "val.jsonl")
    flags = [f"--data.{split}={tmp_path}/{split}.jsonl" for split in ("train", "val")]
    flags += [
        "--model.learning_rate=0.02",
        f"--model.heads.tag.crf={crf}",
        "--model.warmup_steps=0",
    ]
    model = maskestra.load(fit("tag", tmp_path / "run", *flags) / "model")
    said = [u for dialogue in model.predict(dialogues(0.6)) for u in dialogue.utterances]
    assert np.mean([u.predicted["label"]["probability"] for u in said]) == pytest.approx(
        0.7, abs=0.06
    )
