import pytest
from faults import fault
from planted import metrics_of, needs_cuda

import maskestra
from maskestra import InputError
from maskestra.scoring.results import score

pytestmark = needs_cuda


def test_a_run_on_a_gpu_learns_resumes_and_predicts_anywhere(fit, echo, tmp_path):
    flags = [f"--data.{split}={echo}/{split}.jsonl" for split in ("train", "val", "test")]
    flags += ["--model.learning_rate=0.01", "--trainer.accelerator=cuda"]
    flags += ["--trainer.precision=bf16-mixed"]
    with pytest.raises(SystemExit):
        fit("tag", run := tmp_path / "run", *flags, fault("on_before_backward", 3, "SIGTERM"))
    fit("tag", run, *flags, f"--ckpt_path={run}/checkpoints/last.ckpt", epochs=8)
    reported = metrics_of(run)["test/tag/accuracy"]
    assert reported > 0.9
    for device in ("cpu", "cuda"):
        results = maskestra.load(run / "model", device).predict(maskestra.read(echo / "test.jsonl"))
        assert score(results, "").metrics["label/accuracy"] == pytest.approx(reported, abs=0.005)


def test_a_loss_that_breaks_between_looks_is_traced_to_its_head(fit, court, tmp_path):
    flags = [f"--data.train={court}/hearings.jsonl", "--trainer.accelerator=cuda"]
    with pytest.raises(InputError, match="the loss of role, by step 11"):
        fit("pretrain", tmp_path / "run", *flags, fault("on_train_batch_start", 4, "role"))
